"""The parser's columns, taken straight from their buffers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
lazy import polars as pl

from eigenspec.engine.chunk import Array


class Parsed(NamedTuple):
    """A block's plain numbers, with their names, and its other columns as text."""

    values: Array
    names: list[str]
    texts: pa.Table

    @classmethod
    def of(cls, table: pa.Table) -> Parsed:
        floats = [at for at, dtype in enumerate(table.schema.types) if dtype == pa.float64()]
        plain, others = table.select(floats), sorted({*range(table.num_columns)} - {*floats})
        values = _as_block(plain.columns, table.num_rows)
        return cls(values, plain.column_names, table.select(others))

    def holds(self, names: Iterable[str], floats: Collection[str]) -> bool:
        """Whether it has `floats` as numbers, and the rest of `names` as text."""
        return {*floats} <= {*self.names} and {*names} - {*floats} <= {*self.texts.column_names}

    def text_frame(self, names: Sequence[str]) -> pl.DataFrame:
        # Polars would convert a table on its own threads, which must wait for a core. For a column
        # that it knows to be pyarrow's, it would import pyarrow.compute.
        columns = self.texts.select(names).columns
        streams = (SimpleNamespace(__arrow_c_stream__=c.__arrow_c_stream__) for c in columns)
        return pl.DataFrame(dict(zip(names, map(pl.Series, streams), strict=True)))


def _nulls(array: pa.Array) -> Array:
    """A mask, for an array that has nulls and is no slice."""
    valid = np.frombuffer(array.buffers()[0], np.uint8)
    return np.unpackbits(~valid, count=len(array), bitorder="little").view(bool)


def _as_block(columns: Sequence[pa.ChunkedArray], rows: int) -> Array:
    """Column-major, with NaN for null. `to_tensor` does this a cell at a time."""
    if not (columns and rows):
        return np.empty((rows, len(columns)))
    joined = pa.concat_arrays([array for column in columns for array in column.chunks])
    values = np.frombuffer(joined.buffers()[1], float, len(joined))
    if joined.null_count:
        values[np.flatnonzero(_nulls(joined))] = np.nan
    return values.reshape(len(columns), rows).T


def has_empty_row(columns: Iterable[pa.ChunkedArray]) -> bool:
    """Whether some row is null in all of them."""
    empty: Any = True
    for column in columns:
        if not column.null_count:
            return False
        empty = empty & _nulls(pa.concat_arrays(column.chunks))
        if not empty.any():
            return False
    return True
