"""Medians of many groups at once.

Groups of about one size are laid out as the lines of a matrix, and NumPy sorts all the lines in
one call. For an hour's dozen sites that is quicker than Polars' median.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from eigenspec.plugin import Array


def group_medians(rows: Array, sizes: Array) -> Callable[[Array], Array]:
    """From a column to each group's median of what is not NaN.

    `rows` holds the groups' positions end to end, and `sizes` how many each has.
    """
    layouts = list(_layouts(rows, sizes))

    def medians(values: Array) -> Array:
        found = np.empty(len(sizes))
        for groups, cells, padding in layouts:
            lines = values.take(cells)
            lines.put(padding, np.nan)
            # NaN sorts last.
            lines.sort(axis=1)
            width = lines.shape[1]
            absent = np.bincount(np.flatnonzero(np.isnan(lines)) // width, minlength=len(lines))
            span = np.maximum(0, width - 1 - absent)
            lower = np.arange(0, lines.size, width) + (span >> 1)
            with np.errstate(invalid="ignore"):
                found[groups] = lines.take(lower) * 0.5 + lines.take(lower + (span & 1)) * 0.5
        return found

    return medians


def _layouts(rows: Array, sizes: Array) -> Iterator[tuple[Array, Array, Array]]:
    """For each class of size: its groups, a line of positions for each, and which cells pad."""
    if len(sizes) and sizes.min() == sizes.max():
        yield np.arange(len(sizes)), rows.reshape(len(sizes), -1), np.arange(0)
        return
    starts, classes = np.cumsum(sizes) - sizes, np.frexp(sizes)[1]
    for size_class in np.flatnonzero(np.bincount(classes)):
        groups = np.flatnonzero(classes == size_class)
        places = np.arange(sizes[groups].max())
        cells = rows.take(starts[groups, None] + places, mode="clip")
        yield groups, cells, np.flatnonzero(places >= sizes[groups, None])
