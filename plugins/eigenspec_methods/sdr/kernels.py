"""The three kernels and their one solver.

Here `z` is variables by rows, centred and whitened. Sums from different rows can be added.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from eigenspec.plugin import Array, cross_products


@dataclass(frozen=True)
class Solution:
    """A kernel's eigenpairs by falling |value|, and the test of each dimension from 0."""

    values: Array
    vectors: Array
    statistics: Array
    df: Array


def solve(kernel: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(kernel)
    order = np.argsort(-np.abs(values), kind="stable")
    return values[order], vectors[:, order]


def weighted(values: Array, weights: Array | None) -> Array:
    return values if weights is None else values * weights


def _by_slice(slices: Array, count: int) -> tuple[Array, Array]:
    """The rows in order of slice, and where each slice starts and the last ends."""
    # NumPy sorts integers of up to 16 bits in linear time.
    order = np.argsort(slices.astype(np.min_scalar_type(count)), kind="stable")
    return order, np.append(0, np.cumsum(np.bincount(slices, minlength=count)))


def _totals(slices: Array, edges: Array, weights: Array | None) -> Array:
    return np.diff(edges) * 1.0 if weights is None else np.bincount(slices, weights, len(edges) - 1)


def slice_sums(z: Array, slices: Array, count: int, weights: Array | None) -> tuple[Array, Array]:
    """Each slice's weight, and its sum of z."""
    order, edges = _by_slice(slices, count)
    sums, held = np.zeros((count, len(z))), np.flatnonzero(np.diff(edges))
    sums[held] = np.add.reduceat(weighted(z, weights).take(order, axis=1), edges[held], axis=1).T
    return _totals(slices, edges, weights), sums


def slice_moments(
    z: Array, slices: Array, count: int, weights: Array | None
) -> tuple[Array, Array, Array]:
    """`slice_sums`, and each slice's sum of zzᵀ."""
    order, edges = _by_slice(slices, count)
    ordered = np.ones((len(z) + 1, len(order)))
    z.take(order, axis=1, out=ordered[1:], mode="clip")
    scaled = ordered if weights is None else ordered * weights[order]
    sums = np.array(
        [cross_products(ordered[1:, a:b].T, scaled[:, a:b].T) for a, b in pairwise(edges.tolist())]
    )
    return _totals(slices, edges, weights), sums[..., 0], sums[..., 1:]


def sir_root(totals: Array, sums: Array, levels: Array) -> Array:
    """Rows √f·m, whose cross-product is SIR's kernel. Each m is centred within its level."""
    level_totals, level_sums = slice_sums(sums.T / totals, levels, levels[-1] + 1, totals)
    means = sums / totals[:, None] - (level_sums / level_totals[:, None])[levels]
    return means * np.sqrt(totals / totals.sum())[:, None]


def equally_weighted(root: Array, totals: Array, levels: Array) -> Array:
    """The root of the kernel in which every level counts the same."""
    shares = np.bincount(levels, totals) / totals.sum()
    return root / np.sqrt(shares * len(shares))[levels, None]


def sir(root: Array, levels: int, n: float) -> Solution:
    slices, p = root.shape
    rank = min(p, slices - levels)
    values, vectors = solve(root.T @ root)
    values, d = np.maximum(values[:rank], 0), np.arange(rank)
    return Solution(values, vectors, n * _tails(values), (p - d) * (slices - d - levels))


def save_root(totals: Array, sums: Array, products: Array) -> Array:
    """√f·(I − V) for each slice."""
    means = sums / totals[:, None]
    covariances = products / totals[:, None, None] - means[:, :, None] * means[:, None, :]
    return (np.eye(means.shape[1]) - covariances) * np.sqrt(totals / totals.sum())[:, None, None]


def save(root: Array, n: float) -> Solution:
    values, vectors = solve((root @ root).sum(axis=0))
    squares = ((vectors.T @ root @ vectors) ** 2).sum(axis=0)
    statistics = n / 2 * corner_sums(squares)
    return Solution(values, vectors, statistics, (len(root) - 1) * pairs_left(len(values)))


def phd(kernel: Array, variance: float, n: float) -> Solution:
    """`kernel` is the mean of r·zzᵀ, and `variance` that of r over n − 1."""
    values, vectors = solve(kernel)
    statistics = n * _tails(values**2) / (2 * variance)
    return Solution(values, vectors, statistics, pairs_left(len(values)))


def pairs_left(p: int) -> Array:
    """How many distinct products the last p − d variables have, for each d."""
    left = np.arange(p, 0, -1)
    return left * (left + 1) // 2


def corner_sums(matrix: Array) -> Array:
    """The sum of `matrix[d:, d:]` for each d."""
    return matrix[::-1, ::-1].cumsum(axis=0).cumsum(axis=1).diagonal()[::-1]


def _tails(values: Array) -> Array:
    return np.cumsum(values[::-1])[::-1]
