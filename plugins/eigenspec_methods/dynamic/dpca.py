"""Dynamic PCA: options, tables and wording."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate
from typing import Literal

import numpy as np
from pydantic import Field

from eigenspec.plugin import (
    AnyColumn,
    Array,
    Count,
    InputError,
    Method,
    Result,
    Rows,
    Table,
    counted,
    listed,
    numbered,
)
from eigenspec_methods.dynamic import components
from eigenspec_methods.dynamic.comparisons import STATIC_AND_DYNAMIC
from eigenspec_methods.dynamic.decomposition import USUAL_COMPONENTS, Decomposed, decomposed
from eigenspec_methods.dynamic.dpca_figures import FIGURES
from eigenspec_methods.dynamic.dpca_reference import REFERENCE
from eigenspec_methods.dynamic.scoring import SCORES
from eigenspec_methods.dynamic.windows import (
    WINDOW,
    WindowOptions,
    described,
    position_name,
    reasons,
)
from eigenspec_methods.timeseries.series import TIME_COLUMN, repeated_note, runs_of
from eigenspec_methods.timeseries.spans import Length

# A direction that moves by over 45° in one step is nearer to another than to its old self.
TURNED = np.sqrt(0.5)
# A component that is flagged in this share of the fitted windows gets a caution.
OFTEN_FLAGGED = 0.1
SIGN_RULES = {
    "previous": "Each direction takes the sign that agrees with the window before.",
    "anchor": "In each component, the variable of largest mean absolute coefficient at that place "
    "in the cycle is kept positive.",
}


class DpcaOptions(WindowOptions):
    time: AnyColumn = Field(description=TIME_COLUMN)
    window: Length = Field(description=WINDOW)
    components: Count | None = Field(
        None, description=f"How many to keep. Default: all, up to {USUAL_COMPONENTS}."
    )
    scale: bool = Field(True, description="Standardise the columns within each window.")
    align: Literal["previous", "anchor"] = Field(
        "previous",
        description="The sign rule: agree with the window before, or keep positive the variable "
        "of largest mean absolute coefficient.",
    )
    rotation: Literal["none", "varimax"] = Field(
        "none", description="How to rotate the kept loadings in each window."
    )
    draw_at: tuple[int, ...] = Field(
        (),
        max_length=4,
        description="The places in the cycle whose directions are drawn, such as `[7, 14]`. "
        "Default: where the first component explains most and least.",
    )


def _swaps(windows: Decomposed, cosines: Array, names: list[str]) -> tuple[Table, Array]:
    found = windows.components
    limits = components.gap_limits(windows.rows)
    flagged = ((found.gaps < limits[:, None]) | (cosines < TURNED)) & ~np.isnan(found.shares)
    gaps, counts = found.gaps[flagged], flagged.sum(axis=1)
    gaps[np.isinf(gaps)] = np.nan
    table = Table(
        {
            "time": np.repeat(windows.times, counts),
            "component": np.broadcast_to(names, flagged.shape)[flagged],
        },
        {"gap": gaps, "limit": np.repeat(limits, counts), "congruence": cosines[flagged]},
        "Where a component may have swapped with a neighbour: the relative gap to the next one's "
        "variance is under the limit set by sampling error, or its congruence with the window "
        "before is under 0.71.",
    )
    return table, flagged


def _swapping(names: list[str], shares: Array) -> str:
    """The caution for components that are flagged often, if any is."""
    often = [f"{names[at]} ({shares[at]:.0%})" for at in np.flatnonzero(shares >= OFTEN_FLAGGED)]
    return (
        f"In many windows, {listed(often)} may have swapped with a neighbour, so do not read "
        f"{'it as one mixture' if len(often) == 1 else 'them as the same mixtures'} throughout. "
        "The table of swaps lists those windows; a longer `window` may give fewer."
    ) * bool(often)


def _finding(options: DpcaOptions, first: Array, places: Array, means: Array, name: str) -> str:
    low, high = np.quantile(first, [0.05, 0.95])
    text = (
        f"Over {counted(len(first), 'window')}, {name} explains {first.mean():.1%} of the variance "
        f"on average, and between {low:.0%} and {high:.0%} in nine of ten."
    )
    if len(places) < 2:
        return text
    most, least = (
        f"{means[at]:.1%} ({position_name(places[at], options.cycle)})"
        for at in (means.argmax(), means.argmin())
    )
    return f"{text} By {options.cycle}, its mean runs from {least} to {most}."


def _analyse(rows: Rows, options: DpcaOptions) -> tuple[Result, dict[str, Array]]:
    """The result without its longest tables, and each component's directions."""
    windows, variables = decomposed(rows, options), options.columns
    found, fitted, count = windows.components, windows.fitted, len(windows.components.directions)
    runs = [fitted[run] for run in runs_of(windows.position[fitted])]
    places = np.array([windows.position[own[0]] for own in runs], int)
    known = places.tolist() if options.cycle else []
    if absent := sorted({*options.draw_at} - {*known}):
        raise InputError(
            f"no window is fitted at place {absent[0]} of a `cycle`. Allowed: "
            f"{listed(known, 24) or 'nothing, without `cycle`'}.",
            "draw_at",
        )
    sizes, cosines = components.align(found, runs, variables, options.align == "anchor")

    rotated = options.rotation == "varimax"
    names, times = numbered("F" if rotated else "PC", count), windows.times
    means = np.array(
        [np.ones(len(own)) @ found.shares.take(own, axis=0) / len(own) for own in runs]
    )
    mean = np.average(means, axis=0, weights=[len(own) for own in runs])
    swaps, flags = _swaps(windows, cosines, names)
    flagged = int(np.logical_or.reduce(list(flags.T)).sum())
    flagged_share = np.array([np.count_nonzero(column) for column in flags.T]) / len(fitted)
    cycle = places if options.cycle else np.array(["all"])

    def by_component(values: Iterable[Array]) -> dict[str, Array]:
        return dict(zip(names, values, strict=True))

    tables = {
        "overall": Table(
            {"component": names},
            {
                "mean": mean,
                "cumulative": np.cumsum(mean),
                "lowest": np.array([np.fmin.reduce(share) for share in found.shares.T]),
                "highest": np.array([np.fmax.reduce(share) for share in found.shares.T]),
                "flagged": flagged_share,
            },
            "The share of the variance that each component explains over all the windows, and the "
            "share of windows in which it may have swapped with a neighbour.",
            True,
        ),
        "cycle_means": Table(
            {"cycle": cycle},
            by_component(means.T)
            | {"cumulative": means.sum(axis=1), "windows": np.array([len(own) for own in runs])},
            "The mean share of the variance at each place in the cycle.",
        ),
        "mean_absolute_coefficients": Table(
            {"cycle": np.repeat(cycle, len(variables)), "variable": np.tile(variables, len(runs))},
            by_component(sizes.reshape(-1, count).T),
            "The mean size of each variable's entry in each direction.",
        ),
        "explained_variance": Table(
            {"time": times},
            {"rows": windows.rows} | by_component(found.shares.T),
            "Each window's complete rows, and shares of the variance; empty if it has no result.",
        ),
        "swaps": swaps,
    }
    short, constant = len(times) - windows.covered, windows.covered - len(fitted)
    unsettled = int(found.unsettled)
    unfitted = (
        f"{counted(short + constant, 'window')} of {len(times):,} "
        f"{'has' if short + constant == 1 else 'have'} no result"
        f"{reasons({'too few complete rows': short, 'a constant column': constant})}."
    )
    cautions, notes = [], []
    if unsettled:
        cautions.append(f"Varimax did not converge in {counted(unsettled, 'window')}.")
    if short + constant > len(fitted):
        cautions.append(unfitted)
    elif short + constant:
        notes.append(unfitted)
    if swapping := _swapping(names, flagged_share):
        cautions.append(swapping)
    elif flagged:
        notes.append(
            f"A component may have swapped with a neighbour in {counted(flagged, 'window')}, and "
            f"{names[0]} in {np.count_nonzero(flags[:, 0]):,}. The table of swaps lists them."
        )
    result = Result(
        tables=tables,
        summary={
            "rows_used": windows.complete_rows,
            "components": count,
            "windows": len(times),
            "windows_fitted": len(fitted),
            "windows_too_few_rows": short,
            "windows_constant_column": constant,
            "windows_flagged": flagged,
            "variance_explained": float(mean.sum()),
            **({"converged": not unsettled} if rotated else {}),
        },
        finding=_finding(options, found.shares[fitted, 0], places, means[:, 0], names[0]),
        methods=f"Principal components of {counted(len(variables), 'variable')} were computed "
        f"from the {'correlation' if options.scale else 'covariance'} matrix of a sliding window. "
        f"{described(options)} We kept {counted(count, 'component')}"
        f"{', and rotated their loadings by varimax with Kaiser normalisation' * rotated}. "
        f"{SIGN_RULES[options.align]} Scores are those of each window's last row.",
        cautions=cautions,
        notes=notes + repeated_note(windows.repeated),
        state={"center": found.center, "scale": found.scale, "reach": windows.reach},
    )
    return result, by_component(vectors.ravel() for vectors in found.directions)


def fit(rows: Rows, options: DpcaOptions) -> Result:
    # These tables wait until the working arrays are freed, so that both are never held at once.
    result, directions = _analyse(rows, options)
    explained, variables = result.tables["explained_variance"], options.columns
    times, shares = explained["time"], (explained[name] for name in directions)
    longest = {
        "cumulative_variance": Table(
            {"time": times},
            dict(zip(directions, accumulate(shares), strict=True)),
            "The share of each window's variance in this component and those before it.",
        ),
        "directions": Table(
            {"time": np.repeat(times, len(variables)), "variable": np.tile(variables, len(times))},
            directions,
            "Each window's unit vectors.",
        ),
    }
    return replace(result, tables={**result.tables, **longest})


DPCA = Method(
    title="Dynamic principal components",
    options=DpcaOptions,
    fit=fit,
    row_tables=[SCORES],
    figures=FIGURES,
    comparisons=[STATIC_AND_DYNAMIC],
    reference=REFERENCE,
    citations=[
        "Melnikov, O., Raun, L. H. and Ensor, K. B. (2016). Dynamic principal component analysis: "
        "identifying the relationship between multiple air pollutants. arXiv:1608.03022.",
        "North, G. R. and others (1982). Sampling errors in the estimation of empirical orthogonal "
        "functions. Monthly Weather Review 110, 699–706.",
    ],
)
