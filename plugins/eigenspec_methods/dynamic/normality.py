"""Diagnostics for choosing a transformation: options, tables and wording."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from eigenspec.plugin import (
    AnyColumn,
    Array,
    Count,
    InputError,
    Method,
    Moments,
    Result,
    Rows,
    Table,
    counted,
    listed,
    require_invertible,
    require_rows,
)
from eigenspec_methods.common.overflow import require_finite_spread
from eigenspec_methods.dynamic import diagnostics, gaussian
from eigenspec_methods.dynamic.comparisons import NORMALITY_SIDE_BY_SIDE
from eigenspec_methods.dynamic.diagnostics import TESTS, fewest_rows
from eigenspec_methods.dynamic.normality_figures import FIGURES
from eigenspec_methods.dynamic.normality_reference import REFERENCE
from eigenspec_methods.dynamic.windows import (
    WINDOW,
    WindowOptions,
    Windows,
    described,
    reasons,
    windows_of,
)
from eigenspec_methods.timeseries.series import TIME_COLUMN, repeated_note, runs_of
from eigenspec_methods.timeseries.spans import Length

# Without `every`, windows are thinned until their pairs of rows number no more than this.
MOST_PAIRS = 2e9
QUANTILES = 200


class NormalityOptions(WindowOptions):
    time: AnyColumn | None = Field(None, description=f"{TIME_COLUMN} Needed with `window`.")
    window: Length | None = Field(None, description=f"{WINDOW} Left out: the whole data only.")
    every: Count | None = Field(
        None,
        description="Test only every so many windows. Default: all, unless they are very long.",
    )
    alpha: float = Field(0.05, gt=0, lt=1, description="The level at which a test rejects.")
    outlier_quantile: float = Field(
        0.975,
        gt=0,
        lt=1,
        description="A row is an outlier if its Mahalanobis distance lies beyond this quantile "
        "of those in a normal sample.",
    )

    @model_validator(mode="after")
    def _windows_need_time(self) -> Self:
        if (self.time is None) != (self.window is None):
            raise ValueError("give both `time` and `window`, or neither")
        if self.window is None and (self.cycle or self.step or self.every):
            raise ValueError("`cycle`, `step` and `every` need `time` and `window`")
        return self


def _whole_tests(x: Array, z: Array, seed: int) -> Table:
    (n, p), drawn = x.shape, diagnostics.tested_rows(len(x), seed)
    skewness, kurtosis = gaussian.mardia(*gaussian.mardia_moments(z), n, p)
    outcomes = {"mardia_skewness": skewness, "mardia_kurtosis": kurtosis}
    for test, picked in drawn.items():
        sample = x[picked][None]
        own, correlation, usable = gaussian.whitened(sample)
        if not usable[0]:
            outcomes[test] = gaussian.Outcome(np.array([np.nan]), np.array([np.nan]))
        elif test == "royston":
            outcomes[test] = gaussian.royston(gaussian.sorted_columns(sample), correlation)
        else:
            outcomes[test] = gaussian.henze_zirkler(own)
    values = {
        field: np.hstack([getattr(outcomes[test], field) for test in TESTS])
        for field in ("statistic", "df", "p_value")
    }
    return Table(
        {"test": list(TESTS)},
        {"rows": [len(drawn[test]) if test in drawn else n for test in TESTS], **values},
        "Tests of multivariate normality on the whole data. A small p-value speaks against it.",
        prominent=True,
    )


def _whole(rows: Rows, options: NormalityOptions) -> Result:
    variables, x = options.columns, rows.array(options.columns)
    n, p = x.shape
    require_rows(n, fewest_rows(p))
    moments = Moments.of(x)
    require_finite_spread(moments.scatter.diagonal(), variables)
    require_invertible(moments, variables)
    z, _, usable = gaussian.whitened(x[None])
    if not usable[0]:
        raise InputError("the columns are all but collinear. Leave one of them out.", "columns")
    tests, distances = _whole_tests(x, z, rows.seed), np.sort(gaussian.distances(z)[0])
    far = int((distances > gaussian.distance_quantiles(options.outlier_quantile, n, p)).sum())
    fenced = [int(gaussian.beyond_fences(np.sort(column))) for column in x.T]
    # Ranks crowd towards the top, where a quantile plot has most to show.
    ranks = np.unique(
        np.r_[np.linspace(0, n - 1, QUANTILES), n - np.geomspace(1, n, QUANTILES)]
        .round()
        .astype(int)
    )
    rejecting = [
        name
        for name, value in zip(TESTS.values(), tests["p_value"], strict=True)
        if value < options.alpha
    ]
    return Result(
        tables={
            "tests": tests,
            "variables": Table(
                {"variable": variables},
                {"mean": moments.mean, "sd": moments.sd, "outliers": fenced},
                "On the whole data. These outliers lie 1.5 interquartile ranges beyond a quartile.",
            ),
            "correlations": Table.matrix(
                "variable", variables, variables, moments.correlation, "On the whole data."
            ),
        },
        summary={
            **{
                f"{test}_p": float(value)
                for test, value in zip(TESTS, tests["p_value"], strict=True)
            },
            "outliers": far,
            "outlier_share": far / n,
        },
        finding=f"{len(rejecting)} of {int((~np.isnan(tests['p_value'])).sum())} tests reject "
        f"multivariate normality at the {100 * options.alpha:g}% level. {far / n:.1%} of the "
        f"{n:,} rows are outliers, against {1 - options.outlier_quantile:.1%} in a normal sample.",
        methods=f"Multivariate normality of {listed(variables)} was tested by Henze and Zirkler's "
        "test, Mardia's skewness and kurtosis with their finite-sample moments, and Royston's "
        "combination of Shapiro-Wilk tests. A row counts as an outlier if its Mahalanobis "
        f"distance exceeds the {options.outlier_quantile:g} quantile of its exact distribution in "
        "a normal sample.",
        notes=[
            f"On the whole data, {name}'s test is of a seeded sample of {size:,} rows."
            for name, size in zip(TESTS.values(), tests["rows"], strict=True)
            if size < n
        ],
        state={
            "distances": distances[ranks] * (n - 1) / n,
            "expected": gaussian.distance_quantiles((ranks + 0.5) / n, n, p) * (n - 1) / n,
        },
    )


def _thinned(windows: Windows, used: Array, every: int | None) -> tuple[Array, int]:
    every = every or int(np.ceil((windows.rows[used].astype(float) ** 2).sum() / MOST_PAIRS))
    return np.concatenate([used[run][::-every] for run in runs_of(windows.position[used])]), every


def _rejections(p_values: Array, outliers: Array, sizes: Array, alpha: float) -> Array:
    """The share of these windows that each test rejects, then of their rows that are outliers."""
    tested = (~np.isnan(p_values)).sum(axis=0)
    shares = (p_values < alpha).sum(axis=0) / np.where(tested, tested, np.nan)
    return np.append(shares, outliers.sum() / sizes.sum())


def _with_windows(whole: Result, rows: Rows, options: NormalityOptions) -> Result:
    windows, variables = windows_of(rows, options), options.columns
    covered = windows.covered(options, fewest_rows(len(variables)), "use fewer columns")
    used, sizes = windows.order[covered[windows.order]], windows.rows
    chosen, every = _thinned(windows, used, options.every)
    statistics, p_values, outliers = diagnostics.diagnose(
        rows, windows, chosen, options.outlier_quantile
    )
    means, spreads, correlations = diagnostics.rolling(rows, windows, used)
    tested = windows.order[~np.isnan(outliers[windows.order, 0])]
    if not len(tested):
        raise InputError(
            "every window has a constant column or collinear ones. Leave such columns out, or "
            "lengthen `window`.",
            "columns",
        )

    def shares_in(own: Array) -> Array:
        return _rejections(p_values[own], outliers[own, 0], sizes[own], options.alpha)

    def by_time(names: list[str], columns: Array, caption: str, **first: Array) -> Table:
        values = first | dict(zip(names, columns, strict=True))
        return Table({"time": windows.times}, values, caption)

    runs = [tested[run] for run in runs_of(windows.position[tested])]
    overall, by_place = shares_in(tested), np.array([shares_in(own) for own in runs])
    places = [int(windows.position[own[0]]) for own in runs] if options.cycle else ["all"]
    tables = {
        "rejections": Table(
            {"cycle": places},
            {"windows": [len(own) for own in runs]}
            | dict(zip([*TESTS, "outliers"], by_place.T, strict=True)),
            "The share of windows that each test rejects, and of their rows that are outliers.",
        ),
        "p_values": by_time(
            [*TESTS], p_values.T, "Each window's p-values; empty if it has no result.", rows=sizes
        ),
        "statistics": by_time([*TESTS], statistics.T, "Each window's test statistics."),
        "outliers": by_time(
            ["multivariate", *(f"in {name}" for name in variables)],
            outliers.T,
            "Each window's outliers: by Mahalanobis distance, and by each variable's box plot.",
        ),
        "rolling_means": by_time([*variables], means, "Each window's means."),
        "rolling_sds": by_time([*variables], spreads, "Each window's standard deviations."),
    }
    if len(variables) > 1:
        pairs = diagnostics.pair_names(variables)
        tables["rolling_correlations"] = by_time(pairs, correlations, "Each window's correlations.")
    short, singular = len(covered) - len(used), len(chosen) - len(tested)
    thinning = f"One window in {every:,} was tested; the rolling statistics are of all."
    notes = ["The tests assume independent rows, so autocorrelation alone can make them reject."]
    if every > 1:
        notes.append(thinning)
    if short + singular:
        notes.append(
            f"Of {counted(len(covered), 'window')}, {short + singular:,} "
            f"{'has' if short + singular == 1 else 'have'} no result"
            f"{reasons({'too few complete rows': short, 'a singular matrix': singular})}."
        )
    rejected = (
        f"{share:.0%} ({name})"
        for name, share in zip(TESTS.values(), overall, strict=False)
        if not np.isnan(share)
    )
    return replace(
        whole,
        tables={**whole.tables, **tables},
        summary={
            **whole.summary,
            "windows": len(covered),
            "windows_tested": len(tested),
            "windows_too_few_rows": short,
            "windows_singular": singular,
            **{f"{test}_rejected_share": float(v) for test, v in zip(TESTS, overall, strict=False)},
            "window_outlier_share": float(overall[-1]),
        },
        finding=f"Of {counted(len(tested), 'window')}, normality is rejected at the "
        f"{100 * options.alpha:g}% level in {listed(rejected)}. {overall[-1]:.1%} of their rows "
        f"are outliers, against {1 - options.outlier_quantile:.1%} in normal samples.",
        methods=f"{whole.methods} This was repeated on a sliding window. {described(options)}"
        + f" {thinning}" * (every > 1),
        notes=[*whole.notes, *notes, *repeated_note(windows.line.repeated)],
        state={**whole.state, "every": every},
    )


def fit(rows: Rows, options: NormalityOptions) -> Result:
    whole = _whole(rows, options)
    return _with_windows(whole, rows, options) if options.window else whole


NORMALITY = Method(
    title="Multivariate normality",
    options=NormalityOptions,
    fit=fit,
    figures=FIGURES,
    comparisons=[NORMALITY_SIDE_BY_SIDE],
    reference=REFERENCE,
    citations=[
        "Henze, N. and Zirkler, B. (1990). A class of invariant consistent tests for multivariate "
        "normality. Communications in Statistics: Theory and Methods 19, 3595–3617.",
        "Mardia, K. V. (1970). Measures of multivariate skewness and kurtosis with applications. "
        "Biometrika 57, 519–530.",
        "Royston, P. (1992). Approximating the Shapiro-Wilk W-test for non-normality. Statistics "
        "and Computing 2, 117–119.",
    ],
)
