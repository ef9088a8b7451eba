"""From rows to the matrix that is analysed: weights, ranks and gaps are all dealt with here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from eigenspec.plugin import (
    Array,
    Chunk,
    InputError,
    Moments,
    Rows,
    Weighting,
    counted,
    listed,
    require_memory,
    require_rows,
    require_varying,
)
from eigenspec_methods.common.overflow import require_finite_spread
from eigenspec_methods.pca.options import CorrelationOptions
from eigenspec_methods.pca.pairwise import Pairs, Sample, rank_correlation

FEWEST_SHARED_ROWS = 3
NEGATIVE_EIGENVALUE = -1e-10


@dataclass(frozen=True)
class Recipe:
    """Which matrix to make of which columns."""

    names: Sequence[str]
    weighting: Weighting
    spearman: bool
    pairwise: bool
    scale: bool
    # None where the method could not use a smoothed matrix, which is singular.
    smooth: bool | None

    @classmethod
    def of(cls, options: CorrelationOptions) -> Recipe:
        return cls(
            options.columns,
            options.weighting,
            options.correlation == "spearman",
            options.incomplete == "pairwise",
            getattr(options, "scale", True),
            getattr(options, "smooth", None),
        )

    @property
    def direct(self) -> bool:
        """Whether the matrix is the cross-products of the rows themselves."""
        return not (self.spearman or self.pairwise)

    @property
    def weight_columns(self) -> list[str]:
        return list(filter(None, [self.weighting.weights, self.weighting.frequencies]))

    def fitted(self, rows: Rows) -> Rows:
        """A gap in a supplementary or group column costs the fit no row."""
        return rows.requiring(self.weight_columns) if self.pairwise else self.complete(rows)

    def complete(self, rows: Rows) -> Rows:
        return rows.requiring(dict.fromkeys([*self.names, *self.weight_columns]))

    def sample(self, rows: Rows) -> Sample:
        """All the fitted rows, in memory."""
        held = self.fitted(rows).array([*self.names, *self.weight_columns])
        return self.sample_of(Chunk(held, [*self.names, *self.weight_columns]))

    def sample_of(self, chunk: Chunk) -> Sample:
        if self.pairwise:
            # This refuses infinite values, which the engine looks for only in required columns.
            chunk.packed(self.names).gaps(self.names)
        weights = Weighting(self.weighting.weights).of(chunk)
        return Sample(
            chunk.matrix(self.names),
            np.ones(chunk.size) if weights is None else weights,
            self.weighting.repeats(chunk),
        )

    def size(self, n: float) -> str:
        """`300 rows`, for a finding."""
        noun = "effective row" if self.weighting.weights else "row"
        return "at least " * self.pairwise + counted(n, noun)

    def described(self, n: float) -> str:
        """Completes "computed from ..." in a methods paragraph."""
        kind = "Spearman correlation" if self.spearman else "Pearson correlation"
        weights, frequencies = self.weighting.weights, self.weighting.frequencies
        return "".join([
            f"the {kind if self.scale else 'covariance'} matrix of ",
            f"{counted(len(self.names), 'variable')} in {self.size(n)}",
            f", weighted by {weights} (the effective number is Kish's)" * bool(weights),
            f", each row counted as often as {frequencies} says" * bool(frequencies),
            ", with pairwise deletion (the sample size is that of the pair with fewest rows)"
            * self.pairwise,
        ])  # fmt: skip


@dataclass(frozen=True)
class Association:
    """The columns' own means and variances, with the chosen correlations between them."""

    moments: Moments
    summary: dict[str, float] = field(default_factory=dict)
    cautions: Sequence[str] = ()


def check_source(rows: Rows, recipe: Recipe) -> None:
    if recipe.spearman and not recipe.scale:
        raise InputError("ranks have no units to keep. Remove `scale: false`.", "scale")
    if not rows.matrix_form:
        return
    if rows.matrix_form == "correlation" and not recipe.scale:
        raise InputError("a correlation matrix is already scaled. Remove `scale: false`.", "scale")
    given = {"weights": recipe.weighting.weights, "frequencies": recipe.weighting.frequencies,
             "correlation": recipe.spearman, "incomplete": recipe.pairwise}  # fmt: skip
    if option := next((name for name, value in given.items() if value), None):
        raise InputError(
            f"`{option}` acts on rows, but `data` is a {rows.matrix_form} matrix. Remove it.",
            option,
        )


def associate(rows: Rows, recipe: Recipe) -> Association:
    check_source(rows, recipe)
    if recipe.direct:
        return _checked(recipe.fitted(rows).moments(recipe.names, recipe.weighting), recipe)
    require_memory(12 * len(recipe.names) ** 2, "the matrix of all pairs", "Use fewer columns.")
    if recipe.spearman:
        return associate_sample(recipe.sample(rows), recipe)
    key = ("pairs", recipe.names, recipe.weighting)
    pairs = recipe.fitted(rows).reduce(partial(_pairs, recipe), Pairs.merge, key=key)
    return _from_pairs(pairs, None, recipe)


def associate_sample(sample: Sample, recipe: Recipe) -> Association:
    if recipe.pairwise:
        return _from_pairs(Pairs.of(sample), sample, recipe)
    found = _checked(sample.moments(), recipe)
    if not recipe.spearman:
        return found
    return replace(found, moments=_recorrelated(found.moments, rank_correlation(sample)))


def _checked(moments: Moments, recipe: Recipe) -> Association:
    require_rows(moments.n, 2)
    require_finite_spread(moments.scatter.diagonal(), recipe.names)
    if recipe.scale or moments.constant.all():
        require_varying(moments.constant, recipe.names)
    return Association(moments, {"effective_n": moments.n} if recipe.weighting else {})


def _pairs(recipe: Recipe, chunk: Chunk) -> Pairs:
    return Pairs.of(recipe.sample_of(chunk))


def _recorrelated(moments: Moments, correlation: Array) -> Moments:
    spread = np.sqrt(moments.scatter.diagonal())
    return replace(moments, scatter=correlation * np.outer(spread, spread))


def _from_pairs(pairs: Pairs, sample: Sample | None, recipe: Recipe) -> Association:
    require_finite_spread(pairs.squares.diagonal(), recipe.names)
    _require_overlap(pairs, recipe.names)
    n = float(pairs.n.min())
    moments = Moments(n, n, pairs.mean.diagonal(), pairs.covariance * (n - 1))
    if recipe.spearman and sample:
        moments = _recorrelated(moments, rank_correlation(sample))
    elif recipe.scale:
        moments = _recorrelated(moments, pairs.correlation)
    summary = {"rows_used": pairs.used, "complete_rows": pairs.complete, "effective_n": n}
    values, vectors = np.linalg.eigh(moments.correlation)
    if values[0] >= NEGATIVE_EIGENVALUE:
        return Association(moments, summary)
    problem = f"a matrix that no complete data could have (smallest eigenvalue {values[0]:.3g})"
    if not recipe.smooth:
        worst = [repr(recipe.names[at]) for at in np.argsort(-np.abs(vectors[:, 0]))[:3]]
        raise InputError(
            f"pairwise deletion gives {problem}, mostly through {listed(worst)}. Leave one of them "
            "out, or use `incomplete: drop`"
            + (", or add `smooth: true`." if recipe.smooth is not None else "."),
            "incomplete",
        )
    root = vectors * np.sqrt(np.maximum(values, 0))
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    moved = float(np.abs(root @ root.T - moments.correlation).max())
    caution = (
        f"Pairwise deletion gave {problem}. It was smoothed, which moved a correlation by up to "
        f"{moved:.3g}."
    )
    summary["smoothed_by"] = moved
    return Association(_recorrelated(moments, root @ root.T), summary, [caution])


def _require_overlap(pairs: Pairs, names: Sequence[str]) -> None:
    scarce = pairs.n < FEWEST_SHARED_ROWS - 1e-9
    if (lacking := scarce.diagonal()).any():
        name = names[int(lacking.argmax())]
        raise InputError(f"{name!r} has fewer than 3 values. Leave it out.", "columns")
    require_varying(~pairs.varies.diagonal(), names)
    for faulty, problem in (
        (scarce, "{!r} and {!r} share fewer than 3 rows"),
        (~pairs.varies, "{!r} is constant in the rows that it shares with {!r}"),
    ):
        if faulty.any():
            pair = (names[at] for at in np.argwhere(faulty)[0].tolist())
            raise InputError(
                f"{problem.format(*pair)}, so they have no correlation. Leave one of them out.",
                "columns",
            )
