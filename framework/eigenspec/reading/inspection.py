"""What a sample of a text table's lines shows: its layout, notation, columns and size."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from eigenspec.contract.options import DataFile
from eigenspec.errors import InputError
from eigenspec.reading.blocks import (
    Block,
    open_quote,
    unpadded,
)
from eigenspec.reading.files import TableFile
from eigenspec.reading.layout import SEPARATORS, Record, find_layout, footer_lines, records
from eigenspec.reading.numbers import Notation, Profile
from eigenspec.reading.streams import TextStream, blaming
from eigenspec.reading.typed import ROW_NAMES
from eigenspec.wording import counted, listed

HEAD_BYTES = 1 << 14
HEAD_LINES = 150
LATER_LINES = 20
# A stream that cannot seek is sampled at most this far apart.
SKIPPED_BYTES = 1 << 20
# Past this size, the head of a wide file makes do with fewer lines.
WIDE_HEAD_BYTES, WIDE_HEAD_LINES = 1 << 20, 12
# About how much text shrinks; it only sizes progress bars and the choice to keep a file in memory.
COMPRESSION = 4


class InspectedText(TableFile):
    def __init__(self, path: Path, options: DataFile, content: bytes | None = None) -> None:
        super().__init__(path, options)
        self.stream = TextStream(path, member=options.sheet, content=content)
        self.portable = content is None
        with blaming(self.path):
            if content is None:
                self.stream = self.stream.decoded(options.encoding)
            self._inspect(self._head())

    def _head(self) -> bytes:
        with self.stream.open() as stream:
            head = b""
            while more := stream.read(max(HEAD_BYTES, len(head))):
                head += more
                lines = max(head.count(b"\n"), head.count(b"\r")) - (self.options.header or 0)
                if lines > (WIDE_HEAD_LINES if len(head) >= WIDE_HEAD_BYTES else HEAD_LINES):
                    break
            self.fully_profiled = not stream.read(1)
        if re.match(rb'\s*(?:\[\s*)?\{\s*"|\s*<(?:\?xml|!DOCTYPE|html)', head, re.IGNORECASE):
            raise InputError("this is JSON or markup, not a table. Export it as CSV.")
        if b"\0" in head:
            raise InputError(
                "this is not a text table. If it is a workbook or the like, give it its usual "
                "suffix; if it is text, name its `encoding:` under `data`."
            )
        return head

    def _inspect(self, head: bytes) -> None:
        self.newline = b"\n" if b"\n" in head or b"\r" not in head else b"\r"
        bom = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
        raw = head[bom:].splitlines(keepends=True)[: None if self.fully_profiled else -1]
        lines = [line.decode() for line in raw]
        layout = self.layout = find_layout(lines, self.options)
        self.start = bom + sum(map(len, raw[: layout.preamble]))
        self.header_place = f"{self.path}:{layout.header_line}"
        body = lines[layout.preamble :]
        if self.fully_profiled:
            del body[len(body) - footer_lines(reversed(body), layout, self.options.footer) :]
        found = list(records(body, layout.separator))
        # The last record of a longer file may have been cut short.
        found = found if self.fully_profiled else found[:-1]
        # A footer or a ragged line is dealt with when the rows are read, if enough else is here.
        regular = [record for record in found if len(record[1]) == len(layout.names)]
        found = regular if 2 * len(regular) > len(found) else found
        edge = re.escape(layout.separator)
        self.padded = layout.separator == " " or any(
            re.search(rf'(?:^|{edge}) +"', line)
            or line.count(f"{layout.separator} ") > len(layout.names) / 2
            for line in body[:20]
        )
        rows = [self._regular(record, self.start, body) for record in found]
        stored = len(self.stream.content or b"") or self.path.stat().st_size
        # No cell spans lines unless there are more lines than records.
        self.multiline = bool(found) and found[-1][0] > len(found) and "\n" in "".join(chain(*rows))
        self.size = stored * (COMPRESSION if self.stream.compressed else 1)
        self._profile([*rows, *self._later_rows(len(head), len(head) // max(1, len(raw)))])
        self.size_hint = len(rows)
        if not self.fully_profiled:
            self.size_hint = max(1, len(rows), len(rows) * self.size // len(head))
        self.notes = list(self._described())

    def _later_rows(self, start: int, line_bytes: int) -> Iterator[list[str]]:
        """Some from further down, since an instrument may have been off at the top."""
        if self.fully_profiled or self.multiline:
            return
        length = min(LATER_LINES * line_bytes, WIDE_HEAD_BYTES // 8)
        with self.stream.open(start) as stream:
            for share in (0.3, 0.6, 0.9):
                if self.stream.seekable:
                    stream.seek(start + int(share * (self.size - start)))
                else:
                    stream.read(min(SKIPPED_BYTES, self.size // 5))
                lines = stream.read(length).decode(errors="replace").split("\n")[1:-3]
                tidy = [line.replace("\r", "") for line in lines]
                for _, cells in records(tidy, self.layout.separator):
                    if len(cells) == len(self.layout.names):
                        yield cells

    def _profile(self, rows: Sequence[Sequence[str]]) -> None:
        names = self.layout.names
        columns = list(zip(*rows, strict=True)) or [()] * len(names)
        usual = "," if self.layout.separator == ";" else "."
        self.notation = Notation.of(chain(*rows), self.options, usual)
        self.profiles, self.positions = {}, {}
        for at, (name, cells) in enumerate(zip(names, columns, strict=True)):
            profile = self.notation.profile(cells, self.fully_profiled)
            if name or profile.kind != "empty":
                name = name or f"column {at + 1}"
                self.profiles[name] = Profile("text") if name.startswith(ROW_NAMES) else profile
                self.positions[name] = str(at)
        self.duplicates = frozenset(n for n, count in Counter(names).items() if count > 1)

    def _described(self) -> Iterator[str]:
        layout = self.layout
        separator = SEPARATORS.get(layout.separator, repr(layout.separator))
        encoding = self.stream.encoding.upper().replace("CP", "Windows-")
        yield f"{'compressed ' * self.stream.compressed}{encoding} text separated by {separator}"
        yield f"column names on line {layout.header_line}" if layout.header_line else "no header"
        if layout.units:
            yield f"line {layout.preamble} skipped as units"
        yield f"decimal {'point' if self.notation.decimal == '.' else 'comma'}"
        if codes := [name for name, profile in self.profiles.items() if profile.kind == "code"]:
            yield f"{listed(codes, 5)} kept as typed, and analysed only if named"

    def _refuse_open_quote(self, block: Block, offset: int) -> None:
        tidy = unpadded(block, self.layout.separator) if self.padded else block
        if (at := open_quote(tidy, len(tidy), self.layout.separator)) is not None:
            shown = tidy[at : at + 40].decode(errors="replace").splitlines()[0]
            raise InputError(
                f"the quote that opens {shown!r} is never closed. Close it or remove it."
            ).at(self._place(offset, tidy.count(self.newline, 0, at) + 1))

    def _regular(self, record: Record, offset: int, lines: Sequence[str]) -> list[str]:
        """A record's cells. All that it may lack is the table's unnamed columns at the end."""
        (line, cells), names = record, self.layout.names
        if len(cells) == len(names):
            return cells
        if len(cells) < len(names) and names[len(cells) - 1] and not any(names[len(cells) :]):
            return [*cells, *[""] * (len(names) - len(cells))]
        self._refuse_open_quote("".join(lines[:line]).encode(), offset)
        raise InputError(
            f"the line has {counted(len(cells), 'field')} where the table has {len(names)}: "
            f"{lines[line - 1].strip()[:120]!r}. Put quotes around a cell that holds the "
            "separator, or restore the lost one. If the table ends above it, add `footer:` under "
            "`data` with the number of lines to ignore."
        ).at(self._place(offset, line))

    def _place(self, offset: int, line: int) -> str:
        return f"{self.path}:{self.stream.line_at(offset, self.newline) + line}"
