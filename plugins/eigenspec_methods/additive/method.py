"""The Gaussian additive model: options, passes, tables and wording."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from eigenspec.plugin import (
    Array,
    Chunk,
    Column,
    DataFile,
    FilePath,
    Fraction,
    InputError,
    Label,
    Method,
    Model,
    Moments,
    Result,
    Rows,
    RowTable,
    Table,
    WeightedOptions,
    counted,
    in_label_order,
    listed,
    require_invertible,
    require_memory,
)
from eigenspec_methods.additive import reml, splines
from eigenspec_methods.additive.curves import fitted
from eigenspec_methods.additive.figures import FIGURES
from eigenspec_methods.additive.outlines import outlines
from eigenspec_methods.additive.reference import REFERENCE
from eigenspec_methods.common.overflow import require_finite_spread
from eigenspec_methods.sdr.comparison import SIDE_BY_SIDE, response_of
from eigenspec_methods.sdr.observations import counting, require_separate
from eigenspec_methods.sdr.slicing import constant_response

# A block's basis then stays in a core's cache.
BLOCK_ROWS = 4096
# Its cube, and that of its inverse, leave room in a double for REML's search.
WIDEST_GAP = 1e95
TERM_COLUMNS = ("edf", "reference_df", "statistic", "p_value")


class AdditiveOptions(WeightedOptions):
    response: Column = Field(description="The column to explain.")
    knots: int = Field(10, ge=3, le=100, description="Knots in each term's cubic spline.")
    drop_above: Fraction | None = Field(
        None, description="Remove the term of largest p-value and refit, until none is above this."
    )
    regions: Label | None = Field(None, description="Give the mean residual of each of its levels.")
    map: FilePath | None = Field(
        None, description="A GeoJSON file of the regions, to shade by their mean residuals."
    )
    map_key: str | None = Field(
        None,
        description="The property of the file's features that holds the regions' names. Default: "
        "the one that matches the most.",
    )
    predict_at: DataFile | None = Field(None, description="A file of new rows to predict.")

    @model_validator(mode="after")
    def _map_has_regions(self) -> Self:
        if self.map and not self.regions:
            raise ValueError("`map` needs `regions`: the column that names each row's region")
        if self.map_key and not self.map:
            raise ValueError("`map_key` needs `map`: the GeoJSON file")
        return self


@dataclass(frozen=True)
class _Term:
    knots: Array
    # Its columns among the cross-products, and their change to a basis with this diagonal penalty.
    columns: Array
    basis: Array
    penalty: Array


def _knots(rows: Rows, options: AdditiveOptions) -> list[Array]:
    names, weighting = options.columns, options.weighting
    moments = rows.moments([*names, options.response], weighting)
    require_finite_spread(moments.scatter.diagonal(), [*names, options.response])
    require_invertible(moments.subset(range(len(names))), names)
    if moments.constant[-1]:
        raise constant_response(options.response)
    x = rows.array([*names, *filter(None, [options.weights, options.frequencies])])
    used = (x[:, len(names) :] > 0).all(axis=1) if weighting else slice(None)
    knots = [splines.place_knots(x[used, at], options.knots) for at in range(len(names))]
    for name, places in zip(names, knots, strict=True):
        _require_cubable(name, places)
    coefficients = 1 + sum(len(term) - 1 for term in knots)
    if moments.n <= coefficients:
        raise InputError(
            f"the model has {coefficients:,} coefficients but only "
            f"{counted(moments.n, 'complete row')}. Use fewer `knots` or fewer `columns`.",
            "knots",
        )
    require_memory(4 * coefficients**2, f"{coefficients:,} coefficients", "Use fewer `columns`.")
    return knots


def _require_cubable(name: str, knots: Array) -> None:
    """A penalty goes with the inverse cube of the knots' spacing. Two knots have no penalty."""
    gaps = np.diff(knots)
    if len(gaps) > 1 and not 1 / WIDEST_GAP < gaps.min() <= gaps.max() < WIDEST_GAP:
        raise InputError(
            f"the values of {name!r} are too {'large' if gaps.max() >= WIDEST_GAP else 'small'} "
            "for a spline. Correct them, or change their units with `derive`.",
            "columns",
        )


def _cross_products(
    options: AdditiveOptions, bases: Sequence[splines.Splines], chunk: Chunk
) -> Moments:
    def of(start: int) -> Moments:
        block = chunk.take(slice(start, start + BLOCK_ROWS))
        terms = [basis(block.column(n)) for basis, n in zip(bases, options.columns, strict=True)]
        design = np.vstack([*terms, block.column(options.response)])
        return options.weighting.moments(block, design.T)

    return reduce(Moments.merge, map(of, range(0, chunk.size, BLOCK_ROWS)))


def _solve(terms: Sequence[_Term], moments: Moments) -> tuple[reml.Fit, list[slice], Array]:
    """The fit of a response with unit sum of squares, each term's coefficients, and its test."""
    ends = np.cumsum([0, *(len(term.columns) for term in terms)])
    spans = [slice(a, b) for a, b in pairwise(ends)]
    change = np.zeros((len(moments.scatter), ends[-1]))
    for term, span in zip(terms, spans, strict=True):
        change[term.columns, span] = term.basis
    products = change.T @ moments.scatter
    xy = products[:, -1] / np.sqrt(moments.scatter[-1, -1])
    fit = reml.Problem(products @ change, xy, [term.penalty for term in terms], moments.n).fit()
    tests = np.zeros((len(terms), len(TERM_COLUMNS)))
    for line, span in zip(tests, spans, strict=True):
        rank, covariance = fit.reference_df[span].sum(), fit.inverse[span, span] * fit.scale
        test = reml.term_test(fit.coefficients[span], covariance, rank, fit.residual_df)
        line[:] = fit.edf[span].sum(), rank, *test
    return fit, spans, tests


def _curve(term: _Term, fit: reml.Fit, span: slice, moments: Moments) -> dict[str, Array]:
    """A term by its values at the knots, in the response's units."""
    at_knots = np.eye(len(term.knots))[:, :-1] - moments.mean[term.columns]
    at_knots = at_knots @ term.basis * np.sqrt(moments.scatter[-1, -1])
    variances, vectors = np.linalg.eigh(fit.inverse[span, span] * fit.scale)
    return {
        "knots": term.knots,
        "values": at_knots @ fit.coefficients[span],
        "error_root": at_knots @ vectors * np.sqrt(np.maximum(variances, 0)),
    }


def _regions(rows: Rows, options: AdditiveOptions, state: Mapping[str, Any]) -> Table:
    def of(chunk: Chunk) -> dict[str, Array]:
        chunk, weights = counting(chunk, options.weighting)
        weights = np.ones(chunk.size) if weights is None else weights
        residuals = chunk.column(options.response) - fitted(state, chunk)
        parts = np.stack([options.weighting.repeats(chunk), weights, weights * residuals])
        levels = chunk.positions_by(options.regions or "")
        return {level: parts.take(at, axis=1).sum(axis=1) for level, at in levels.items()}

    def merge(total: dict[str, Array], more: dict[str, Array]) -> dict[str, Array]:
        total.update({level: total.get(level, 0) + sums for level, sums in more.items()})
        return total

    sums = rows.reduce(of, merge)
    names = in_label_order(sums)
    counts, weights, residuals = np.transpose([sums[name] for name in names])
    values = {"rows": counts.astype(int), "mean_residual": residuals / weights}
    return Table({"region": names}, values, "The mean of observed minus fitted, in each region.")


def fit(rows: Rows, options: AdditiveOptions) -> Result:
    require_separate(options.columns, response=options.response)
    knots = _knots(rows, options)
    bases = list(map(splines.Splines.basis, knots))
    moments = rows.reduce(partial(_cross_products, options, bases), Moments.merge)
    terms, start = {}, 0
    for name, places in zip(options.columns, knots, strict=True):
        at = start + np.arange(len(places) - 1)
        start += len(at)
        root = splines.curvature(places)[1][:, :-1]
        terms[name] = _Term(places, at, *reml.diagonalise(moments.subset(at).scatter, root))
    # In name order, so that neither a tie in p-values nor REML's path depends on column order.
    terms, dropped, smoothing = dict(sorted(terms.items())), {}, []
    while True:
        model, spans, tests = _solve(list(terms.values()), moments)
        smoothing.append(dict(zip(terms, model.smoothing / moments.weight, strict=True)))
        if tests[:, -1].max(initial=0) <= (options.drop_above or 1):
            break
        worst = list(terms)[tests[:, -1].argmax()]
        dropped[worst] = tests[:, -1].max()
        del terms[worst]
    position = {name: at for at, name in enumerate(terms)}
    kept = [name for name in options.columns if name in terms]
    curves = {name: _curve(terms[name], model, spans[position[name]], moments) for name in kept}
    state: dict[str, Any] = {
        "intercept": moments.mean[-1],
        "curves": curves,
        "smoothing": smoothing,
    }
    tables = {
        "terms": Table.matrix(
            "variable",
            kept,
            TERM_COLUMNS,
            tests[[position[name] for name in kept]],
            "Each term's effective degrees of freedom (1 is a straight line) and approximate "
            "F test.",
            prominent=True,
        )
    }
    if options.drop_above:
        caption = "Terms in the order removed, with their p-value at that point."
        p_values = {"p_value": np.array(list(dropped.values()))}
        tables["dropped"] = Table({"variable": list(dropped)}, p_values, caption, prominent=True)
    cautions = []
    if not model.converged:
        cautions.append("REML did not converge: the terms may be too smooth or too rough.")
    if model.residual_squares < reml.EXACT:
        cautions.append(
            f"The terms give {options.response} exactly, so the p-values, BIC and residuals "
            "reflect only rounding. Leave out the columns that it is computed from."
        )
    if options.regions:
        tables["regions"] = _regions(rows, options, state)
    if options.map:
        names = tables["regions"].labels["region"]
        state["map"], unmatched = outlines(options.map, options.map_key, names)
        if unmatched:
            cautions.append(f"{options.map.name} has no shape for {listed(unmatched)}.")
    summary = _summary(model, moments) | {"terms": len(kept), "converged": model.converged}
    return Result(
        tables=tables,
        summary=summary,
        finding=f"An additive model of {counted(len(kept), 'term')} explains "
        f"{summary['adjusted_r2']:.1%} of the variance of {options.response} (adjusted R²; BIC "
        f"{summary['bic']:,.1f})." + f" Dropped: {listed(dropped)}." * bool(dropped),
        methods=_methods(options, moments.n),
        cautions=cautions,
        notes=_optimism(rows, options),
        state=state,
        kept=kept,
    )


def _optimism(rows: Rows, options: AdditiveOptions) -> list[str]:
    directions = [name for name in options.columns if name in rows.added]
    chooser = response_of(rows.input)
    condition = f" if {options.response} is derived from {chooser}" * (chooser != options.response)
    note = (
        f"The p-values, R² and BIC are optimistic{condition}, since {chooser} chose "
        f"{listed(directions)} and that choice is not counted. To compare fairly, `apply` the run "
        "to rows that it has not seen."
    )
    return [note] * bool(directions and chooser)


def _summary(model: reml.Fit, moments: Moments) -> dict[str, Any]:
    n, edf = moments.n, 1 + float(model.edf.sum())
    mean_square = model.residual_squares * moments.scatter[-1, -1] / moments.weight
    return {
        "adjusted_r2": float(1 - model.scale * (n - 1)),
        "bic": float(n * (np.log(2 * np.pi * mean_square) + 1) + np.log(n) * (edf + 1)),
        "edf": edf,
        "residual_sd": float(np.sqrt(mean_square * n / model.residual_df)),
    }


def _methods(options: AdditiveOptions, n: float) -> str:
    return (
        f"A Gaussian additive model of {options.response} on {listed(options.columns)} was fitted "
        f"to {counted(n, 'effective row' if options.weights else 'row')}. Each term is a penalised "
        f"cubic regression spline of up to {options.knots} knots, with its smoothness chosen by "
        "REML, and has an approximate test (Wood 2013). BIC counts the effective degrees of "
        "freedom and the variance."
        + f" The term of largest p-value was removed, and the model refitted, until none was above "
        f"{options.drop_above}." * bool(options.drop_above)
    )


def _residuals(model: Model[AdditiveOptions], chunk: Chunk) -> dict[str, Array]:
    values = fitted(model.result.state, chunk)
    return {"fitted": values, "residual": chunk.column(model.options.response) - values}


def _terms(model: Model[AdditiveOptions]) -> list[str]:
    return list(model.result.state["curves"])


ADDITIVE = Method(
    title="Additive model",
    options=AdditiveOptions,
    fit=fit,
    figures=FIGURES,
    reference=REFERENCE,
    row_tables=[
        RowTable(
            "residuals",
            _residuals,
            lambda model: [*_terms(model), model.options.response],
            on_new_data=False,
        ),
        RowTable(
            "predictions",
            lambda model, chunk: {"predicted": fitted(model.result.state, chunk)},
            _terms,
            source="predict_at",
        ),
    ],
    comparisons=[SIDE_BY_SIDE],
    citations=[
        "Wood, S. N. (2011). Fast stable restricted maximum likelihood and marginal likelihood "
        "estimation of semiparametric generalized linear models. Journal of the Royal Statistical "
        "Society B 73, 3–36.",
        "Wood, S. N. (2013). On p-values for smooth components of an extended generalized additive "
        "model. Biometrika 100, 221–228.",
    ],
)
