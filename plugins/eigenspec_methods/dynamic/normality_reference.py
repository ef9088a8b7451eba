"""The diagnostics against psych::mardia, shapiro.test and mahalanobis."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eigenspec.plugin import Array, Check, Reference, View, compare
from eigenspec_methods.common.checks import compare_relative
from eigenspec_methods.dynamic import gaussian
from eigenspec_methods.dynamic.diagnostics import tested_rows
from eigenspec_methods.dynamic.reference import sample_note, sampled, window_inputs

TOLERANCE = 1e-7
MOST_WINDOWS = 200
# psych holds several n by n matrices for each window.
MOST_PAIRS = 5e7
OWN = "Henze-Zirkler and Royston's combination are the project's own R code."


def _checked(view: View[Any]) -> Array:
    """Some of the windows that were tested, and of those that had too few rows."""
    tables = view.result.tables
    passed_over = np.isnan(tables["outliers"]["multivariate"]) & ~np.isnan(
        tables["rolling_means"].array[:, 0]
    )
    candidates = np.flatnonzero(~(passed_over & (view.result.state["every"] > 1)))
    most = np.clip(MOST_PAIRS // float(tables["p_values"]["rows"].max()) ** 2, 3, MOST_WINDOWS)
    return candidates[sampled(view, len(candidates), int(most))]


def _inputs(view: View[Any]) -> dict[str, Any]:
    x = view.rows.array(view.options.columns)
    inputs = {f"{test}_rows": at + 1 for test, at in tested_rows(len(x), view.model.seed).items()}
    if view.options.window:
        inputs |= window_inputs(view, view.result.tables["p_values"]["time"][_checked(view)])
    return inputs | {"whole": x, "outlier_quantile": view.options.outlier_quantile}


def _tests(r: Mapping[str, Any], n: Any, p: int) -> tuple[Array, Array]:
    """R's statistics and p-values. psych divides the covariance by n − 1, and Mardia by n."""
    paired, moments, royston = (
        np.atleast_2d(r[key]) for key in ("henze_zirkler", "mardia", "royston")
    )
    n = np.where(np.isnan(moments[:, 0]), np.nan, n)
    ratio = n / (n - 1)
    tests = gaussian.mardia(moments[:, 0] * ratio**3, moments[:, 1] * ratio**2, n, p)
    statistics = np.column_stack([paired[:, 0], *(t.statistic for t in tests), royston[:, 0]])
    return statistics, np.column_stack([paired[:, 1], *(t.p_value for t in tests), royston[:, 1]])


def _against_psych(table: str, ours: Array, theirs: Array, moments_agree: Check) -> Check:
    return compare(f"{table}: psych's p-values", ours, theirs, TOLERANCE, scale=1).explained(
        moments_agree.verdict == "agrees",
        "psych's skewness and kurtosis, rescaled from n − 1 to n, give our statistics. It refers "
        "them to their large-sample distributions; we use their finite-sample moments.",
    )


def _whole(view: View[Any], r: Mapping[str, Any]) -> list[Check]:
    tables, p = view.result.tables, len(view.options.columns)
    tests, variables = tables["tests"], tables["variables"]
    statistics, p_values = _tests(r, tests["rows"][1], p)
    # R's Shapiro-Wilk p-value underflows where ours, kept as a logarithm, does not.
    statistics = np.where(np.isinf(statistics), tests["statistic"], statistics)
    by_psych = not np.isnan(r["mardia"][2])
    note = OWN if by_psych else f"{OWN} So are Mardia's moments: the rows are too many for psych."
    agreement = compare_relative(
        "tests: statistics", tests["statistic"], statistics[0], TOLERANCE, note=note
    )
    spread = np.ravel(r["sds"])
    return [
        agreement,
        compare("tests: p-values", tests["p_value"], p_values, TOLERANCE, scale=1),
        *(
            [_against_psych("tests", tests["p_value"][1:3], r["mardia"][2:], agreement)]
            if by_psych
            else []
        ),
        compare(
            "variables",
            variables.array.T,
            np.vstack([r["means"], spread, r["outliers"][1:]]),
            TOLERANCE,
            scale=np.vstack([np.abs(r["means"]) + spread, spread, np.ones(p)]),
        ),
        compare(
            "correlations",
            tables["correlations"].array.ravel(),
            r["correlations"],
            TOLERANCE,
            scale=1,
        ),
        compare("summary: outliers", view.result.summary["outliers"], r["outliers"][0], 0, scale=1),
    ]


def _windows(view: View[Any], r: Mapping[str, Any]) -> list[Check]:
    tables, at, p = view.result.tables, _checked(view), len(view.options.columns)
    note, ours = sample_note(len(at), len(tables["p_values"])), tables["p_values"].array[at]
    statistics, p_values = _tests(r, r["rows"][:, 0], p)
    agreement = compare_relative(
        "statistics", tables["statistics"].array[at], statistics, TOLERANCE, note=f"{note} {OWN}"
    )
    i, j = np.triu_indices(p, 1)
    size = np.nan_to_num(np.abs(r["means"]) + r["sds"])
    expected = {
        "p_values": (np.column_stack([r["rows"], p_values]), 1),
        "outliers": (r["outliers"], 1),
        "rolling_means": (r["means"], size),
        "rolling_sds": (r["sds"], np.nan_to_num(r["sds"]) + 1e-8 * size),
        "rolling_correlations": (r["correlations"][:, i * p + j], 1),
    }
    return [
        agreement,
        *(
            compare(name, tables[name].array[at], theirs, TOLERANCE, scale=scale, note=note)
            for name, (theirs, scale) in expected.items()
            if name in tables
        ),
        _against_psych("p_values", ours[:, 2:4], r["mardia"][:, 2:], agreement),
    ]


def _check(view: View[Any], r: Mapping[str, Any]) -> list[Check]:
    return _whole(view, r["whole"]) + (_windows(view, r["windows"]) if view.options.window else [])


REFERENCE: Reference[Any] = Reference(
    script=Path(__file__).with_name("reference.R"),
    call="psych::mardia, stats::shapiro.test and stats::mahalanobis",
    inputs=_inputs,
    check=_check,
    packages=["psych"],
)
