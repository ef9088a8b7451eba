"""Penalised least squares from cross-products, with the penalties chosen by REML."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import fdtrc

from eigenspec.plugin import Array

STARTS, SCAN = 4, 20
MOST_STEPS = 200
# Longer steps can jump over an optimum.
LONGEST_STEP = 1.5
FLAT = 1e-7
# A step this short in log smoothing changes no result beyond rounding.
SETTLED = 1e-10
MOST_FINAL_STEPS = 40
# A rise in the criterion that is more than rounding.
WORSE = 1e-3
# This far in log smoothing past its penalty's range, a term is straight, or free, to rounding.
REACH = 20.0
# Cross-products cannot resolve a smaller share of the response's variance.
NOISE = 1e-13
# A fit that leaves less than this share is exact, as far as they can tell.
EXACT = 10 * NOISE


def diagonalise(gram: Array, penalty_root: Array) -> tuple[Array, Array]:
    """A basis in which a term is orthonormal and its penalty diagonal, and that diagonal.

    The last column is the straight line, whose penalty is exactly zero.
    """
    values, vectors = np.linalg.eigh(gram)
    whitener = vectors / np.sqrt(np.maximum(values, NOISE * values[-1]))
    _, singular, turn = np.linalg.svd(penalty_root @ whitener)
    return whitener @ turn.T, np.append(singular**2, 0)


@dataclass(frozen=True)
class Fit:
    coefficients: Array
    # Each term's multiple of its penalty.
    smoothing: Array
    # (XᵀX + S)⁻¹, which times `scale` is the coefficients' posterior covariance.
    inverse: Array
    # Each coefficient's effective degrees of freedom, and its share of its test's.
    edf: Array
    reference_df: Array
    residual_squares: float
    residual_df: float
    converged: bool

    @property
    def scale(self) -> float:
        return self.residual_squares / self.residual_df


@dataclass(frozen=True)
class Problem:
    """Centred cross-products, with the response scaled so that yᵀy = 1."""

    gram: Array
    xy: Array
    penalties: Sequence[Array]
    n: float

    def fit(self) -> Fit:
        sizes = [len(penalty) for penalty in self.penalties]
        term = np.repeat(np.arange(len(sizes)), sizes)
        diagonal = np.concatenate([np.empty(0), *self.penalties])
        curved = np.unique(term[diagonal > 0])
        parts = (term == curved[:, None]) * diagonal
        logs, converged = self._optimum(parts) if len(parts) else (np.empty(0), True)
        penalty = np.exp(logs) @ parts
        inverse, coefficients, deviance, _ = self._solve(penalty)
        influence = inverse @ self.gram
        edf = influence.diagonal()
        return Fit(
            coefficients,
            np.bincount(curved, np.exp(logs), len(sizes)),
            inverse,
            edf,
            2 * edf - (influence * influence.T).sum(axis=1),
            max(deviance - penalty @ coefficients**2, NOISE),
            self.n - 1 - edf.sum(),
            converged,
        )

    def _solve(self, penalty: Array) -> tuple[Array, Array, float, float]:
        """The inverse, the coefficients, the penalised deviance and log|XᵀX + S|."""
        # Penalties span many orders of magnitude, so the diagonal is scaled to one.
        size = np.sqrt(1 + penalty)
        sizes = np.outer(size, size)
        scaled = (self.gram + np.diag(penalty + NOISE)) / sizes
        inverse = np.linalg.inv(scaled) / sizes
        coefficients = inverse @ self.xy
        determinant = np.linalg.slogdet(scaled)[1] + 2 * np.log(size).sum()
        return inverse, coefficients, max(1 - coefficients @ self.xy, 0) + NOISE, determinant

    def _criterion(self, logs: Array, parts: Array) -> tuple[float, Array, Array]:
        """−2 times the restricted log-likelihood with the scale profiled out, and derivatives."""
        scaled, ranks = np.exp(logs)[:, None] * parts, (parts > 0).sum(axis=1)
        inverse, coefficients, deviance, determinant = self._solve(scaled.sum(axis=0))
        free = self.n - 1 - len(self.penalties)
        pulls = scaled * coefficients
        shares, traces = pulls @ coefficients / deviance, scaled @ inverse.diagonal()
        hessian = (
            np.diag(free * shares + traces)
            - free * (2 * pulls @ inverse @ pulls.T / deviance + np.outer(shares, shares))
            - scaled @ inverse**2 @ scaled.T
        )
        value = free * np.log(deviance) + determinant - ranks @ logs
        return value, free * shares + traces - ranks, hessian

    def _optimum(self, parts: Array) -> tuple[Array, bool]:
        """Newton's method from several starts, as REML can have more than one optimum."""
        sizes = np.log(np.where(parts > 0, parts, np.nan))
        rough, smooth = -np.nanmax(sizes, axis=1), -np.nanmin(sizes, axis=1)
        bounds = rough - REACH, smooth + REACH
        starts = np.linspace(rough, smooth + 4, STARTS)
        found = [self._newton(start, parts, bounds) for start in starts]
        value, logs, converged = min(found, key=lambda run: run[0])
        # Then each term alone over its whole range, in case it has a better optimum of its own.
        for term, one in enumerate(np.eye(len(parts), dtype=bool)):
            trials = np.where(one, np.linspace(rough[term], smooth[term] + 4, SCAN)[:, None], logs)
            values = [self._criterion(trial, parts)[0] for trial in trials]
            for at in np.flatnonzero(np.diff(np.sign(np.diff(values))) > 0) + 1:
                if (other := self._newton(trials[at], parts, bounds))[0] < value - 1e-6:
                    value, logs, converged = other
        return self._settle(logs, parts, bounds), converged

    def _settle(self, logs: Array, parts: Array, bounds: tuple[Array, Array]) -> Array:
        """Whole Newton steps to the gradient's zero, and to the bound for a straight term.

        Rounding hides the last gains in the criterion but not in its gradient, so a search that
        must lower the criterion stops at a point that rounding decides.
        """
        best, gradient, hessian = self._criterion(logs, parts)
        for _ in range(MOST_FINAL_STEPS):
            step = _newton_step(gradient, hessian, _inside(logs, gradient, bounds))
            trial = np.clip(logs + step, *bounds)
            value, gradient, hessian = self._criterion(trial, parts)
            if np.abs(trial - logs).max() < SETTLED or value > best + WORSE:
                break
            logs = trial
        return logs

    def _newton(
        self, logs: Array, parts: Array, bounds: tuple[Array, Array]
    ) -> tuple[float, Array, bool]:
        value, gradient, hessian = self._criterion(logs, parts)
        for _ in range(MOST_STEPS):
            inside = _inside(logs, gradient, bounds)
            if np.abs(gradient[inside]).max(initial=0) < FLAT:
                return value, logs, True
            step = _newton_step(gradient, hessian, inside)
            for halving in range(12):
                trial = np.clip(logs + step / 2**halving, *bounds)
                if (better := self._criterion(trial, parts))[0] < value:
                    break
            else:
                # No step helps: rounding in the criterion hides what is left to gain.
                return value, logs, bool(-gradient @ step < 1e-3 or value < self.n * np.log(1e-9))
            logs, (value, gradient, hessian) = trial, better
        return value, logs, False


def _inside(logs: Array, gradient: Array, bounds: tuple[Array, Array]) -> Array:
    """The terms that no bound stops from going downhill."""
    return np.where(gradient > 0, logs > bounds[0], logs < bounds[1])


def _newton_step(gradient: Array, hessian: Array, inside: Array) -> Array:
    step = np.zeros_like(gradient)
    bends, axes = np.linalg.eigh(hessian[np.ix_(inside, inside)])
    lengths = axes.T @ gradient[inside] / np.maximum(np.abs(bends), 1e-12)
    step[inside] = -axes @ np.clip(lengths, -LONGEST_STEP, LONGEST_STEP)
    return step


def term_test(
    coefficients: Array, covariance: Array, rank: float, residual_df: float
) -> tuple[float, float]:
    """Wood's (2013) Wald test that a term in an orthonormal basis is zero: F and its p-value.

    The covariance is inverted at a fractional rank. That leaves a sign open, so both are averaged.
    """
    variances, vectors = np.linalg.eigh(covariance)
    rank = min(max(rank, 1.0), len(variances))
    whole, part = int(rank), rank % 1
    z = (vectors.T @ coefficients)[::-1][: whole + 1]
    z = z / np.sqrt(np.maximum(variances[::-1][: whole + 1], NOISE * variances[-1]))
    statistic = z[:whole] @ z[:whole]
    if not part:
        return statistic / rank, float(fdtrc(whole, residual_df, statistic / whole))
    statistic += part * z[whole] ** 2
    cross = np.sqrt(2 * part * (1 - part)) * z[whole - 1] * z[whole]
    # Under the null it is χ²(whole − 1) plus two weighted χ²(1). Given the direction of z, that
    # is a multiple of χ²(whole + 1), so the tail is an F tail averaged over the sphere.
    nodes, weights = np.polynomial.legendre.leggauss(24)
    radius = (nodes + 1) / 2 if whole > 1 else np.zeros_like(nodes)
    weights = weights * radius ** max(whole - 2, 0)
    angle = (np.arange(200) + 0.5) * np.pi / 200
    pair = (1 + part + np.sqrt(1 - part**2) * np.cos(angle)) / 2
    multiple = radius**2 + np.outer(pair, 1 - radius**2)
    either = np.array([statistic - cross, statistic + cross])[:, None, None]
    tails = fdtrc(whole + 1, residual_df, either / multiple / (whole + 1))
    return statistic / rank, float(np.average(tails.mean(axis=(0, 1)), weights=weights))
