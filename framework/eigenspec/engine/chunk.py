"""A run of consecutive rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl

from eigenspec.engine.labels import as_labels, grouped
from eigenspec.errors import InputError

Array = NDArray[Any]

# A `code` is digits kept as typed, such as 007. An `empty` column has no value at all.
Kind = Literal["number", "code", "text", "time", "empty"]

# The row's position in the input, from 1. No user's column can have this name.
ROW = "\x1frow"


def kind_of(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype == pl.Null:
        return "empty"
    return "time" if dtype in (pl.Datetime, pl.Date) else "text"


def as_numbers(series: pl.Series) -> pl.Series:
    """Float64, including from codes such as 007."""
    if series.dtype != pl.String:
        return series.cast(pl.Float64)
    numbers = series.cast(pl.Float64, strict=False)
    if numbers.null_count() > series.null_count():
        truths = series.str.to_lowercase().replace({"true": "1", "false": "0"})
        numbers = truths.cast(pl.Float64, strict=False)
    words = series.filter(numbers.is_null() & series.is_not_null())
    if len(words):
        raise InputError(
            f"column {series.name!r} holds {words[0]!r} where a number is needed. If that means "
            f"missing, add `missing: [{words[0]!r}]` under `data`."
        )
    return numbers


def as_array(series: pl.Series) -> Array:
    """`as_numbers` in NumPy, with NaN for null. Never write to it."""
    numbers = as_numbers(series)
    # `to_numpy` would fill them a value at a time.
    if numbers.has_nulls():
        # Polars would take a name such as `^s$` for a pattern.
        numbers = numbers.zip_with(numbers.alias("").is_not_null(), type(numbers)([np.nan]))
    return numbers.to_numpy()


def take_rows(block: Array, rows: Array) -> Array:
    # Indexing walks along rows, which is several times slower on column-major memory.
    return block.T.take(rows, axis=1).T if block.strides[0] < block.strides[1] else block[rows]


def _picked(frame: pl.DataFrame, rows: Array | slice) -> pl.DataFrame:
    if isinstance(rows, slice):
        span = range(frame.height)[rows]
        return frame.slice(span.start, len(span)) if span.step == 1 else frame[rows]
    # A frame would hand the work to Polars' threads, and waking them costs more than a group does.
    picks = pl.Series(rows)
    pick = pl.Series.filter if rows.dtype == bool else pl.Series.__getitem__
    return pl.DataFrame([pick(column, picks) for column in frame.get_columns()])


def joined_frames(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """End to end, without copying. One file may hold as integers what another holds as floats."""
    alike = all(frame.dtypes == frames[0].dtypes for frame in frames[1:])
    return pl.concat(frames, how="vertical" if alike else "vertical_relaxed")


class Chunk:
    """Numbers in one NumPy block, where missing is NaN, and other columns in a Polars frame.

    Purely numeric work never touches Polars, which keeps wide and tiny inputs fast.
    """

    __slots__ = ("_block", "_index", "_rest", "size")

    def __init__(
        self,
        block: Array | None = None,
        names: Sequence[str] | Mapping[str, int] = (),
        rest: pl.DataFrame | None = None,
    ) -> None:
        if block is None:
            block = np.empty((0 if rest is None else rest.height, 0))
        self._block = block
        self._index = names if isinstance(names, Mapping) else {n: i for i, n in enumerate(names)}
        self._rest = rest if rest is not None and rest.width else None
        self.size: int = len(block)

    @property
    def contents(self) -> tuple[Array, Mapping[str, int], pl.DataFrame | None]:
        """The arguments that would make it again."""
        return self._block, self._index, self._rest

    @property
    def names(self) -> list[str]:
        return [*self._index, *(() if self._rest is None else self._rest.columns)]

    def matrix(self, names: Sequence[str]) -> Array:
        """Rows by `names`, as float64. It may be the caller's own memory: never write to it."""
        positions = [self._index.get(name, -1) for name in names]
        if -1 in positions:
            return np.stack([self.column(name) for name in names]).T
        first = positions[0] if positions else 0
        if positions == list(range(first, first + len(positions))):
            return self._block[:, first : first + len(positions)]
        return self._block[:, positions]

    def column(self, name: str) -> Array:
        """One column as float64."""
        if name in self._index:
            return self._block[:, self._index[name]]
        return as_array(self.series(name))

    def series(self, name: str) -> pl.Series:
        """One column of any kind, where missing is null."""
        if name in self._index or self._rest is None:
            return pl.Series(name, self._block[:, self._index[name]], nan_to_null=True)
        return self._rest.get_column(name)

    def frame(self, names: Iterable[str] | None = None) -> pl.DataFrame:
        columns = [self.series(name) for name in (self.names if names is None else names)]
        return pl.DataFrame(columns, height=self.size)

    @property
    def row_numbers(self) -> Array:
        """Positions in the input. Present in a pass that asked for `numbered=True`."""
        return self.column(ROW).astype(np.int64)

    def codes(self, name: str, levels: Sequence[str]) -> Array:
        """Each row's position in `levels`, or -1."""
        labels = as_labels(self.series(name)).cast(pl.Enum(levels), strict=False)
        return labels.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()

    def positions_by(self, name: str) -> dict[str, Array]:
        """The positions of the rows at each level of a column. Missing is no level."""
        labels, positions, edges = grouped(self.series(name))
        return {level: positions[a:b] for level, (a, b) in zip(labels, edges, strict=True)}

    def split(self, name: str) -> dict[str, tuple[Array, Chunk]]:
        """Each level's positions, with its rows."""
        labels, positions, edges = grouped(self.series(name))
        # One gather and then slices costs far less than a gather for each level.
        gathered = self.take(positions) if labels else self
        return {
            level: (positions[a:b], gathered.take(slice(a, b)))
            for level, (a, b) in zip(labels, edges, strict=True)
        }

    def take(self, rows: Array | slice) -> Chunk:
        """The rows picked by a slice, a mask or an array of positions."""
        if isinstance(rows, slice):
            block = self._block[rows]
        else:
            block = take_rows(self._block, np.flatnonzero(rows) if rows.dtype == bool else rows)
        return Chunk(block, self._index, None if self._rest is None else _picked(self._rest, rows))

    def with_columns(self, columns: Mapping[str, Any]) -> Chunk:
        """Add or replace columns."""
        added = [pl.Series(name, values, nan_to_null=True) for name, values in columns.items()]
        held = {} if self._rest is None else self._rest.to_dict()
        rest = pl.DataFrame(list((held | {series.name: series for series in added}).values()))
        index = {name: at for name, at in self._index.items() if name not in columns}
        return Chunk(self._block, index, rest)

    def packed(self, names: Sequence[str]) -> Chunk:
        """The same rows with the numeric columns among `names` gathered in the block."""
        if self._rest is None or all(name in self._index for name in names):
            return self
        schema = self._rest.schema
        moved = [name for name in names if name in schema and schema[name].is_float()]
        if not moved:
            return self
        gone = set(moved)
        numeric = [name for name in dict.fromkeys([*names, *self._index]) if name in self._index
                   or name in gone]  # fmt: skip
        return Chunk(self.matrix(numeric), numeric, self._rest.drop(moved))

    def gaps(self, names: Sequence[str]) -> tuple[Array | None, dict[str, int]]:
        """A mask of the rows complete in `names` (None if all are), and each column's gaps."""
        numeric = [name for name in names if name in self._index]
        values = self.matrix(numeric)
        complete: Any = None
        counts: dict[str, Any] = {}
        # A row's sum is finite only if its values are, and BLAS finds the sums in one quick read.
        with np.errstate(invalid="ignore", over="ignore"):
            doubtful = np.flatnonzero(~np.isfinite(values @ np.ones(len(numeric))))
        if doubtful.size:
            values = take_rows(values, doubtful)
            if (infinite := np.isinf(values)).any():
                row, column = np.argwhere(infinite)[0]
                raise InputError(
                    f"column {numeric[column]!r} holds {values[row, column]}. Correct it, or "
                    "filter such rows out."
                )
            absent, complete = np.isnan(values), np.ones(self.size, bool)
            complete[doubtful] = ~absent.any(axis=1)
            counts = dict(zip(numeric, absent.sum(axis=0).tolist(), strict=True))
        for name in names if len(numeric) < len(names) else ():
            if name not in self._index and (count := self.series(name).null_count()):
                present = self.series(name).is_not_null().to_numpy()
                complete = present if complete is None else complete & present
                counts[name] = count
        return complete, {name: int(count) for name, count in counts.items() if count}

    @staticmethod
    def concat(chunks: Sequence[Chunk]) -> Chunk:
        first = chunks[0]
        if len(chunks) == 1:
            return first
        block = np.concatenate([chunk._block for chunk in chunks])
        if first._rest is None:
            return Chunk(block, first._index)
        rests = [chunk._rest for chunk in chunks if chunk._rest is not None]
        return Chunk(block, first._index, joined_frames(rests).rechunk())
