"""The parser's columns of floats, read straight from their buffers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from eigenspec.engine.chunk import Array


def _nulls(array: pa.Array) -> Array:
    """A mask, for an array that has nulls and is no slice."""
    valid = np.frombuffer(array.buffers()[0], np.uint8)
    return np.unpackbits(~valid, count=len(array), bitorder="little").view(bool)


def as_block(columns: Sequence[pa.ChunkedArray], rows: int) -> Array:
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
