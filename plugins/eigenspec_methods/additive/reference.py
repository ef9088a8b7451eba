"""The additive model against mgcv::gam."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eigenspec.plugin import Array, Check, Chunk, Reference, View, compare
from eigenspec_methods.additive.curves import fitted
from eigenspec_methods.additive.reml import EXACT
from eigenspec_methods.sdr.observations import in_memory

# REML is nearly flat in a term that is almost straight, and the two searches stop apart there.
# Its p-value moves with the square root of its df above 1.
DF_TOLERANCE = 2e-3
P_TOLERANCE = 2e-3
# In residual standard deviations.
FIT_TOLERANCE = 1e-4
NO_RESIDUALS = (
    "Both fits reproduce the response exactly. With no residual variance REML has no optimum, so "
    "rounding decides the smoothness, the tests and BIC."
)


def _rows(view: View[Any]) -> tuple[Chunk, Array | None]:
    return in_memory(view.rows, view.options, [view.options.response, view.options.regions])


def _positions(view: View[Any], names: Iterable[str]) -> Array:
    return np.array([view.options.columns.index(name) + 1 for name in names])


def _inputs(view: View[Any]) -> dict[str, Any]:
    options, tables, (chunk, weights) = view.options, view.result.tables, _rows(view)
    regions = tables.get("regions")
    # mgcv's tests count rows, so with sampling weights it fits just the terms that ours kept.
    tested = weights is None
    dropped = tables["dropped"]["p_value"] if tested and "dropped" in tables else np.empty(0)
    return {
        "x": chunk.matrix(options.columns),
        "y": chunk.column(options.response),
        "weights": weights,
        "region": regions and chunk.codes(options.regions, regions.labels["region"]),
        "knots": options.knots,
        "smoothing": np.array(
            [
                [stage.get(n, np.nan) for n in options.columns]
                for stage in view.result.state["smoothing"]
            ]
        ),
        "found": np.r_[tables["terms"]["edf"], dropped],
        "kept": _positions(view, options.columns if tested else view.result.state["curves"]),
        "drop_above": (tested and options.drop_above) or 1,
    }


def _compared(view: View[Any], r: Mapping[str, Any]) -> Iterator[Check]:
    tables, summary, (chunk, weights) = view.result.tables, view.result.summary, _rows(view)
    terms, sd, ours = tables["terms"], r["residual_sd"], fitted(view.result.state, chunk)
    yield compare("terms: df", terms.array[:, :2], r["terms"][:, :2], DF_TOLERANCE, scale=1)
    yield compare("residuals", ours, r["fitted"], FIT_TOLERANCE, scale=sd)
    if "regions" in tables:
        means = tables["regions"]["mean_residual"]
        yield compare("regions", means, r["regions"], FIT_TOLERANCE, scale=sd)
    yield compare("summary: residual_sd", summary["residual_sd"], sd, 1e-5)
    yield compare("summary: edf", summary["edf"], r["edf"], DF_TOLERANCE, scale=1)
    if weights is not None:
        note = "mgcv's tests, adjusted R² and BIC count rows, not Kish's effective n."
        yield Check("terms: p_value", "no reference", note=note)
        return
    yield compare("terms: p_value", terms["p_value"], r["terms"][:, 2], P_TOLERANCE, scale=1)
    if "dropped" in tables:
        order = _positions(view, tables["dropped"].labels["variable"]), tables["dropped"]["p_value"]
        yield compare("dropped", np.transpose(order), r["dropped"], P_TOLERANCE, scale=1)
    yield compare("summary: adjusted_r2", summary["adjusted_r2"], r["adjusted_r2"], 1e-5, scale=1)
    yield _bic(summary["bic"], r, np.log(chunk.size))


def _bic(ours: Any, r: Mapping[str, Any], per_df: float) -> Check:
    extra = r["bic_df"] - r["edf"] - 1
    check, without = (
        compare("summary: bic", ours, theirs, DF_TOLERANCE, scale=per_df)
        for theirs in (r["bic"], r["bic"] - extra * per_df)
    )
    note = (
        f"R's BIC() adds {extra:.2f} degrees of freedom for the uncertainty in the smoothness. "
        "Without them it equals ours."
    )
    return check.explained(without.verdict == "agrees", note)


def _both_exact(view: View[Any], theirs: Array) -> bool:
    chunk, _ = _rows(view)
    y, fits = chunk.column(view.options.response), (fitted(view.result.state, chunk), theirs)
    return all(np.mean((y - np.ravel(values)) ** 2) < EXACT * y.var() for values in fits)


def _check(view: View[Any], r: Mapping[str, Any]) -> list[Check]:
    checks, gain = list(_compared(view, r["default"])), r["best"]["gain"]
    evidence = gain > 0 and all(check.verdict != "differs" for check in _compared(view, r["best"]))
    note = (
        "mgcv stops at a local optimum of REML. Started from our smoothness, it reaches a score "
        f"that is better by {gain:.3g}, and then agrees."
    )
    exact = _both_exact(view, r["default"]["fitted"])
    return [check.explained(exact, NO_RESIDUALS).explained(evidence, note) for check in checks]


REFERENCE: Reference[Any] = Reference(
    Path(__file__).with_suffix(".R"),
    "mgcv::gam",
    _inputs,
    _check,
    ["mgcv"],
)
