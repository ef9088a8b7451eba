"""Reads the predictors, response and weights from chunks, and whitens the predictors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from eigenspec.plugin import (
    Array,
    Chunk,
    InputError,
    Moments,
    Rows,
    WeightedOptions,
    Weighting,
    Whitener,
    counted,
    require_memory,
)
from eigenspec_methods.common.overflow import require_finite_spread
from eigenspec_methods.common.wording import sentences
from eigenspec_methods.sdr.options import SdrOptions

# Past this condition number, cross-products lose digits that a second pass wins back.
REFINE_ABOVE = 1e6


@dataclass(frozen=True)
class Variables:
    columns: Sequence[str]
    response: str
    # The response's values in order, if it is text.
    categories: Sequence[str]
    group: str | None
    weighting: Weighting

    @classmethod
    def of(cls, rows: Rows, options: SdrOptions) -> Variables:
        group = getattr(options, "group", None)
        require_separate(options.columns, response=options.response, group=group)
        if len(options.columns) < 2:
            raise InputError("at least two predictors are needed to reduce them.", "columns")
        categorical = rows.kinds[options.response] in ("text", "code")
        categories = list(rows.levels(options.response)) if categorical else []
        return cls(options.columns, options.response, categories, group, options.weighting)

    def y(self, chunk: Chunk) -> Array:
        if self.categories:
            return chunk.codes(self.response, self.categories).astype(float)
        return chunk.column(self.response)

    def strata(self, chunk: Chunk) -> dict[str, Array | slice]:
        """Where each level's rows are. Without a group there is one level, with no name."""
        return {**chunk.positions_by(self.group)} if self.group else {"": slice(None)}


def require_separate(columns: Sequence[str], **roles: str | None) -> None:
    for option, name in roles.items():
        if name in columns:
            raise InputError(
                f"{name!r} is both `{option}` and a predictor. Leave it out of `columns`.", option
            )


def counting(chunk: Chunk, weighting: Weighting) -> tuple[Chunk, Array | None]:
    """The rows of positive weight, and their weights."""
    weights = weighting.of(chunk)
    if weights is None or weights.all():
        return chunk, weights
    return chunk.take(weights > 0), weights[weights > 0]


def in_memory(
    rows: Rows, options: WeightedOptions, more: Sequence[str | None]
) -> tuple[Chunk, Array | None]:
    """The rows that count, each repeated by its frequency, and their sampling weights."""
    names = [*options.columns, *filter(None, [*more, options.weights, options.frequencies])]
    chunk, _ = counting(Chunk(rest=rows.frame(names)), options.weighting)
    if options.frequencies:
        repeats = options.weighting.repeats(chunk)
        mend = "Put a `filter` or `sample` step first."
        require_memory(repeats.sum() * len(names), "repeating each row by its frequency", mend)
        chunk = chunk.take(np.repeat(np.arange(chunk.size), repeats.astype(int)))
    return chunk, Weighting(options.weights).of(chunk)


def _lost_to_gaps(rows: Rows) -> str:
    """Columns may be constant or collinear only in the rows that others' gaps leave."""
    tally = rows.tallies[0]
    if tally.used == tally.seen:
        return ""
    left = f"Gaps left {tally.used:,} of {counted(tally.seen, 'row')}."
    return f"{left} Most often missing: {tally.worst(3)}."


@dataclass(frozen=True)
class Whitened:
    """z = matrixᵀ(x − mean) has the identity as its covariance over n."""

    columns: Sequence[str]
    moments: Moments
    matrix: Array

    @classmethod
    def of(
        cls,
        rows: Rows,
        variables: Variables,
        moments: Moments,
        centres: Callable[[Chunk], Array] | None = None,
    ) -> Whitened:
        """With a group, `moments` has the scatter within levels and `centres` each row's mean."""
        require_finite_spread(moments.scatter.diagonal(), variables.columns)
        try:
            first = Whitener.from_moments(moments, variables.columns)
        except InputError as error:
            raise InputError(sentences(str(error), _lost_to_gaps(rows)), error.option) from None
        matrix = first.matrix
        if first.condition < REFINE_ABOVE:
            return cls(variables.columns, moments, matrix)

        def again(chunk: Chunk) -> Moments:
            chunk, weights = counting(chunk, variables.weighting)
            x = chunk.matrix(variables.columns) - (centres(chunk) if centres else moments.mean)
            return Moments.of(x @ matrix, weights)

        nearly = rows.reduce(again, Moments.merge)
        correction = Whitener.from_moments(nearly, variables.columns).matrix
        return cls(variables.columns, moments, matrix @ correction)

    def centred(self, chunk: Chunk) -> Array:
        """Variables by rows."""
        return np.subtract(chunk.matrix(self.columns).T, self.moments.mean[:, None], order="C")

    def z(self, chunk: Chunk, basis: Array | None = None) -> Array:
        """Variables by rows, along the columns of `basis` if one is given."""
        return (self.matrix if basis is None else self.matrix @ basis).T @ self.centred(chunk)

    @property
    def axes(self) -> Array:
        """For each predictor, the unit vector of what the others do not explain of it."""
        return self.matrix / np.linalg.norm(self.matrix, axis=1, keepdims=True)
