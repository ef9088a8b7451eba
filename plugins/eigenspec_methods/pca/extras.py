"""Adds to a fitted PCA or factor analysis the tables that were asked for beyond the usual."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from eigenspec.plugin import Array, InputError, Model, Projection, Result, Rows, Table, listed
from eigenspec_methods.pca import stability
from eigenspec_methods.pca.association import Recipe
from eigenspec_methods.pca.retention import Retained, retention_tables
from eigenspec_methods.pca.spectrum import Spectrum
from eigenspec_methods.pca.supplementary import score_summary, supplementary_tables

# Below this congruence, two columns of loadings are not even fairly similar.
SIMILAR = 0.85
MOST_PAIRED = 5


def extended(result: Result, **more: Any) -> Result:
    """With more `tables`, `summary`, `state`, `cautions`, `finding` or `methods`."""
    joined: dict[str, Any] = {}
    for name, added in more.items():
        held = getattr(result, name)
        if isinstance(added, str):
            joined[name] = f"{held} {added}"
        else:
            joined[name] = {**held, **added} if isinstance(added, dict) else [*held, *added]
    return replace(result, **joined)


def horn_if_used(model: Model[Any]) -> list[str]:
    citation = (
        "Horn, J. L. (1965). A rationale and test for the number of factors in factor analysis. "
        "Psychometrika 30, 179–185."
    )
    used = model.options.components == "parallel" or "retention" in model.options.extras
    return [citation] * used


def shown_pairs(pairs: Any, count: int) -> list[tuple[int, int]]:
    """The pairs of kept components that figures show, counted from 0."""
    if pairs == "all":
        return list(combinations(range(min(count, MOST_PAIRED)), 2))
    return [(a - 1, b - 1) for a, b in pairs if max(a, b) <= count]


def completed(
    result: Result,
    rows: Rows,
    options: Any,
    spectrum: Spectrum,
    kept: Retained,
    solve: Callable[[Spectrum], Array],
) -> Result:
    """`solve` gives the method's loadings from the spectrum of other rows."""
    recipe, projection = Recipe.of(options), result.projection
    assert projection is not None
    result = extended(
        result,
        summary=spectrum.summary,
        cautions=[*spectrum.cautions, *kept.cautions],
        state={"eigenvalues": spectrum.values, "counts": kept.counts, "curves": kept.curves},
    )
    if recipe.spearman:
        note = "Scores apply the weights found from ranks to the standardised values."
        result = extended(result, methods=note)
    if "smoothed_by" in spectrum.summary:
        note = "Negative eigenvalues were set to zero, and the variances then restored."
        result = extended(result, methods=note)
    if "retention" in options.extras:
        tables = retention_tables(kept, options.components, spectrum.values)
        result = extended(result, tables=tables)
    if options.pairs not in ("all", ((1, 2),)) and np.max(options.pairs) > kept.count:
        caution = f"`pairs` names component {np.max(options.pairs)}, which was not kept."
        result = extended(result, cautions=[caution])
    if kept.count:
        result = _describing_scores(result, rows, options, recipe, projection)
        if options.bootstrap or "split_half" in options.extras:
            refit = stability.Refit(recipe, solve, result.tables["loadings"].array)
            result = _with_stability(result, rows, options, refit, projection.names)
    # A matrix knows no means, so it cannot score rows.
    return replace(result, projection=None) if rows.matrix_form else result


def require_rows_for_extras(rows: Rows, options: Any) -> None:
    needing = [name for name in options.extras if name != "retention"]
    if rows.matrix_form and (needing or options.bootstrap):
        raise InputError(
            f"`{[*needing, 'bootstrap'][0]}` needs the rows, but `data` is a {rows.matrix_form} "
            "matrix. Remove it, or give the table of observations.",
            "extras" if needing else "bootstrap",
        )


def _describing_scores(
    result: Result, rows: Rows, options: Any, recipe: Recipe, projection: Projection
) -> Result:
    if options.supplementary:
        tables = supplementary_tables(rows, recipe, projection, options.supplementary)
        note = f"Supplementary variables ({listed(options.supplementary)}) took no part in the fit."
        result = extended(result, tables=tables, methods=note)
    if "score_summary" in options.extras:
        result = extended(result, tables={"score_summary": score_summary(rows, recipe, projection)})
    return result


def _with_stability(
    result: Result, rows: Rows, options: Any, refit: stability.Refit, names: Sequence[str]
) -> Result:
    sample = refit.recipe.sample(rows)
    if "split_half" in options.extras:
        found = stability.split_half(sample, refit, rows.seed)
        unstable = [name for name, row in zip(names, found, strict=True) if row[2] < SIMILAR]
        table = Table.matrix(
            "component",
            names,
            ["first_half", "second_half", "congruence"],
            found,
            "The leading eigenvalues in two random halves of the rows, and Tucker's congruence "
            "between the halves' loadings.",
            prominent=True,
        )
        caution = f"The halves disagree on {listed(unstable)}: congruence is below {SIMILAR}."
        result = extended(
            result,
            tables={"split_half": table},
            methods="The fit was repeated on two random halves of the rows, and their loadings "
            "compared by Tucker's congruence after matching sign and order to the full fit.",
            cautions=[caution] * bool(unstable),
        )
    if not options.bootstrap:
        return result
    values, loadings, failures = stability.bootstrap(rows, sample, refit, options.bootstrap)
    level = f"{100 * (1 - options.alpha):g}% percentile"

    def table_of(labels: Any, name: str, estimates: Array, resampled: Array) -> Table:
        columns = stability.intervals(estimates, resampled, options.alpha).T
        return Table(
            labels,
            dict(zip([name, "se", "lower", "upper"], columns, strict=True)),
            f"Bootstrap standard errors and {level} intervals of the {name}s.",
            prominent=name == "eigenvalue",
        )

    variables, estimates = options.columns, result.state["eigenvalues"][: len(names)]
    cells = {"variable": np.repeat(variables, len(names)).tolist(),
             "component": list(names) * len(variables)}  # fmt: skip
    return extended(
        result,
        tables={
            "eigenvalue_intervals": table_of({"component": names}, "eigenvalue", estimates, values),
            "loading_intervals": table_of(cells, "loading", refit.loadings, loadings),
        },
        summary={"resamples": len(values)},
        methods=f"The {level} intervals come from {len(values):,} bootstrap resamples of the rows, "
        "each matched to the full fit in sign and order by congruence.",
        cautions=[
            f"{len(failures):,} of {options.bootstrap:,} resamples could not be fitted, and the "
            f"intervals leave them out. In one, {why}"
            for why in failures[:1]
        ],
    )
