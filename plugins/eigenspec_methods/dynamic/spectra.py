"""The leading eigenvalues and eigenvectors of many small symmetric matrices.

LAPACK takes one matrix at a time, and for a handful of variables most of that time is overhead.
Here each step runs on all the matrices at once: Householder's reduction, root-free
QR sweeps, and a twisted factorisation for each vector.
Each answer is checked against its matrix, and LAPACK redoes those that fall short.

Matrices run along the last axis throughout.
"""

from __future__ import annotations

from functools import partial
from threading import Lock

import numpy as np

from eigenspec.plugin import Array

# With more variables or fewer matrices than these, LAPACK is quicker.
MOST_VARIABLES, FEWEST_MATRICES = 10, 512
# Sweeps stop once no more than this share of the matrices need another.
STRAGGLERS, MOST_SWEEPS = 1 / 64, 8
NEGLIGIBLE = np.finfo(float).eps
LARGEST_RESIDUAL = 8 * np.finfo(float).eps
# Vectors are found one by one, so those of closer eigenvalues might not be at right angles.
SMALLEST_GAP = 1e-3

# These NumPy calls are so short that two threads would mostly hand each other Python's lock.
_ONE_THREAD = Lock()
_dot, _times = partial(np.einsum, "in,in->n"), partial(np.einsum, "ijn,jn->in")


def leading(matrices: Array, count: int) -> tuple[Array, Array]:
    """From (p, p, n) with traces of 1: all the eigenvalues as (p, n), largest first, and the
    first `count` unit vectors as (count, p, n).
    """
    if len(matrices) > MOST_VARIABLES or matrices.shape[2] < FEWEST_MATRICES:
        return _one_by_one(matrices, count)
    # A zero pivot leaves NaN, which fails the check.
    with _ONE_THREAD, np.errstate(all="ignore"):
        values, vectors, sound = _all_at_once(matrices, count)
    doubtful = np.flatnonzero(~sound)
    values[:, doubtful], vectors[..., doubtful] = _one_by_one(matrices[..., doubtful], count)
    return values, vectors


def _one_by_one(matrices: Array, count: int) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrices.transpose(2, 0, 1))
    return values.T[::-1], vectors.T[: -count - 1 : -1]


def _all_at_once(matrices: Array, count: int) -> tuple[Array, Array, Array]:
    """Also marks the answers that can be trusted."""
    diagonal, beside, mirrors = _tridiagonal(matrices)
    values, sound = _eigenvalues(diagonal, beside)
    sound &= (values[:-1] - values[1:])[:count].min(axis=0) >= SMALLEST_GAP
    vectors = np.empty((count, *values.shape))
    for value, unit in zip(values, vectors, strict=False):
        vector = _null_vector(diagonal - value, beside)
        for mirror in reversed(mirrors):
            lower = vector[-len(mirror) :]
            lower -= mirror * _dot(mirror, lower)
        np.divide(vector, np.sqrt(_dot(vector, vector)), out=unit)
        residual = _times(matrices, unit) - value * unit
        sound &= _dot(residual, residual) <= LARGEST_RESIDUAL**2
    return values, vectors, sound


def _tridiagonal(matrices: Array) -> tuple[Array, Array, list[Array]]:
    """The diagonal, the entries beside it, and each reflection I − uuᵀ as its u."""
    diagonal, beside, mirrors, rest = [], [], [], matrices
    while len(rest) > 2:
        diagonal.append(rest[0, 0].copy())
        column, rest = rest[0, 1:], rest[1:, 1:]
        length = np.copysign(np.sqrt(_dot(column, column)), column[0])
        mirror = column.copy()
        mirror[0] += length
        mirror /= np.sqrt(length * mirror[0])
        image = _times(rest, mirror)
        image -= mirror * (_dot(mirror, image) / 2)
        update = mirror[:, None] * image
        rest = rest - update
        rest -= update.transpose(1, 0, 2)
        beside.append(-length)
        mirrors.append(mirror)
    return np.array([*diagonal, rest[0, 0], rest[1, 1]]), np.array([*beside, rest[0, 1]]), mirrors


def _eigenvalues(diagonal: Array, beside: Array) -> tuple[Array, Array]:
    """Largest first, with a mark for the matrices that converged."""
    values, squares = list(diagonal), list(beside**2)
    settled = np.ones(diagonal.shape[1], bool)
    for last in range(len(squares), 0, -1):
        for _ in range(MOST_SWEEPS):
            _sweep(values, squares, last)
            split = squares[last - 1] <= NEGLIGIBLE**2
            if np.count_nonzero(settled > split) <= STRAGGLERS * len(split):
                break
        settled &= split
    # An insertion sort: `np.sort` too would take the matrices one at a time.
    for end in range(1, len(values)):
        for at in range(end, 0, -1):
            pair = values[at - 1 : at + 1]
            values[at - 1 : at + 1] = np.maximum(*pair), np.minimum(*pair)
    return np.array(values), settled


def _sweep(values: list[Array], squares: list[Array], last: int) -> None:
    """One QR step on the rows up to `last`, with Wilkinson's shift and no roots but its own.

    `squares`, `cosine` and `sine` hold the squares of the usual quantities.
    """
    half, corner = (values[last - 1] - values[last]) / 2, squares[last - 1]
    shift = values[last] - corner / (half + np.copysign(np.sqrt(half * half + corner), half))
    gamma = values[0] - shift
    pivot, sine = gamma * gamma, None
    for at in range(last):
        radius = pivot + squares[at]
        if at:
            squares[at - 1] = sine * radius
        cosine, sine = pivot / radius, squares[at] / radius
        before, gamma = gamma, cosine * (values[at + 1] - shift) - sine * gamma
        values[at] = before + (values[at + 1] - gamma)
        pivot = gamma * gamma / cosine
    squares[last - 1], values[last] = sine * pivot, shift + gamma


def _null_vector(shifted: Array, beside: Array) -> Array:
    """Of any length, for a tridiagonal matrix less one of its eigenvalues.

    Elimination from the top and from the bottom meets at the row where it leaves the least over.
    """
    downward, left_over = _eliminated(shifted, beside)
    upward, pivots = _eliminated(shifted[::-1], beside[::-1])
    left_over += pivots[::-1] - shifted
    np.abs(left_over, out=left_over)
    # Ties are common, since what is left over is rounding.
    left_over += NEGLIGIBLE**1.5 * np.arange(len(shifted))[:, None]
    meeting = left_over == left_over.min(axis=0)
    above, below = meeting.astype(float), meeting[::-1].astype(float)
    for vector, ratios in ((above, downward), (below, upward)):
        for at in reversed(range(len(ratios))):
            vector[at] -= ratios[at] * vector[at + 1]
    above += below[::-1]
    above -= meeting
    return above


def _eliminated(diagonal: Array, beside: Array) -> tuple[list[Array], Array]:
    """The multipliers and pivots of LDLᵀ."""
    ratios, pivots = [], diagonal.copy()
    for at, entry in enumerate(beside):
        ratios.append(entry / pivots[at])
        pivots[at + 1] -= entry * ratios[at]
    return ratios, pivots
