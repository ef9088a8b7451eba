"""Means and centred cross-products that can be merged without loss."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenspec.engine.chunk import Array, Chunk
from eigenspec.engine.products import cross_products
from eigenspec.errors import InputError

# Rows whose mean is near enough to the chunk's to subtract before multiplying.
PILOT_ROWS = 64


@dataclass(frozen=True)
class Moments:
    """`scatter` is the weighted sum of (x − mean)(x − mean)ᵀ.

    A constant column has exactly zero scatter. `weight` and `weight_squares` are the sums of the
    sampling weights and of their squares, each row counted as often as its frequency says.
    """

    weight: float
    weight_squares: float
    mean: Array
    scatter: Array

    @classmethod
    def of(cls, x: Array, weights: Array | None = None, squares: Array | None = None) -> Moments:
        """`squares` defaults to `weights` squared, which is right for sampling weights."""
        if weights is not None and not weights.all():
            kept = weights > 0
            x, weights = x[kept], weights[kept]
            squares = None if squares is None else squares[kept]
        if not len(x):
            return cls(0.0, 0.0, np.zeros(x.shape[1]), np.zeros((x.shape[1],) * 2))
        pilot = x[:PILOT_ROWS] - x[0]
        shift = x[0] + pilot.sum(axis=0) / len(pilot)
        shifted = x - shift
        if weights is None:
            weight = weight_squares = float(len(x))
            offset = np.ones(len(x)) @ shifted / weight
            scatter = cross_products(shifted) - weight * np.outer(offset, offset)
        else:
            weight = float(weights.sum())
            weight_squares = float(weights @ weights if squares is None else squares.sum())
            offset = weights @ shifted / weight
            shifted -= offset
            shifted *= np.sqrt(weights)[:, None]
            scatter = cross_products(shifted)
        return cls(weight, weight_squares, shift + offset, scatter)

    def merge(self, other: Moments) -> Moments:
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight = self.weight + other.weight
        step = other.mean - self.mean
        between = np.outer(step, step * (self.weight * other.weight / weight))
        return Moments(
            weight,
            self.weight_squares + other.weight_squares,
            self.mean + step * (other.weight / weight),
            self.scatter + other.scatter + between,
        )

    def subset(self, positions: Sequence[int] | Array) -> Moments:
        at = np.asarray(positions)
        return replace(self, mean=self.mean[at], scatter=self.scatter[np.ix_(at, at)])

    @property
    def n(self) -> float:
        """The sample size for tests: the rows, or with sampling weights Kish's effective n."""
        return self.weight * (self.weight / self.weight_squares) if self.weight else 0.0

    @property
    def divisor(self) -> float:
        """n − 1, or its weighted counterpart."""
        return self.weight - self.weight_squares / self.weight

    @property
    def covariance(self) -> Array:
        return self.scatter / self.divisor

    @property
    def sd(self) -> Array:
        return np.sqrt(self.scatter.diagonal() / self.divisor)

    @property
    def constant(self) -> Array:
        """Columns that do not vary beyond the rounding of their own values."""
        spread = np.sqrt(np.abs(self.scatter.diagonal()) / self.weight)
        return spread <= 4 * np.finfo(float).eps * np.abs(self.mean)

    @property
    def correlation(self) -> Array:
        norms = np.sqrt(self.scatter.diagonal())
        correlation = self.scatter / np.outer(norms, norms)
        np.fill_diagonal(correlation, 1.0)
        return correlation


@dataclass(frozen=True)
class Weighting:
    """The columns that hold sampling weights and frequencies, if any."""

    weights: str | None = None
    frequencies: str | None = None

    def __bool__(self) -> bool:
        return bool(self.weights or self.frequencies)

    def of(self, chunk: Chunk) -> Array | None:
        """Each row's sampling weight times its frequency, or None without either."""
        if not self:
            return None
        return _checked(chunk, self.weights, "weights") * self.repeats(chunk)

    def repeats(self, chunk: Chunk) -> Array:
        """Each row's frequency."""
        return _checked(chunk, self.frequencies, "frequencies")

    def moments(self, chunk: Chunk, x: Array) -> Moments:
        """The moments of `x`, whose rows are the chunk's."""
        if not self:
            return Moments.of(x)
        weights = _checked(chunk, self.weights, "weights")
        total = weights * self.repeats(chunk)
        return Moments.of(x, total, total * weights)


def _checked(chunk: Chunk, name: str | None, option: str) -> Array:
    if name is None:
        return np.ones(chunk.size)
    values = chunk.column(name)
    whole = option == "frequencies"
    bad = (values < 0) | (whole & (values != np.round(values)))
    if bad.any():
        rule = "whole numbers, zero or more; for sampling weights use `weights`"
        raise InputError(
            f"column {name!r} holds {values[bad][0]:g}, but {option} must be "
            f"{rule if whole else 'zero or more'}. Correct it, or filter such rows out.",
            option,
        )
    return values
