"""CSV and its relatives. Blocks go to pyarrow's parser, which refuses ragged rows."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from eigenspec.contract.options import DataFile
from eigenspec.engine.chunk import Chunk, Kind
from eigenspec.engine.dataset import Ledger, Part, Piece
from eigenspec.errors import InputError
from eigenspec.reading.arrow import as_block, has_empty_row
from eigenspec.reading.blocks import (
    Block,
    line_count,
    open_quote,
    record_end,
    unpadded,
    without_blank_lines,
)
from eigenspec.reading.files import TableFile
from eigenspec.reading.layout import SEPARATORS, Layout, Record, find_layout, footer_lines, records
from eigenspec.reading.numbers import BadCellError, Notation, Profile
from eigenspec.reading.spellings import Spellings
from eigenspec.reading.streams import TextStream, blaming
from eigenspec.reading.typed import NUMERIC, ROW_NAMES, side_by_side, split_frame
from eigenspec.wording import counted, listed

HEAD_BYTES = 1 << 14
HEAD_LINES = 150
LATER_LINES = 20
# A stream that cannot seek is sampled at most this far apart.
SKIPPED_BYTES = 1 << 20
# Past this size, the head of a wide file makes do with fewer lines.
WIDE_HEAD_BYTES, WIDE_HEAD_LINES = 1 << 20, 12
BLOCK_BYTES = 1 << 22
# The parser's cost for each column of a block is spread over at least this much text.
BLOCK_BYTES_PER_COLUMN = 1 << 11
PART_BYTES = 1 << 26
# About how much text shrinks; it only sizes progress bars and the choice to keep a file in memory.
COMPRESSION = 4


class Delimited(TableFile):
    def __init__(
        self,
        path: Path,
        options: DataFile,
        content: bytes | None = None,
        likely: Layout | None = None,
    ) -> None:
        """`likely` is the layout of the file before, if there are several."""
        super().__init__(path, options)
        self.stream = TextStream(path, member=options.sheet, content=content)
        self.portable = content is None
        with blaming(self.path):
            if content is None:
                self.stream = self.stream.decoded(options.encoding)
            self._inspect(self._head(), likely)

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

    def _inspect(self, head: bytes, likely: Layout | None) -> None:
        self.newline = b"\n" if b"\n" in head or b"\r" not in head else b"\r"
        bom = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
        raw = head[bom:].splitlines(keepends=True)[: None if self.fully_profiled else -1]
        lines = [line.decode() for line in raw]
        layout = self.layout = find_layout(lines, self.options, likely)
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
        self.multiline = "\n" in "".join(chain(*rows))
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

    def parts(self, kinds: Mapping[str, Kind], split: bool) -> list[Part]:
        edges: list[Any] = [self.start]
        if split and self.stream.seekable and self.newline == b"\n" and not self.multiline:
            with self.stream.raw() as stream:
                for offset in range(self.start, self.size - PART_BYTES // 2, PART_BYTES)[1:]:
                    stream.seek(offset)
                    edges.append(offset + len(stream.readline()))
        edges.append(None)
        return [partial(self._pieces, kinds, start, stop) for start, stop in pairwise(edges)]

    def _pieces(self, kinds: Mapping[str, Kind], start: int, stop: int | None) -> Iterator[Piece]:
        size = max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * len(self.layout.names))
        marks = self.newline, self.layout.separator
        with blaming(self.path):
            for offset, block, last in self.stream.blocks(start, stop, size, *marks):
                if last and stop and record_end(block, len(block), *marks) < len(block):
                    raise InputError(
                        "a quoted cell spans lines, so workers cannot each read a part of this "
                        "file. Convert it to Parquet, or run without a cluster."
                    )
                yield partial(self._piece, kinds, offset, block, last and stop is None)

    def _piece(
        self, kinds: Mapping[str, Kind], offset: int, block: Block, last: bool, ledger: Ledger
    ) -> Chunk:
        with blaming(self.path):
            if last:
                block = self._without_footer(block, offset, ledger)
            try:
                return self._chunk(self._table(block, kinds, offset, ledger), kinds, ledger)
            except BadCellError as error:
                lines = io.StringIO(block.decode(errors="replace"), newline="")
                line, _ = next(islice(records(lines, self.layout.separator), error.row, None))
                raise InputError(str(error)).at(self._place(offset, line)) from error

    def _without_footer(self, block: Block, offset: int, ledger: Ledger) -> Block:
        ends = [len(block)]

        def upwards() -> Iterator[str]:
            while end := ends[-1]:
                ends.append(block.rfind(self.newline, 0, end - 1) + 1)
                yield block[ends[-1] : end].decode(errors="replace").replace("\r", "")

        end = ends[footer_lines(upwards(), self.layout, self.options.footer)]
        if not end and offset > self.start and self.options.footer:
            raise InputError("the `footer` is too long to leave out. Remove it from the file.")
        lines = block[end:].decode(errors="replace").splitlines()
        remarks = [text for line in lines if (text := line.strip(f' \t"{self.layout.separator}'))]
        ledger["footers"] = remarks
        ledger[self.path, "blanks"] = 0 if remarks else len(lines)
        return block[:end] if lines else block

    def _table(
        self, block: Block, kinds: Mapping[str, Kind], offset: int, ledger: Ledger
    ) -> pa.Table:
        """Plain numbers as floats where the block allows it, and all else as text."""
        separator = self.layout.separator
        tidy = unpadded(block, separator) if self.padded else block
        numeric = (
            n for n, kind in kinds.items() if kind in NUMERIC and n not in self.decimal_labels
        )
        plain = [name for name in numeric if not self.profiles[name].formatted]
        # A blank line becomes a row with no number, so most blocks need no search for one.
        table = self._parsed(tidy, kinds, plain, keep_blanks=True)
        if table is None or has_empty_row(table[name] for name in plain):
            tidy, blanks = without_blank_lines(tidy, self.newline, separator)
            ledger[self.path, "blanks"] = ledger.get((self.path, "blanks"), 0) + blanks
            if blanks or (table is not None and table.num_rows != line_count(tidy, self.newline)):
                table = self._parsed(tidy, kinds, plain)
        if table is None and plain:
            table = self._parsed(tidy, kinds, [])
        if b'"' in tidy and (table is None or table.num_rows != line_count(tidy, self.newline)):
            self._refuse_open_quote(block, offset)
        if table is None:
            table = self._parsed(self._mended(block, offset), kinds, [], sure=True)
        return table

    def _parsed(
        self,
        block: Block,
        kinds: Mapping[str, Kind],
        floats: list[str],
        *,
        sure: bool = False,
        keep_blanks: bool = False,
    ) -> Any:
        """None if the block needs more care."""
        types = dict.fromkeys(kinds, pa.string()) | dict.fromkeys(floats, pa.float64())
        columns = {self.positions[name]: dtype for name, dtype in types.items()}
        # Even a count of rows needs a column.
        columns = columns or {"0": pa.binary()}
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(block or b"\n"),
                arrow_csv.ReadOptions(
                    column_names=list(map(str, range(len(self.layout.names)))),
                    use_threads=False,
                    block_size=len(block) + 2,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.layout.separator, ignore_empty_lines=not keep_blanks
                ),
                arrow_csv.ConvertOptions(
                    include_columns=list(columns),
                    column_types=columns,
                    null_values=self.notation.missing_spellings,
                    decimal_point=self.notation.sure_mark,
                ),
            )
        except pa.ArrowInvalid as error:
            if sure:
                raise InputError(f"cannot read the file ({error}).") from None
            return None
        return table.rename_columns(list(types) or ["0"])

    def _chunk(self, table: pa.Table, kinds: Mapping[str, Kind], ledger: Ledger) -> Chunk:
        floats = [at for at, dtype in enumerate(table.schema.types) if dtype == pa.float64()]
        plain, rest = table.select(floats), None
        values, names = as_block(plain.columns, table.num_rows), plain.column_names
        if len(names) < len(kinds):
            import polars as pl

            texts = pl.DataFrame(table.select(sorted({*range(len(kinds))} - {*floats})))
            others = {name: kinds[name] for name in texts.columns}
            for name in others.keys() & self.decimal_labels:
                ledger[self.path, "spellings", name] = Spellings.of(texts.get_column(name))
            more, written, rest, ledger[self.path, "marks"] = split_frame(
                texts, others, self.notation, self.options
            )
            values, names = side_by_side(values, more), [*names, *written]
        # Every block gives its columns in one order, however they were parsed.
        ordered = [name for name, kind in kinds.items() if kind in NUMERIC]
        if names != ordered:
            values = np.asfortranarray(Chunk(values, names).matrix(ordered))
        return Chunk(self.screened(values, ordered, ledger), ordered, rest)

    def _refuse_open_quote(self, block: Block, offset: int) -> None:
        tidy = unpadded(block, self.layout.separator) if self.padded else block
        if (at := open_quote(tidy, len(tidy), self.layout.separator)) is not None:
            shown = tidy[at : at + 40].decode(errors="replace").splitlines()[0]
            raise InputError(
                f"the quote that opens {shown!r} is never closed. Close it or remove it."
            ).at(self._place(offset, tidy.count(self.newline, 0, at) + 1))

    def _mended(self, block: Block, offset: int) -> bytes:
        """The block as the parser can read it, or an error at the line that it cannot."""
        lines = [line.decode() for line in block.splitlines(keepends=True)]
        found, tidy = records(lines, self.layout.separator), io.StringIO()
        writer = csv.writer(tidy, delimiter=self.layout.separator, lineterminator="\n")
        writer.writerows(self._regular(record, offset, lines) for record in found)
        return tidy.getvalue().encode()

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
