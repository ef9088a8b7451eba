"""Eigenvalues and directions, as accurate as an SVD of the centred rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eigenspec.plugin import Array, Chunk, Moments, Rows, require_rows, require_varying
from eigenspec_methods.common.overflow import require_finite_spread
from eigenspec_methods.pca.association import (
    Association,
    Recipe,
    associate,
    associate_sample,
    check_source,
)
from eigenspec_methods.pca.pairwise import Sample

EPSILON = np.finfo(float).eps
# Cross-products give an eigenvalue to about EPSILON times the largest. Below this ratio that
# costs digits which a second pass, in the first one's basis, restores.
REFINE_BELOW = 1e-7
# Up to this many columns the cross-products are cheap however few the rows are.
NARROW = 200

# Gives the covariance matrix of (x − center) @ weights, from a fresh look at the rows.
Revisit = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Spectrum:
    n: float
    center: Array
    sd: Array
    # What each column was divided by: its standard deviation, or 1.
    scale: Array
    # All min(rows, columns) of them, largest first, and exactly zero beyond the rank.
    values: Array
    # The directions; or on the small side the rows' vectors, with the rows to map them through.
    basis: Array
    rows: Array | None = None
    summary: dict[str, float] = field(default_factory=dict)
    cautions: Sequence[str] = ()

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.values))

    @property
    def variances(self) -> Array:
        """Of the columns as analysed."""
        return (self.sd / self.scale) ** 2

    def directions(self, count: int) -> Array:
        if self.rows is None:
            return self.basis[:, :count]
        directions = (self.basis[:, :count].T @ self.rows).T
        if self.values[max(count, 1) - 1] < REFINE_BELOW * self.values[0]:
            # Rounding has left a trace of the large components in the small ones.
            return np.linalg.qr(directions)[0]
        return directions / np.linalg.norm(directions, axis=0)

    def loadings(self, count: int) -> Array:
        return self.directions(count) * np.sqrt(self.values[:count])

    def matrix(self) -> Array:
        """The correlation or covariance matrix that was analysed."""
        root = self.loadings(self.rank)
        return root @ root.T


def decompose(rows: Rows, recipe: Recipe) -> Spectrum:
    check_source(rows, recipe)
    revisable = recipe.direct and not rows.matrix_form
    if revisable and len(recipe.names) > max(NARROW, rows.size_hint):
        return _small_side(recipe.sample(rows), recipe)

    def revisit(center: Array, weights: Array) -> Array:
        def of(chunk: Chunk) -> Moments:
            return recipe.weighting.moments(chunk, (chunk.matrix(recipe.names) - center) @ weights)

        return recipe.fitted(rows).reduce(of, Moments.merge).covariance

    return _of_matrix(associate(rows, recipe), recipe, revisit if revisable else None)


def decompose_sample(sample: Sample, recipe: Recipe) -> Spectrum:
    if recipe.direct and len(recipe.names) > max(NARROW, len(sample.x)):
        return _small_side(sample, recipe)

    def revisit(center: Array, weights: Array) -> Array:
        return replace(sample, x=(sample.x - center) @ weights).moments().covariance

    return _of_matrix(associate_sample(sample, recipe), recipe, revisit if recipe.direct else None)


def _of_matrix(found: Association, recipe: Recipe, revisit: Revisit | None) -> Spectrum:
    moments, p = found.moments, len(recipe.names)
    sd = moments.sd if recipe.scale else np.where(moments.constant, 0, moments.sd)
    scale = sd if recipe.scale else np.ones(p)
    matrix = moments.correlation if recipe.scale else moments.covariance
    values, vectors = descending_eigen(matrix)
    # Kish's n, a pair's n and the n of a printed matrix put no bound on the rank.
    most = min(p, round(moments.n) - 1) if revisit and not recipe.weighting.weights else p
    floor = 4 * p * EPSILON * values[0]
    if revisit and values[most - 1] < REFINE_BELOW * values[0]:
        values, turn = graded_eigen(revisit(moments.mean, vectors / scale[:, None]))
        vectors = vectors @ turn
        floor = noise((vectors**2).T @ ((moments.mean**2 + sd**2) / scale**2), p, values[0])
    values = np.where((values > floor) & (np.arange(p) < most), values, 0.0)
    # Each direction has its own floor, so one that is noise may lie above one that is not.
    order = np.argsort(-values, kind="stable")[: most + 1]
    return Spectrum(moments.n, moments.mean, sd, scale, values[order], vectors[:, order], None,
                    found.summary, found.cautions)  # fmt: skip


def _small_side(sample: Sample, recipe: Recipe) -> Spectrum:
    """With more columns than rows, the rows' cross-products have the same eigenvalues."""
    if not (total := sample.total).all():
        sample, total = sample.repeated(sample.repeats * (total > 0)), total[total > 0]
    x, weight, (count, p) = sample.x, total.sum(), sample.x.shape
    n = float(weight**2 / (total @ sample.weights)) if count else 0
    require_rows(n, 2)
    divisor = weight * (n - 1) / n
    centred = x - x[0]
    offset = total @ centred / weight
    centred -= offset
    if (total != 1).any():
        centred *= np.sqrt(total)[:, None]
    mean, sd = x[0] + offset, np.sqrt(np.einsum("ij,ij->j", centred, centred) / divisor)
    require_finite_spread(sd, recipe.names)
    constant = sd <= 4 * EPSILON * np.abs(mean)
    if recipe.scale or constant.all():
        require_varying(constant, recipe.names)
    sd[constant] = 0
    scale = sd if recipe.scale else np.ones(p)
    if recipe.scale:
        centred *= 1 / sd
    values, vectors = descending_eigen(centred @ centred.T / divisor)
    floor = np.zeros(1)
    if values[count - 2] < REFINE_BELOW * values[0]:
        turned = vectors.T @ centred
        values, turn = graded_eigen(turned @ turned.T / divisor)
        vectors = vectors @ turn
        floor = noise(np.sum((mean / scale) ** 2) / count, p, values[0])
    values = np.where((values > floor) & (np.arange(count) < count - 1), values, 0.0)
    summary = {"effective_n": n} if recipe.weighting else {}
    return Spectrum(n, mean, sd, scale, values, vectors, centred, summary)


def graded_eigen(matrix: Array) -> tuple[Array, Array]:
    """For a nearly diagonal matrix, keeping the relative accuracy of its small eigenvalues."""
    spread = np.sqrt(np.maximum(matrix.diagonal(), np.finfo(float).tiny))
    values, vectors = np.linalg.eigh(matrix / np.outer(spread, spread))
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * spread
    _, singular, turn = np.linalg.svd(root)
    return singular**2, turn.T


def descending_eigen(matrix: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]


def noise(stored_squares: Array, p: int, largest: float) -> Array:
    """The variance that the rounding of the stored values alone gives a direction."""
    return (8 * EPSILON) ** 2 * (stored_squares + p * largest)
