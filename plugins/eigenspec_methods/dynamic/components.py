"""The components of each window, and how they are matched from one window to the next."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from eigenspec.plugin import TIE, Array, leading_variables, signs
from eigenspec_methods.common.runs import opens_run
from eigenspec_methods.dynamic import sliding, spectra
from eigenspec_methods.factor.rotation import varimax
from eigenspec_methods.timeseries.series import runs_of

# Signs are settled this many numbers at a time, so that the directions are never copied whole.
ALIGNED_CELLS = 1 << 16


class Components(NamedTuple):
    """Windows run along the first axis. Those with a constant column hold NaN."""

    center: Array
    scale: Array
    # Each kept component's share of the variance.
    shares: Array
    # How far each component's variance lies above the next one's, as a share of its own.
    gaps: Array
    # The unit vectors, in an array for each component.
    directions: Sequence[Array]
    # In how many windows the rotation did not converge.
    unsettled: int = 0


def decompose(batch: sliding.Batch, count: int, scale: bool, seed: int | None) -> Components:
    """With a `seed`, the kept loadings are rotated by varimax."""
    rows = batch.stop - batch.start
    means, matrices = sliding.moments(batch)
    spread = sliding.deviations(means, matrices, rows)
    constant = ~spread.all(axis=0)
    spread = np.where(scale & ~constant, spread, 1)
    factor = 1 / (spread * np.sqrt(rows - 1))
    matrices *= factor
    matrices *= factor[:, None]
    matrices[..., constant] = np.eye(len(means))[..., None]
    matrices /= matrices.trace()
    values, vectors = spectra.leading(matrices, count)
    values, directions = np.maximum(values[: count + 1], 0).T, vectors.mT
    gaps, shares, unsettled = _gaps(values, count), values[:, :count], 0
    if seed is not None:
        loadings = np.ascontiguousarray(vectors.T * np.sqrt(shares)[:, None])
        loadings, converged = varimax(loadings, True, seed)
        shares = (loadings**2).sum(axis=1)
        # Two variables always give equal shares, and rounding must not choose the order.
        order = np.lexsort((np.abs(loadings).argmax(axis=1), -shares.round(12)))
        shares = np.take_along_axis(shares, order, axis=1)
        loadings = np.take_along_axis(loadings, order[:, None], axis=2)
        loadings /= np.maximum(np.sqrt(shares), np.finfo(float).tiny)[:, None]
        directions = loadings.transpose(2, 0, 1)
        # The last factor's rival is still the first component that was left out.
        gaps[:, :-1], unsettled = _gaps(shares, count)[:, :-1], (~converged & ~constant).sum()
    directions = directions.copy()
    shares[constant] = directions[:, constant] = np.nan
    return Components(means.T.copy(), spread.T.copy(), shares, gaps, list(directions), unsettled)


def spread_out(parts: Iterable[Components], used: Array, shape: tuple[int, int, int]) -> Components:
    """The batches' windows at the positions `used`, and NaN between. `shape` is (windows, p, k)."""
    total, p, k = shape
    wholes = [np.empty((total, size)) for size in (p, p, k, k, *[p] * k)]
    unused, unsettled = np.delete(np.arange(total), used), 0
    for whole in wholes:
        whole[unused] = np.nan
    for part in parts:
        at, used = np.split(used, [len(part.shares)])
        unsettled += part.unsettled
        arrays = [part.center, part.scale, part.shares, part.gaps, *part.directions]
        for whole, values in zip(wholes, arrays, strict=True):
            _put(whole, at, values)
    center, scale, shares, gaps, *directions = wholes
    return Components(center, scale, shares, gaps, directions, unsettled)


def _put(whole: Array, at: Array, values: Array) -> None:
    # Moving each line as one item is several times faster than moving its numbers.
    line = f"V{whole.itemsize * whole.shape[1]}"
    whole.view(line).ravel()[at] = np.ascontiguousarray(values).view(line).ravel()


def _gaps(variances: Array, count: int) -> Array:
    gaps = np.full((len(variances), count), np.inf)
    upper, lower = variances[:, :-1], variances[:, 1:]
    # Rounding alone separates the eigenvalues of collinear columns.
    gaps[:, : lower.shape[1]] = (upper - lower) / np.maximum(upper, 1e-12 * variances[:, :1])
    return gaps


def align(
    found: Components, runs: Sequence[Array], names: Sequence[str], anchor: bool
) -> tuple[Array, Array]:
    """Signs the directions in place, along each run of windows.

    Returns each run's mean absolute coefficients, as (runs, p, k), and the congruence of each
    window's directions with those before them.
    """
    cosines = np.full(found.shares.shape, np.nan)
    sizes = np.zeros((len(runs), len(names), len(found.directions)))
    lengths, fitted = np.array([len(run) for run in runs]), np.concatenate(runs)
    owners = np.repeat(np.arange(len(runs), dtype=np.int8), lengths)
    opens = opens_run(owners)
    step = max(1, ALIGNED_CELLS // len(names))
    blocks = [slice(start, start + step) for start in range(0, len(fitted), step)]
    for component, directions in enumerate(found.directions):
        size, before = sizes[:, :, component], np.zeros(len(names))
        for block in blocks:
            magnitudes = np.abs(directions.take(fitted[block], axis=0))
            for run in runs_of(owners[block]):
                owner = owners[block][run.start]
                size[owner] += np.ones(run.stop - run.start) @ magnitudes[run] / lengths[owner]
        anchors = leading_variables(size.T, names)
        for block in blocks:
            vectors = directions.take(fitted[block], axis=0)
            cosine = np.einsum("ij,ij->i", vectors, np.vstack([before, vectors[:-1]]))
            cosine[opens[block]] = np.nan
            if anchor:
                flips = _anchored_signs(vectors, anchors[owners[block]], names)
            else:
                flips = _continuous_signs(vectors, cosine, names)
            # Broadcasting along such short rows is slower.
            vectors *= flips.repeat(len(names)).reshape(vectors.shape)
            _put(directions, fitted[block], vectors)
            cosines[fitted[block], component], before = np.abs(cosine), vectors[-1]
    return sizes, cosines


def _continuous_signs(vectors: Array, cosines: Array, names: Sequence[str]) -> Array:
    """±1 for each row, so that none points away from the one before.

    The first of a run, and any at a right angle to the one before, follow the usual sign rule.
    """
    fresh = ~(np.abs(cosines) > TIE)
    chain = np.cumprod(np.where(cosines < 0, -1.0, 1.0))
    return chain * np.append(1, chain[fresh] * signs(vectors[fresh].T, names))[np.cumsum(fresh)]


def _anchored_signs(vectors: Array, anchors: Array, names: Sequence[str]) -> Array:
    """±1 for each row, making its anchor positive. Where that is zero, the usual rule decides."""
    anchor = vectors.take(np.arange(0, vectors.size, len(names)) + anchors)
    result, silent = np.sign(anchor), np.abs(anchor) <= TIE
    if silent.any():
        result[silent] = signs(vectors[silent].T, names)
    return result


def gap_limits(rows: Array) -> Array:
    """The gap below which two eigenvalues' error bars, ±λ√(2/n), overlap (North et al., 1982)."""
    return 2 / (1 + np.sqrt(rows / 2))


def scores(z: Array, directions: Array, rotated: bool) -> Array:
    """Each row of z in the directions (rows, k, p) of its own window."""
    projected = np.einsum("ikp,ip->ik", directions, z)
    if not rotated:
        return projected
    # Rotated directions are not at right angles, so these are least-squares coefficients.
    overlap = np.nan_to_num(directions @ directions.transpose(0, 2, 1))
    return np.einsum("ikl,il->ik", np.linalg.pinv(overlap, hermitian=True), projected)
