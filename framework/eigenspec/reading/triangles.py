"""A matrix as people type it, with one triangle or no labels, rewritten as a square table."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eigenspec.contract.options import DataFile
from eigenspec.errors import InputError
from eigenspec.reading.layout import SEPARATORS, Record, records, stated_separator
from eigenspec.reading.numbers import NAMES, USUAL_WORDS
from eigenspec.reading.streams import TextStream, blaming
from eigenspec.reading.typed import ROW_NAMES
from eigenspec.wording import counted

# Far more than any matrix, so that a huge table given in its place is not read whole.
MOST_BYTES = 1 << 28

# Journals mark significance with stars.
_ENTRY = re.compile(r"([-+−]?(?:[0-9]+|[0-9]*[.,][0-9]+)(?:[eE][-+]?[0-9]+)?)[*† ]*")
_CAPTION = re.compile(r"table [0-9]+(?!\.[0-9])|(notes?|source)[.:] |\W*[np] ?[=<]", re.IGNORECASE)
_NUMBERING = re.compile(r"^[0-9]+[.)] +")


@dataclass
class _Row:
    line: int
    label: str
    # From the first cell after the label, with None for a dash and "" for nothing.
    cells: list[str | None]

    @property
    def filled(self) -> list[str | None]:
        return [cell for cell in self.cells if cell != ""]


def squared(path: Path, options: DataFile, content: bytes | None) -> tuple[bytes, str]:
    """CSV with names on its rows and columns, and what the form of the matrix was."""
    with blaming(path):
        stream = TextStream(path, member=options.sheet, content=content)
        with (stream if content else stream.decoded(options.encoding)).open() as opened:
            lines = opened.read(MOST_BYTES).decode("utf-8-sig").splitlines()
        header, rows = _header_and_rows(_records(lines, options))
        labels = [row.label for row in rows] if all(row.label for row in rows) else []
        names = _names(header, labels, len(rows))
        form, values = _placed(rows, len(names))
    labels = labels if len(labels) == len(names) else names
    writer = csv.writer(text := io.StringIO())
    writer.writerow([ROW_NAMES, *names])
    writer.writerows([label, *cells] for label, cells in zip(labels, values, strict=True))
    return text.getvalue().encode(), form


def _records(lines: list[str], options: DataFile) -> list[Record]:
    def tidiness(separator: str) -> float:
        cells = (cell.strip() for _, row in records(lines[:50], separator) for cell in row)
        return sum(map(len, filter(_ENTRY.fullmatch, cells))) / (1.5 if separator == " " else 1)

    stated = options.separator and stated_separator(options.separator)
    found = [
        (line, [cell.strip() for cell in cells])
        for line, cells in records(lines, stated or max(SEPARATORS, key=tidiness))
        if line >= (options.header or 0)
    ]
    found = found[: max(0, len(found) - (options.footer or 0))]
    return [
        (line, cells) for line, cells in found if not _CAPTION.match(lines[line - 1].lstrip('"'))
    ]


def _header_and_rows(found: Sequence[Record]) -> tuple[list[str], list[_Row]]:
    numeric = [at for at, (_, cells) in enumerate(found) if any(map(_ENTRY.fullmatch, cells))]
    if not numeric:
        raise InputError("there is no matrix of numbers here.")
    first, last = numeric[0], numeric[-1]
    top = found[first][1]
    counts = list(filter(_ENTRY.fullmatch, top))
    numbered = len(counts) > 2 and counts in (
        [str(n + k) for n in range(len(counts))] for k in (0, 1)
    )
    first += numbered
    # A variable's line may hold no number: just its name, or a dash for the diagonal.
    if first and _is_bare(found[first - 1][1], found[: first - 1]):
        first -= 1
    if last + 1 < len(found) and _is_bare(found[last + 1][1], found[:first]):
        last += 1
    if first > last:
        raise InputError("there is no matrix under the line of names.")
    # pandas numbers the rows as it does the columns.
    rows = [_row(*record, numbered and not top[0]) for record in found[first : last + 1]]
    header = found[first - 1][1] if first and not numbered else []
    # The corner above the rows' labels may have a heading of its own.
    corner = bool(rows[0].label) and len(list(filter(None, header))) > len(rows) and bool(header[0])
    return [" ".join(name.split()) for name in header[corner:] if name], rows


def _is_gap(cell: str) -> bool:
    return cell.lower() in USUAL_WORDS and cell not in NAMES


def _is_bare(cells: Sequence[str], above: Sequence[Record]) -> bool:
    first, *others = filter(None, cells)
    if others:
        return all(map(_is_gap, others))
    named = any(first in names for _, names in above)
    return named or _is_gap(first) or bool(_NUMBERING.match(first))


def _row(line: int, cells: Sequence[str], labelled: bool) -> _Row:
    words = [at for at, c in enumerate(cells) if not (_ENTRY.fullmatch(c) or _is_gap(c))]
    start = words[-1] + 1 if words else int(labelled)
    if words and any(map(_ENTRY.fullmatch, cells[:start])):
        raise InputError(f"line {line} holds {cells[start - 1]!r} where a number is needed.")

    def entry(cell: str) -> str | None:
        if match := _ENTRY.fullmatch(cell):
            return match[1].replace(",", ".").replace("−", "-")
        return None if cell else ""

    label = _NUMBERING.sub("", " ".join(" ".join(cells[:start]).split()))
    return _Row(line, label, [entry(cell) for cell in cells[start:]])


def _names(header: list[str], labels: list[str], rows: int) -> list[str]:
    """A triangle without its diagonal may lack a row, a column, or both."""
    if labels and header[1:] == labels[:-1] and header[:1] != labels[:1] and rows > 1:
        return header[:1] + labels
    if labels and header[:-1] == labels[1:] and header[:1] != labels[:1] and rows > 1:
        return labels[:1] + header
    if len(header) in (rows, rows + 1):
        return header
    if header[1:] and not labels:
        raise InputError(
            f"a matrix is square, but this has {counted(len(header), 'name')} above "
            f"{counted(rows, 'row')}. For a table of observations, use `path`."
        )
    return labels or [f"x{number}" for number in range(1, rows + 1)]


def _placed(rows: Sequence[_Row], size: int) -> tuple[str, list[list[str | None]]]:
    """The form of the matrix, and its entries in their places."""
    counts, rising = [len(row.filled) for row in rows], list(range(size + 1))
    gap: list[str | None] = [None] * size
    if counts == [size] * size:
        return "a full matrix", [row.filled for row in rows]
    if counts in (rising[1:], rising[:-1], rising[1:-1]):
        lower = [gap] * (size - len(rows)) + [row.filled for row in rows]
        return "a lower triangle", [(cells + gap)[:size] for cells in lower]
    if counts[::-1] in (rising[1:], rising[:-1], rising[1:-1]):
        upper = [row.filled for row in rows] + [gap] * (size - len(rows))
        return "an upper triangle", [(gap + cells)[-size:] for cells in upper]
    if len(rows) == size and all(len(row.cells) == size for row in rows):
        return "a matrix with gaps", [row.cells for row in rows]
    patterns = ([size] * size, rising[1:], rising[:0:-1])
    nearest = max(patterns, key=lambda pattern: sum(map(int.__eq__, pattern, counts, strict=False)))
    odd = next(
        (row for row, due in zip(rows, nearest, strict=False) if len(row.filled) != due), rows[-1]
    )
    raise InputError(
        f"a matrix is a square or one triangle of it, but this has {counted(len(rows), 'row')}, "
        f"and line {odd.line} has {counted(len(odd.filled), 'entry', 'entries')}. For a table of "
        "observations, use `path`."
    )
