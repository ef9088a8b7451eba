"""CSV and its relatives. Blocks go to pyarrow's parser, which refuses ragged rows."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice, pairwise
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from eigenspec.engine.chunk import Chunk, Kind
from eigenspec.engine.dataset import Ledger, Part, Piece
from eigenspec.errors import InputError
from eigenspec.reading.arrow import Parsed, has_empty_row
from eigenspec.reading.blocks import (
    Block,
    has_stray_ends,
    line_count,
    record_end,
    unpadded,
    without_blank_lines,
)
from eigenspec.reading.inspection import InspectedText
from eigenspec.reading.layout import footer_lines, records
from eigenspec.reading.numbers import BadCellError
from eigenspec.reading.spellings import Spellings
from eigenspec.reading.streams import blaming
from eigenspec.reading.typed import NUMERIC, in_order, side_by_side, split_frame

BLOCK_BYTES = 1 << 22
# The parser's cost for each column of a block is spread over at least this much text.
BLOCK_BYTES_PER_COLUMN = 1 << 11
PART_BYTES = 1 << 26


class Delimited(InspectedText):
    def parts(self, kinds: Mapping[str, Kind], split: bool) -> list[Part]:
        edges: list[Any] = [self.start]
        if split and self.stream.seekable and self.newline == b"\n" and not self.multiline:
            with self.stream.raw() as stream:
                for offset in range(self.start, self.size - PART_BYTES // 2, PART_BYTES)[1:]:
                    stream.seek(offset)
                    edges.append(offset + len(stream.readline()))
        edges.append(None)
        return [partial(self._pieces, kinds, start, stop) for start, stop in pairwise(edges)]

    @property
    def is_one_block(self) -> bool:
        return self.stream.seekable and self.size < BLOCK_BYTES

    def parse_whole(self, kinds: Mapping[str, Kind], ledger: Ledger) -> Parsed:
        """The first half of the work on a file that is one block. It needs no Polars."""
        with blaming(self.path):
            return self._parse(kinds, self.start, self._body(), True, ledger)

    def whole_chunk(self, parsed: Parsed, kinds: Mapping[str, Kind], ledger: Ledger) -> Chunk:
        """The second half."""
        return self._checked(parsed, kinds, self.start, self._body, ledger)

    def plain(self, kinds: Mapping[str, Kind]) -> list[str]:
        """The columns that the parser may read as floats."""
        numeric = (
            n for n, kind in kinds.items() if kind in NUMERIC and n not in self.decimal_labels
        )
        return [name for name in numeric if not self.profiles[name].formatted]

    def _body(self) -> bytes:
        with self.stream.open(self.start) as stream:
            return stream.read()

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
            parsed = self._parse(kinds, offset, block, last, ledger)
        return self._checked(parsed, kinds, offset, lambda: block, ledger)

    def _parse(
        self, kinds: Mapping[str, Kind], offset: int, block: Block, last: bool, ledger: Ledger
    ) -> Parsed:
        if last:
            block = self._without_footer(block, offset, ledger)
        return Parsed.of(self._table(block, kinds, offset, ledger))

    def _checked(
        self,
        parsed: Parsed,
        kinds: Mapping[str, Kind],
        offset: int,
        block: Callable[[], Block],
        ledger: Ledger,
    ) -> Chunk:
        """The chunk, or an error at the line of a bad cell, for which `block` gives the text."""
        with blaming(self.path):
            try:
                return self._chunk(parsed, kinds, ledger)
            except BadCellError as error:
                lines = io.StringIO(block().decode(errors="replace"), newline="")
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
        plain = self.plain(kinds)
        # A blank line becomes a row with no number, so most blocks need no search for one.
        table = self._read(tidy, kinds, plain, keep_blanks=bool(tidy))
        if table is None or has_empty_row(table[name] for name in plain):
            tidy, blanks = without_blank_lines(tidy, self.newline, separator)
            ledger[self.path, "blanks"] = ledger.get((self.path, "blanks"), 0) + blanks
            if blanks or (table is not None and has_stray_ends(tidy, self.newline)):
                table = self._read(tidy, kinds, plain)
        if table is None and plain:
            table = self._read(tidy, kinds, [])
        if b'"' in tidy and (table is None or table.num_rows != line_count(tidy, self.newline)):
            self._refuse_open_quote(block, offset)
        if table is None:
            table = self._read(self._mended(block, offset), kinds, [], sure=True)
        return table

    def _read(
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

    def _chunk(self, parsed: Parsed, kinds: Mapping[str, Kind], ledger: Ledger) -> Chunk:
        values, names, rest = parsed.values, parsed.names, None
        floats = {*names}
        if others := {name: kind for name, kind in kinds.items() if name not in floats}:
            texts = parsed.text_frame([*others])
            for name in others.keys() & self.decimal_labels:
                ledger["spellings", name] = Spellings.of(texts.get_column(name), self.path)
            more, written, rest, ledger[self.path, "marks"] = split_frame(
                texts, others, self.notation, self.options
            )
            rest = self.with_truths(rest)
            values, names = side_by_side(values, more), [*names, *written]
        ordered = [name for name, kind in kinds.items() if kind in NUMERIC]
        return Chunk(
            self.screened(in_order(values, names, ordered), ordered, ledger), ordered, rest
        )

    def _mended(self, block: Block, offset: int) -> bytes:
        """The block as the parser can read it, or an error at the line that it cannot."""
        lines = [line.decode() for line in block.splitlines(keepends=True)]
        found, tidy = records(lines, self.layout.separator), io.StringIO()
        writer = csv.writer(tidy, delimiter=self.layout.separator, lineterminator="\n")
        writer.writerows(self._regular(record, offset, lines) for record in found)
        return tidy.getvalue().encode()
