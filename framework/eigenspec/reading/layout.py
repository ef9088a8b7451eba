"""Works out a text table's separator, header and footer from its first and last lines."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import NamedTuple

from eigenspec.contract.options import DataFile
from eigenspec.errors import InputError
from eigenspec.reading.numbers import is_number, stands_for_number
from eigenspec.reading.typed import UNNAMED, row_names_heading

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
SEARCHED_RECORDS = 150
SEARCHED_CELLS = 40

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|mean|average)\W*", re.IGNORECASE)
_UNIT = re.compile(
    r"[^0-9#]*[/%°µμ$€£].*|[(\[].*[)\]]|pp[mbt]v?|deg.*|[hk]?Pa|[kcm]?[gm]|[-=_:]{2,}"
)
_REMARK = re.compile(r"[^\W\d]\s*:|^#|^\W*(end|source|notes?)\b", re.IGNORECASE)

# A record's last line, counted from 1, and its cells.
Record = tuple[int, list[str]]

csv.field_size_limit(1 << 26)


class Layout(NamedTuple):
    separator: str
    # 0 if the columns have no names.
    header_line: int
    # One for each field of a data line.
    names: tuple[str, ...]
    # How many lines come before the data.
    preamble: int
    units: bool = False
    # Whether the first column holds numbers or dates, which no remark could be taken for.
    starts_with_digits: bool = False


def records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    """The records that are not blank."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))


def stated_separator(separator: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "spaces": " "}.get(separator, separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError("`separator` must be one character, `tab` or `spaces`.")
    return separator


def find_layout(lines: Sequence[str], options: DataFile) -> Layout:
    skipped = max(0, (options.header or 0) - 1)
    candidates = [stated_separator(options.separator)] if options.separator else list(SEPARATORS)
    text = "".join(lines)
    present = [mark for mark in candidates if mark in text]
    tops = [_Top(lines[skipped:], separator) for separator in present or candidates[:1]]
    top = max(tops, key=lambda top: top.tidiness) if tops[1:] else tops[0]
    if not options.separator and top.is_one_column:
        top = _Top(lines[skipped:], next((m for m in ",;\t|" if m not in present), ","))
    if not top.found:
        below = f" from line {options.header} on" if skipped else ""
        raise InputError(f"the file is empty{below}.")
    digits = all(cells[0].strip()[:1].isdigit() for cells in top.body)
    if options.header == 0:
        names = tuple(f"x{number}" for number in range(1, top.width + 1))
        return Layout(top.separator, 0, names, 0, starts_with_digits=digits)
    at = 0 if options.header else top.header()
    units = top.holds_units(at + 1)
    line, preamble = skipped + top.found[at][0], skipped + top.found[at + units][0]
    return Layout(top.separator, line, top.names(at), preamble, units, digits)


class _Top:
    """A file's first records, split by one candidate for its separator."""

    ONE_COLUMN = 0.7

    def __init__(self, lines: Sequence[str], separator: str) -> None:
        self.separator, self.tabbed = separator, "\t" in "".join(lines)
        self.found = list(islice(records(lines, separator), SEARCHED_RECORDS))
        self.rows = [[*map(str.strip, cells[:SEARCHED_CELLS])] for _, cells in self.found]
        widths = Counter(len(cells) for _, cells in self.found)
        if len(widths) > 1:
            # A line with numbers in it has more say than a title or a remark.
            for (_, cells), row in zip(self.found, self.rows, strict=True):
                widths[len(cells)] += 2 * any(map(is_number, row[::-1]))
        self.width = max(widths, key=lambda width: (widths[width], width), default=1)
        self.alike = [cells for _, cells in self.found if len(cells) == self.width]
        self.body = [cells[:SEARCHED_CELLS] for cells in self.alike[len(self.alike) // 2 :]][-20:]

    @property
    def is_one_column(self) -> bool:
        # Evenness alone settles most files, and is far quicker to find.
        limit = self.ONE_COLUMN
        return self.width == 1 or (self.evenness <= limit and self.tidiness <= limit)

    @cached_property
    def tidiness(self) -> float:
        """High when most lines, a line of names among them, split alike into numbers."""
        if self.width == 1:
            return self.ONE_COLUMN
        filled = Counter(filter(None, chain(*self.columns)))
        numeric = sum(filled[cell] for cell in filter(is_number, filled)) / max(1, filled.total())
        named = any(
            len(cells) >= max(2, self.width - 1) and not all(map(is_number, row))
            for (_, cells), row in zip(self.found, self.rows, strict=True)
        )
        return self.evenness + (named + numeric) / 2

    @cached_property
    def evenness(self) -> float:
        """The share of the lines that split alike, less the signs of another separator."""
        # Spaces and commas also occur inside cells, as the other separators seldom do.
        texts = ["".join(cells) for cells in self.body]
        doubt = sum(0.9 if "\t" in text else 0.4 * (";" in text or "|" in text) for text in texts)
        doubt /= len(texts)
        if self.separator == " ":
            doubt += 0.6 if self.tabbed else 0.35
        return len(self.alike) / len(self.found) - doubt

    @cached_property
    def columns(self) -> list[list[str]]:
        return [[*map(str.strip, cells)] for cells in zip(*self.body, strict=True)]

    @cached_property
    def numeric(self) -> list[int]:
        return [at for at, cells in enumerate(self.columns) if any(map(is_number, cells))]

    def _is_data(self, at: int) -> bool:
        """Numbers where the table has them, and few gaps where it has none."""
        row = self.rows[at]
        if len(self.found[at][1]) != self.width or self._ends_title(at):
            return False
        always = [row[column] for column, cells in enumerate(self.columns) if all(cells)]
        numbers = sum(is_number(row[column]) for column in self.numeric)
        return 2 * numbers > len(self.numeric) and 4 * sum(map(bool, always)) >= 3 * len(always)

    def _ends_title(self, at: int) -> bool:
        """Whether a blank line and then a line of nothing but words follow a record."""
        if at + 1 == len(self.found) or self.found[at + 1][0] == self.found[at][0] + 1:
            return False
        return not any(is_number(cell) or stands_for_number(cell) for cell in self.rows[at + 1])

    def header(self) -> int:
        """The record that names the most columns, among those above the data."""
        filled = [at for at, cells in enumerate(self.columns) if any(cells)]
        gaps = [0, *(b - a > 1 for (a, _), (b, _) in pairwise(self.found))]

        def named(at: int) -> int:
            """Columns with a heading. The first may go without, as row names do."""
            row = [""] * (len(self.found[at][1]) == self.width - 1) + self.rows[at]
            words = (row[column] for column in filled[1:] if column < len(row))
            return sum(not (is_number(word) or word in ("", "NA")) for word in words)

        def merit(at: int) -> tuple[int, ...]:
            if len(filled) == 1:
                return (at,) if self.numeric else ()
            cells = self.found[at][1]
            fits = len(cells) in (self.width - 1, self.width) or not cells[-1] or cells[0] == "#"
            paragraph = sum(gaps[: at + 1]) if self.numeric else 0
            exact = len(cells) == self.width
            return (fits, named(at), exact, not self.holds_units(at), paragraph)

        data = next(filter(self._is_data, range(len(self.rows))), len(self.rows))
        best = max(range(data), key=merit, default=None)
        if best is not None and (named(best) == len(filled) - 1 or data == len(self.rows)):
            return best
        for at in filter(self._numbers_are_names, range(max(0, data - 1), data + 1)):
            return at
        if best is not None and (
            2 * named(best) >= len(filled) - 1 or (named(best) and best == data - 1)
        ):
            return best
        line = self.found[data][0]
        raise InputError(
            f"line {line} looks like data, and no line above it names the columns. Under `data`, "
            f"add `header: 0` to call them x1, x2 and so on, or `header: {line}` if that line "
            "holds the names."
        )

    def _numbers_are_names(self, at: int) -> bool:
        """Years, wavelengths and pandas's 0, 1, 2 rise along the line, as the data below do not."""

        def rising(row: Sequence[str]) -> list[float]:
            values = [float(cell) for cell in row if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
            return (
                values
                if len(values) == sum(map(is_number, row)) and values == sorted({*values})
                else []
            )

        values, below = rising(self.rows[at]), [rising(row) for row in self.rows[at + 1 : at + 6]]
        if len(values) < 2:
            return False
        if values == list(range(len(values))):
            return not any(other[:2] == [0, 1] for other in below)
        if all(value in range(1800, 2200) for value in values):
            return not any(other and 1800 <= other[0] <= other[-1] < 2200 for other in below)
        return len(values) >= 8 and not any(below)

    def holds_units(self, at: int) -> bool:
        """Whether a record is a line of units, or a rule, under the names."""
        row = self.rows[at] if at < len(self.rows) - 1 else []
        cells = [row[column] for column in self.numeric if column < len(row) and row[column]]
        words = [cell for cell in cells if not stands_for_number(cell)]
        if any(map(is_number, words)) or not words or (len(cells) == 1 and row[0]):
            return False
        return 3 * sum(bool(_UNIT.fullmatch(word)) for word in words) >= len(words)

    def names(self, at: int) -> tuple[str, ...]:
        names = [" ".join(cell.split()) for cell in self.found[at][1]]
        # NumPy's savetxt writes the names as a comment.
        if names[0] == "#" and len(names) == self.width + 1:
            del names[0]
        names[0] = names[0].removeprefix("# ") if not names[0].startswith("# of") else names[0]
        rows = [cells for line, cells in self.found[at + 1 :] if len(cells) == self.width]
        if not rows:
            return tuple(names)
        used = [
            at for at, cells in enumerate(zip(*rows, strict=True)) if any(map(str.strip, cells))
        ]
        # R's write.table gives its row names no heading.
        distinct = len({cells[0] for cells in rows}) == len(rows)
        if 1 < len(names) == used[-1] == self.width - 1 and distinct:
            names.insert(0, "")
        while len(names) > self.width and not names[-1]:
            names.pop()
        if used[-1] < len(names):
            names += [""] * (self.width - len(names))
        if used[0] < len(names) and not any(names[: used[0]]) and names[used[0]] in UNNAMED:
            names[used[0]] = row_names_heading(names)
        return tuple(names)


def footer_lines(upwards: Iterable[str], layout: Layout, stated: int | None) -> int:
    """How many of the file's last lines, given from the last upwards, are not data."""
    remarks = lines = 0
    for line in upwards:
        _, cells = next(records([line], layout.separator), (0, []))
        filled = [cell.strip() for cell in cells if cell.strip()]
        if stated is not None:
            if remarks == stated:
                break
        elif filled and _is_total(filled, layout):
            raise InputError(
                f"the table ends with a line that starts {filled[0]!r}. Under `data`, add "
                f"`footer: {remarks + 1}` to leave it out, or `footer: {remarks}` if it is data."
            )
        elif filled and (line.count('"') % 2 or not _is_remark(cells, filled, layout)):
            break
        remarks, lines = remarks + bool(filled), lines + 1
    return lines


def _is_total(filled: Sequence[str], layout: Layout) -> bool:
    return bool(_TOTAL.fullmatch(filled[0])) and any(map(is_number, filled))


def _is_remark(cells: Sequence[str], filled: Sequence[str], layout: Layout) -> bool:
    first = filled[0]
    if stands_for_number(first) and first not in "-–—":
        return False
    if len(cells) != len(layout.names):
        prose = re.search(r"[^\W\d]{2}", first) and len(filled) == 1
        return bool(prose or _REMARK.search(first) or not re.search(r"\d", "".join(filled)))
    if any(map(is_number, filled)) or not re.search(r"[^\W\d]{2}", first):
        return False
    if len(filled) > 1:
        return layout.starts_with_digits and bool(_REMARK.search(first))
    # A lone cell may also be a site's name, on a row with no values.
    words = len(first.split())
    lone_word = layout.starts_with_digits and len(cells) > 1 and not first[0].isdigit()
    return bool(_REMARK.search(first)) or (words > 3 and len(cells) > 1) or lone_word
