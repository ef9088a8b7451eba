"""The directions of predictive and adaptive PCA, for a batch of training sets at once.

Everything is in the basis of the covariates' principal components. There CCᵀ is diagonal, so a
PLS step is an elementwise product. The first axis of every array is the batch.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from eigenspec.plugin import Array
from eigenspec_methods.predictive.problem import Settings

# A Krylov vector that loses all but this share of its length lay in the span already.
EXHAUSTED = 1e-10
# The plain iteration can swing between directions for ever. After this many rounds, each swing
# halves the stride, which leads to a fixed point of the same update.
PLAIN_ROUNDS = 200
SHORTEST_STRIDE = 1 / 256


@dataclass(frozen=True)
class Problem:
    """One training set, in a basis that starts with any held splines."""

    pollutants: Array
    # The diagonal of CCᵀ.
    strengths: Array
    # How many leading coordinates are the B of predictive PCA.
    first: int
    penalty: float


@dataclass(frozen=True)
class Solution:
    # Batch by pollutants by components.
    directions: Array
    # s·u of each component, in the basis.
    predictable: Array
    # Batch by components.
    rounds: Array
    converged: Array


def _unit(vectors: Array) -> Array:
    length = np.sqrt(np.vecdot(vectors, vectors))
    return vectors / np.maximum(length, np.finfo(float).tiny)[..., None]


def pls_scores(strengths: Array, response: Array, count: int) -> Array:
    """Orthonormal PLS scores, as rows: the Krylov space of CCᵀ. Rows past its end are zero."""
    scores = np.zeros((len(response), count, response.shape[1]))
    vector = response
    for step in range(count):
        vector = strengths * vector
        before = np.vecdot(vector, vector)
        # One pass of Gram-Schmidt does not keep Krylov vectors orthogonal.
        for _ in range(2 if step else 0):
            vector -= np.vecmat(np.matvec(scores[:, :step], vector), scores[:, :step])
        after = np.vecdot(vector, vector)
        vector /= np.sqrt(np.where(after > EXHAUSTED**2 * before, after, np.inf))[:, None]
        scores[:, step] = vector
    return scores


def _leading(projected: Array, *_: Array) -> Array:
    """The leading right singular vector."""
    if projected.shape[1] >= projected.shape[2]:
        return np.linalg.eigh(projected.mT @ projected)[1][..., -1]
    return _unit(np.vecmat(np.linalg.eigh(projected @ projected.mT)[1][..., -1], projected))


def _thresholded(projected: Array, direction: Array, penalty: Array) -> Array:
    """One alternating step with a lasso penalty, given as a share of the largest entry."""
    dense: Array = np.vecmat(np.matvec(projected, direction), projected)
    size = np.abs(dense)
    cut = penalty[:, None] * size.max(axis=1, keepdims=True)
    return _unit(np.sign(dense) * np.maximum(size - cut, 0))


@dataclass(frozen=True)
class Solver:
    settings: Settings

    def solve(self, problems: Sequence[Problem]) -> Solution:
        """Problems of different sizes are padded with zeros, which change nothing."""
        size = max(1, *(len(problem.strengths) for problem in problems))
        residual = np.zeros((len(problems), size, len(self.settings.names)))
        diagonal = np.zeros((len(problems), size))
        for at, problem in enumerate(problems):
            residual[at, : len(problem.strengths)] = problem.pollutants
            diagonal[at, : len(problem.strengths)] = problem.strengths
        first = np.array([problem.first for problem in problems])
        in_first = (np.arange(first.max(initial=1)) < first[:, None])[:, :, None]
        penalty = np.array([problem.penalty for problem in problems])
        found = []
        for _ in range(self.settings.components):
            start = _leading(residual[:, : in_first.shape[1]] * in_first)
            direction, rounds, converged = self._refine(residual, diagonal, start, penalty)
            part = self._predictable(residual, diagonal, direction)
            residual -= part[:, :, None] * direction[:, None, :]
            found.append((direction, part, rounds, converged))
        return Solution(*(np.stack(parts, axis=-1) for parts in zip(*found, strict=True)))

    def _refine(
        self, residual: Array, diagonal: Array, direction: Array, penalty: Array
    ) -> tuple[Array, Array, Array]:
        """The adaptive iteration, then the sparse one, where they are asked for."""
        rounds, converged = np.zeros(len(penalty), int), np.ones(len(penalty), bool)
        for update, chosen in ((_leading, penalty >= 0), (_thresholded, penalty > 0)):
            if chosen.any() and (self.settings.adaptive or update is _thresholded):
                given = (array[chosen] for array in (residual, diagonal, direction, penalty))
                direction[chosen], taken, converged[chosen] = self._settle(update, *given)
                rounds[chosen] += taken
        return direction, rounds, converged

    def _settle(
        self,
        update: Callable[[Array, Array, Array], Array],
        residual: Array,
        diagonal: Array,
        direction: Array,
        penalty: Array,
    ) -> tuple[Array, Array, Array]:
        """Repeats `update`. A training set leaves the batch as soon as its direction settles."""
        final, rounds = direction.copy(), np.zeros(len(direction), int)
        active, last = np.arange(len(direction)), np.zeros_like(direction)
        stride = np.ones((len(direction), 1))
        for count in range(1, self.settings.max_iterations + 1):
            new = update(self._projected(residual, diagonal, direction), direction, penalty)
            new = np.where(np.vecdot(new, direction)[:, None] < 0, -new, new)
            step = new - direction
            moving = np.abs(step).max(axis=1) >= self.settings.tolerance
            final[active], rounds[active] = new, count
            if count > PLAIN_ROUNDS:
                swung = np.vecdot(step, last) < -0.5 * np.vecdot(last, last)
                stride[swung] = np.maximum(stride[swung] / 2, SHORTEST_STRIDE)
                new = _unit(direction + stride * step)
            direction, last = new, step
            if not moving.all():
                held = (active, stride, last, residual, diagonal, direction, penalty)
                active, stride, last, residual, diagonal, direction, penalty = (
                    array[moving] for array in held
                )
                if not len(active):
                    break
        return final, rounds, ~np.isin(np.arange(len(final)), active)

    def _projected(self, residual: Array, diagonal: Array, direction: Array) -> Array:
        """The residual's coordinates in an orthonormal basis of B."""
        if not self.settings.adaptive:
            return residual
        held, k = self.settings.held, self.settings.k
        chosen = pls_scores(diagonal, np.matvec(residual, direction), k) @ residual
        return np.hstack([residual[:, :held], chosen]) if held else chosen

    def _predictable(self, residual: Array, diagonal: Array, direction: Array) -> Array:
        """The residual's score, projected onto B."""
        score, held = np.matvec(residual, direction), self.settings.held
        if self.settings.adaptive:
            scores = pls_scores(diagonal, score, self.settings.k)
            score[:, held:] = np.vecmat(np.matvec(scores, score), scores)[:, held:]
        return score
