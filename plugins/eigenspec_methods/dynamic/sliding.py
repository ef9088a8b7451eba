"""Means and cross-products of many overlapping windows, in time that ignores their length.

Neighbouring windows share a core of rows. Each is that core, plus a running sum back from its
first row and another on from its last. No row is ever subtracted, so a spike leaves no trace
outside its windows; and sums are centred on a row of the core, so a level shift costs no digits.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eigenspec.plugin import Array

# Decomposing a batch takes about this many operations, at p³ to a window. That keeps it in the
# cache, yet gives each NumPy call enough to do.
BATCH_WORK = 1_100_000
FEWEST_IN_BATCH, MOST_IN_BATCH = 32, 1 << 14


class Batch(NamedTuple):
    """Consecutive windows, which hold `x[start[i] : stop[i]]`, in groups that share a row."""

    x: Array
    start: Array
    stop: Array
    # Where each group begins, and where the last ends.
    edges: Array


def batches(x: Array, start: Array, stop: Array) -> Iterator[Batch]:
    """No window may be empty, and `stop` must not decrease."""
    most = min(max(FEWEST_IN_BATCH, BATCH_WORK // x.shape[1] ** 3), MOST_IN_BATCH)
    even = np.linspace(0, len(start), math.ceil(len(start) / most) + 1, dtype=int)
    # A window of months may open before its predecessor does: 31 March reaches 28 February too.
    backwards = np.flatnonzero(np.diff(start) < 0) + 1
    limits = sorted({*backwards.tolist(), *even.tolist()})
    for first, last in pairwise(limits):
        starts, stops = start[first:last] - start[first], stop[first:last] - start[first]
        apart, edges = np.searchsorted(starts, stops), [0]
        while edges[-1] < len(starts):
            edges.append(apart.item(edges[-1]))
        yield Batch(x[start[first] : stop[last - 1]], starts, stops, np.array(edges))


def moments(batch: Batch) -> tuple[Array, Array]:
    """Each window's means (p, windows) and centred cross-products (p, p, windows)."""
    columns, start, stop = np.ascontiguousarray(batch.x.T), batch.start, batch.stop
    first, last = batch.edges[:-1], batch.edges[1:] - 1
    to_windows = partial(np.repeat, repeats=np.diff(batch.edges), axis=-1)
    group = to_windows(np.arange(len(first)))
    opens, closes = start[last], stop[first]
    origin, (i, j) = columns[:, opens], np.triu_indices(len(columns))

    def centred(rows: Array, sizes: Array) -> Array:
        """The groups' rows side by side. The core's first row pads them: it centres to zero."""
        padded = np.where(np.arange(rows.shape[1]) < sizes[:, None], rows, opens[:, None])
        return columns.take(padded, axis=1) - origin[:, :, None]

    def running(edge: Array, direction: int, lengths: Array) -> Array:
        """Each window's sums over `lengths` rows beyond the core's `edge` row."""
        sizes = np.maximum.reduceat(lengths, first) + 1
        z = centred(edge[:, None] + direction * np.arange(sizes.max()), sizes)
        z[:, :, 0] = 0
        terms = np.empty((len(z) + len(i), *z.shape[1:]))
        terms[: len(z)], at = z, len(z)
        for variable in range(len(z)):
            np.multiply(z[variable], z[variable:], out=terms[at : at + len(z) - variable])
            at += len(z) - variable
        np.cumsum(terms, axis=2, out=terms)
        return terms.reshape(len(terms), -1).take(group * z.shape[2] + lengths, axis=1)

    core = centred(opens[:, None] + np.arange((closes - opens).max()), closes - opens)
    products = core.transpose(1, 0, 2) @ core.transpose(1, 2, 0)
    sums = running(opens, -1, opens[group] - start)
    sums += running(closes - 1, 1, stop - closes[group])
    sums += to_windows(np.concatenate([core.sum(axis=2), products[:, i, j].T]))
    totals, scatter = sums[: len(columns)], sums[len(columns) :]
    offset = totals / (stop - start)
    scatter -= totals[i] * offset[j]
    pair = np.empty((len(columns),) * 2, int)
    pair[i, j] = pair[j, i] = np.arange(len(i))
    return to_windows(origin) + offset, scatter[pair]


def deviations(means: Array, scatter: Array, rows: Array) -> Array:
    """Standard deviations (p, windows). Zero where a column varies by no more than rounding."""
    spread = np.sqrt(np.abs(scatter.diagonal().T) / (rows - 1))
    return np.where(spread <= 4 * np.finfo(float).eps * np.abs(means), 0, spread)
