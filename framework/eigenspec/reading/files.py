"""What every kind of file provides, and the files that arrive as typed frames."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
lazy import polars as pl

from eigenspec.contract.options import DataFile
from eigenspec.engine.chunk import Array, Chunk, Kind
from eigenspec.engine.dataset import Ledger, Part, Piece
from eigenspec.engine.labels import as_labels
from eigenspec.errors import InputError
from eigenspec.reading.codes import Extremes, blanked, flow_list
from eigenspec.reading.numbers import THOUSANDS, BadCellError, Marks, Notation, Profile
from eigenspec.reading.typed import PROFILED_ROWS, ROW_NAMES, profile_frame, simplified, split_frame
from eigenspec.wording import counted, listed

PIECE_ROWS = 1 << 17
PIECE_CELLS = 1 << 23
PIECES_PER_PART = 16


class TableFile(ABC):
    """One file. It must survive pickling, so that another machine can read its parts."""

    profiles: dict[str, Profile]
    size_hint: int
    # About how many bytes a pass reads.
    size: int
    # How it was read, for the report.
    notes: Sequence[str] = ()
    notation = Notation()
    duplicates: frozenset[str] = frozenset()
    # Columns whose codes have value labels.
    labelled: Collection[str] = ()
    # Whether `profiles` saw every row.
    fully_profiled = True
    portable = True
    # Labels that are delivered as numbers, whatever their spelling.
    decimal_labels: Collection[str] = ()
    # Labels that are delivered as text, though another file of the table has them as booleans.
    truths: Collection[str] = ()

    def __init__(self, path: Path, options: DataFile) -> None:
        self.path, self.options = path, options
        self._marks = Marks()
        self.header_place = str(path)
        # A column, a value and its problem. Reading stops there, which shows the line.
        self.sought: tuple[str, float, str] | None = None

    @abstractmethod
    def parts(self, kinds: Mapping[str, Kind], split: bool) -> list[Part]:
        """The columns in `kinds`, numbers in the block. With `split`, in parts for a cluster."""

    def screened(self, block: Array, names: Sequence[str], ledger: Ledger) -> Array:
        """Blank the declared codes, refuse infinity, and note what looks like another code."""
        block = blanked(block, names, self.options)
        extremes = ledger["extremes"] = Extremes.of(block, names)
        if np.isinf(extremes.low).any() or np.isinf(extremes.high).any():
            row, column = np.argwhere(np.isinf(block))[0].tolist()
            value = str(block[row, column])
            mend = f"`missing: {flow_list([*self.options.missing, value])}`"
            problem = f"{value}, an infinity. Correct it, or add {mend} under `data`."
            raise BadCellError(names[column], row, problem, value)
        if self.sought:
            name, code, problem = self.sought
            for at in np.flatnonzero(block[:, names.index(name)] == code):
                raise BadCellError(name, int(at), problem)
        return block

    def with_truths(self, labels: pl.DataFrame) -> pl.DataFrame:
        """With TRUE, True and 1 spelt as a typed file's booleans are."""
        names = [name for name in self.truths if name in labels.columns]
        respelt = (
            column.alias("").replace(_TRUTHS).alias(column.name)
            for column in map(labels.get_column, names)
        )
        return labels.with_columns(respelt) if names else labels

    def findings(self, ledger: Ledger) -> list[str]:
        """What this pass and earlier ones met on the way, for `notes`."""
        self._marks |= ledger.get((self.path, "marks"), Marks())
        columns: dict[str, list[str]] = {}
        signs: dict[str, str] = {}
        for name, mark in sorted(self._marks):
            columns.setdefault(mark, []).append(name)
            if mark != THOUSANDS and signs.setdefault(name, mark) != mark:
                raise InputError(
                    f"column {name!r} holds values in both {signs[name]} and {mark}, which cannot "
                    f"be compared. Convert them to one unit, or add `text: {[name]}` under `data`."
                ).at(str(self.path))
        findings = [
            f"{_MARK_NAMES.get(mark, f'{mark} signs')} removed from {listed(names, 5)}"
            for mark, names in columns.items()
        ]
        if blanks := ledger.get((self.path, "blanks")):
            findings.insert(0, f"{counted(blanks, 'blank row')} skipped")
        return findings


_TRUTHS = dict.fromkeys(("TRUE", "True", "1"), "true") | dict.fromkeys(
    ("FALSE", "False", "0"), "false"
)
_MARK_NAMES = {THOUSANDS: "thousands separators", "%": "percent signs (12% is read as 12)"}


class FrameFile(TableFile):
    """Parquet, or whatever a reader plugin returned."""

    def __init__(
        self, path: Path, options: DataFile, frame: pl.LazyFrame, notes: Sequence[str]
    ) -> None:
        super().__init__(path, options)
        self.notes, self._given = notes, frame
        # The types that its labels share with those of the other files of a table.
        self.shared_types: Mapping[str, pl.DataType] = {}
        with _readable(path):
            schema = frame.collect_schema()
            self.labelled = [
                name
                for name, dtype in schema.items()
                if isinstance(dtype, pl.Struct) and [*dtype.to_schema()] == ["code", "label"]
            ]
            self.use_labels(())
            self.size_hint = frame.select(pl.len()).collect().item()
            self.fully_profiled = self.size_hint <= PROFILED_ROWS
            head = self.frame.head(PROFILED_ROWS).collect()
        self.profiles, self.notation = profile_frame(head, options, self.fully_profiled)
        self.size = self.size_hint * len(self.profiles) * 8
        self.step = min(PIECE_ROWS, max(1024, PIECE_CELLS // max(1, len(self.profiles))))

    def use_labels(self, names: Collection[str]) -> None:
        """Deliver these columns as their value labels, and the others as their codes."""

        def chosen(name: str) -> pl.Expr:
            code, label = pl.col(name).struct["code"], pl.col(name).struct["label"]
            unlabelled = code.map_batches(as_labels, pl.String, is_elementwise=True)
            return (label.fill_null(unlabelled) if name in names else code).alias(name)

        self.frame = simplified(self._given.with_columns(map(chosen, self.labelled)))

    def parts(self, kinds: Mapping[str, Kind], split: bool) -> list[Part]:
        starts = range(0, max(1, self.size_hint), self.step)
        return sliced_parts(partial(self._piece, kinds), starts, split)

    def _piece(self, kinds: Mapping[str, Kind], start: int, ledger: Ledger) -> Chunk:
        # Polars would take a name such as `*` for a pattern.
        positions = {name: at for at, name in enumerate(self.profiles)}
        columns = pl.nth([positions[name] for name in kinds] or [0])
        with _readable(self.path):
            frame = self.frame.slice(start, self.step).select(columns).collect()
        try:
            block, names, rest, marks = split_frame(frame, kinds, self.notation, self.options)
            ledger[self.path, "marks"] = marks
            rest = pl.DataFrame([_as_type(c, self.shared_types.get(c.name, c.dtype)) for c in rest])
            return Chunk(self.screened(block, names, ledger), names, self.with_truths(rest))
        except BadCellError as error:
            raise InputError(str(error)).at(f"{self.path}, row {start + error.row + 1}") from error


def _as_type(labels: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Through text where a plain cast would spell a label another way than its file does."""
    respelt = labels.dtype != dtype and (dtype == pl.String or labels.dtype == pl.Float32)
    return (as_labels(labels) if respelt else labels).cast(dtype)


def share_types(files: Sequence[TableFile], labels: Sequence[str]) -> None:
    """Has every file deliver each of these columns in one type, as text files do among them."""
    typed = [file for file in files if isinstance(file, FrameFile)]
    if not (typed and labels and files[1:]):
        return
    schemas: list[Any] = [file.frame.collect_schema() for file in typed]
    schemas += [dict.fromkeys(labels, pl.String)] * (len(typed) < len(files))
    # By position, since Polars would take a name such as `*` for a pattern.
    tables = [pl.DataFrame(schema={str(at): s[n] for at, n in enumerate(labels)}) for s in schemas]
    with _readable(typed[0].path):
        shared = dict(zip(labels, pl.concat(tables, how="vertical_relaxed").dtypes, strict=True))
    for file in typed:
        file.shared_types = shared
    texts = (
        name for name in labels if shared[name] == pl.String and name not in typed[0].options.text
    )
    truths = [name for name in texts if any(schema[name] == pl.Boolean for schema in schemas)]
    for table_file in files:
        table_file.truths = truths


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        problem = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot read the table ({problem}).").at(str(path)) from None


def sliced_parts(read: Callable[[int, Ledger], Chunk], starts: range, split: bool) -> list[Part]:
    """Parts of a file that can be read from any of `starts`."""
    step = PIECES_PER_PART if split else len(starts)
    return [partial(_pieces, read, starts[at : at + step]) for at in range(0, len(starts), step)]


def _pieces(read: Callable[[int, Ledger], Chunk], starts: range) -> Iterator[Piece]:
    return (partial(read, start) for start in starts)


def open_parquet(path: Path, options: DataFile) -> FrameFile:
    with _readable(path):
        frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        if ROW_NAMES not in frame.collect_schema():
            frame = frame.rename({"__index_level_0__": ROW_NAMES}, strict=False)
    return FrameFile(path, options, frame, ["Parquet"])
