"""Tests of multivariate normality and outlier counts, on samples stacked as (samples, n, p)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial.polynomial import polyval
lazy from scipy.special import betaincinv, chdtrc, log_ndtr, ndtr, ndtri, ndtri_exp

from eigenspec.plugin import Array

# The sizes for which Royston's approximations hold.
ROYSTON_ROWS = range(12, 2001)
# A correlation matrix with an eigenvalue below this cannot be inverted reliably.
SINGULAR = 1e-10
BLOCK_CELLS = 1 << 17


@dataclass(frozen=True)
class Outcome:
    statistic: Array
    p_value: Array
    df: Array | float = np.nan


def whitened(x: Array) -> tuple[Array, Array, Array]:
    """Rows with the identity as covariance over n, the correlations, and which samples had them."""
    centred = x - x[:, :1]
    centred -= (np.ones(x.shape[1]) @ centred / x.shape[1])[:, None]
    covariance = centred.transpose(0, 2, 1) @ centred / x.shape[1]
    spread = np.sqrt(covariance.diagonal(axis1=1, axis2=2))
    varying = spread > 4 * np.finfo(float).eps * np.abs(x[:, 0])
    spread = np.where(varying, spread, 1)
    correlation = covariance / spread[:, :, None] / spread[:, None]
    values, vectors = np.linalg.eigh(correlation)
    usable = varying.all(axis=1) & (values[:, 0] >= SINGULAR)
    whitener = vectors / np.sqrt(np.where(usable[:, None], values, 1))[:, None] / spread[:, :, None]
    return centred @ whitener, correlation, usable


def distances(z: Array) -> Array:
    """Squared Mahalanobis distances, with the covariance over n."""
    return np.einsum("snp,snp->sn", z, z)


def henze_zirkler(z: Array) -> Outcome:
    samples, n, p = z.shape
    b2 = ((2 * p + 1) * n / 4) ** (2 / (p + 4)) / 2
    squares, ones = distances(z)[..., None], np.ones((samples, n, 1))
    # One product gives −β²/2 times every squared distance between rows.
    left = b2 * np.concatenate([z, -squares / 2, ones], axis=2)
    right = np.concatenate([z, ones, -squares / 2], axis=2).transpose(0, 2, 1).copy()
    pairs, step = np.zeros(samples), max(1, BLOCK_CELLS // n)
    for first in range(0, n, step):
        kernel = left[:, first : first + step] @ right[:, :, first:]
        np.exp(kernel, out=kernel)
        pairs += kernel[:, :, :step].sum(axis=(1, 2)) + 2 * kernel[:, :, step:].sum(axis=(1, 2))
    singles = np.exp(-b2 / (2 + 2 * b2) * squares[..., 0]).sum(axis=1)
    a, w, q = 1 + 2 * b2, (1 + b2) * (1 + 3 * b2), p * (p + 2)
    statistic = pairs / n - 2 * (1 + b2) ** (-p / 2) * singles + n * a ** (-p / 2)
    mean = 1 - a ** (-p / 2) * (1 + p * b2 / a + q * b2**2 / (2 * a**2))
    variance = (
        2 * (1 + 4 * b2) ** (-p / 2)
        + 2 * a**-p * (1 + 2 * p * b2**2 / a**2 + 3 * q * b2**4 / (4 * a**4))
        - 4 * w ** (-p / 2) * (1 + 3 * p * b2**2 / (2 * w) + q * b2**4 / (2 * w**2))
    )
    spread = np.log1p(variance / mean**2)
    # Beyond some sixty variables the statistic's spread under normality is lost in rounding.
    if not spread > 1e-24:
        return Outcome(statistic, np.full(samples, np.nan))
    return Outcome(statistic, ndtr((np.log(mean / statistic) - spread / 2) / np.sqrt(spread)))


def mardia_moments(z: Array) -> tuple[Array, Array]:
    """Skewness b₁ as the summed squares of all third moments, and kurtosis b₂."""
    _, n, p = z.shape
    skewness, step = np.zeros(len(z)), max(1, BLOCK_CELLS // p)
    for variable in range(p):
        blocks = (z[:, first : first + step] for first in range(0, n, step))
        third = sum((b * b[:, :, variable, None]).transpose(0, 2, 1) @ b for b in blocks) / n
        skewness += np.einsum("sij,sij->s", third, third)
    return skewness, (distances(z) ** 2).mean(axis=1)


def mardia(skewness: Array, kurtosis: Array, n: Array | float, p: int) -> tuple[Outcome, Outcome]:
    """Both tests, scaled by the moments that b₁ and b₂ have in a normal sample of this size."""
    df, q, n = p * (p + 1) * (p + 2) / 6, p * (p + 2), np.asarray(n, float)
    chisq = skewness * (p + 1) * (n + 1) * (n + 3) / (6 * ((n + 1) * (p + 1) - 6))
    variance = 8 * q * (n - 3) * (n - p - 1) * (n - p + 1) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    z = (kurtosis - q * (n - 1) / (n + 1)) / np.sqrt(variance)
    return Outcome(chisq, chdtrc(df, chisq), df), Outcome(z, 2 * ndtr(-np.abs(z)))


@cache
def _shapiro_weights(n: int) -> Array:
    """Royston's (1992) approximation to the weights of the order statistics."""
    m = ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    corrections = [
        polyval(n**-0.5, [0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633]),
        polyval(n**-0.5, [0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056]),
    ]
    tail = m[-2:] / np.linalg.norm(m) + corrections
    inner = m[2:-2] * np.sqrt(1 - 2 * tail @ tail) / np.linalg.norm(m[2:-2])
    return np.concatenate([-tail[::-1], inner, tail])


def royston(ordered: Array, correlation: Array) -> Outcome:
    """Combines each variable's Shapiro-Wilk test. `ordered` is (samples, p, n), sorted along n."""
    samples, p, n = ordered.shape
    if n not in ROYSTON_ROWS:
        return Outcome(np.full(samples, np.nan), np.full(samples, np.nan))
    centred, size = ordered - ordered.mean(axis=2, keepdims=True), np.log(n)
    w = (centred @ _shapiro_weights(n)) ** 2 / np.einsum("spn,spn->sp", centred, centred)
    mean = polyval(size, [-1.5861, -0.31082, -0.083751, 0.0038915])
    z = (np.log1p(-w) - mean) / np.exp(polyval(size, [-0.4803, -0.082676, 0.0030302]))
    alone = ndtri_exp(log_ndtr(-z) - np.log(2)) ** 2
    # Negating a variable leaves its W as it was, so only a correlation's size can matter.
    r = np.abs(correlation[:, *np.triu_indices(p, 1)]).clip(0, 1)
    shared = r**5 * (
        1 - 0.715 * (1 - r) ** 0.715 / polyval(size, [0.21364, 0, 0.015124, -0.0018034])
    )
    df = p / (1 + 2 * shared.sum(axis=1).clip(0) / p)
    statistic = df * alone.mean(axis=1)
    return Outcome(statistic, chdtrc(df, statistic), df)


def distance_quantiles(shares: Array | float, n: int, p: int) -> Array:
    """The exact quantiles of `distances` in a normal sample."""
    return (n - 1) * betaincinv(p / 2, (n - p - 1) / 2, shares)


def beyond_fences(ordered: Array) -> Array:
    """How many of each variable's sorted values lie 1.5 interquartile ranges outside the box."""
    below, part = np.divmod(np.array([1, 3]) * (ordered.shape[-1] - 1), 4)
    quartiles = ordered[..., below] + part / 4 * (ordered[..., below + 1] - ordered[..., below])
    # Rounded readings often fall right on a fence, where rounding must not decide.
    reach = 1.5 * np.diff(quartiles) * (1 + 1e-9)
    outside = (ordered < quartiles[..., :1] - reach) | (ordered > quartiles[..., 1:] + reach)
    return outside.sum(axis=-1)


def sorted_columns(x: Array) -> Array:
    ordered = x.transpose(0, 2, 1).copy()
    ordered.sort()
    return ordered
