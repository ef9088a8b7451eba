"""SIR, SAVE, pHd and partial SIR: the dimension kept, tables and wording."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from eigenspec.plugin import (
    Array,
    InputError,
    Method,
    Projection,
    Result,
    Rows,
    Table,
    counted,
    listed,
    numbered,
    signs,
)
from eigenspec_methods.sdr.comparison import SIDE_BY_SIDE
from eigenspec_methods.sdr.estimation import Estimate, estimate_phd, estimate_save, estimate_sir
from eigenspec_methods.sdr.figures import FIGURES
from eigenspec_methods.sdr.inference import chi_square_p
from eigenspec_methods.sdr.options import PartialSirOptions, PhdOptions, SdrOptions, SlicedOptions
from eigenspec_methods.sdr.reference import REFERENCE

# The tests that can choose the dimension, by their columns in `tests`.
TESTS = {
    "p_value": "chi-square tests",
    "p_value_general": "general-theory tests with the Bentler-Xie approximation",
    "p_value_permutation": "permutation tests",
}


def _p_values(estimate: Estimate) -> dict[str, Array]:
    normal = chi_square_p(estimate.solution.statistics, estimate.solution.df)
    found = zip(TESTS, (normal, estimate.p_general, estimate.p_permutation), strict=True)
    return {name: values for name, values in found if values is not None}


def _dimension(options: SdrOptions, p_values: dict[str, Array]) -> tuple[int, str]:
    """How many directions to keep, and why."""
    most = len(p_values["p_value"])
    if isinstance(options.components, int):
        if options.components > most:
            raise InputError(
                f"`components` is {options.components}, but these predictors and this response "
                f"give at most {counted(most, 'direction')}. Ask for fewer.",
                "components",
            )
        return options.components, "as asked"
    test = "p_value_general" if "p_value_general" in p_values else "p_value"
    test = "p_value_permutation" if options.components == "permutation" else test
    count = int(np.argmin([*(p_values[test] < options.alpha), False]))
    outcome = "every smaller dimension was" if count == most else "this is the first dimension not"
    return count, f"since {outcome} rejected at the {options.alpha:g} level by {TESTS[test]}"


def _setting(options: Any, estimate: Estimate) -> str:
    """What the methods paragraph says of this method's own options."""
    if estimate.slices is None:
        basis = "least-squares residuals" if options.variant == "residuals" else "centred response"
        return f"The kernel was weighted by the {basis}."
    text = f"The response was cut into {counted(len(estimate.slices), 'slice')}, splitting no ties"
    if not isinstance(options, PartialSirOptions):
        return f"{text}."
    weighting = "by their sizes" if options.group_weights == "size" else "equally, except in tests"
    return (
        f"{text}, within the {counted(len(estimate.slices.spans), 'level')} of {options.group}. "
        f"The covariance was pooled over the levels, which were weighted {weighting}."
    )


def _mattering(predictors: list[str]) -> str:
    """What the finding says of the predictors that matter, given strongest first."""
    count = len(predictors)
    text = f"Coordinate tests find {count} that {'matters' if count == 1 else 'matter'}"
    if count > 3:
        return f"{text}, led by {listed(predictors[:3])}."
    return f"{text}: {listed(predictors)}." if count else f"{text}."


def _fit(
    title: str, estimator: Callable[[Rows, Any], Estimate], rows: Rows, options: Any
) -> Result:
    estimate = estimator(rows, options)
    solution, whitened, variables = estimate.solution, estimate.whitened, options.columns
    p_values = _p_values(estimate)
    count, reason = _dimension(options, p_values)
    names, most = numbered("Dir", count), len(solution.values)
    scaled = whitened.matrix @ solution.vectors[:, :count]
    scaled *= signs(scaled, variables)
    directions = scaled / np.linalg.norm(scaled, axis=0)
    moments = whitened.moments
    sd = np.sqrt(moments.scatter.diagonal() / moments.weight)
    statistics, p_coordinates = estimate.coordinates
    tables = {
        "tests": Table(
            {"dimension": np.arange(most)},
            {"statistic": solution.statistics, "df": solution.df, **p_values},
            "Tests that this many directions suffice, against more. p_value assumes normal "
            "predictors" + ("." if estimate.p_general is None else "; p_value_general does not."),
            prominent=True,
        ),
        "eigenvalues": Table(
            {"direction": numbered("Dir", most)},
            {"eigenvalue": solution.values},
            "The kernel's eigenvalues, largest in magnitude first.",
        ),
        "directions": Table.matrix(
            "variable", variables, names, directions, "Unit vectors, in the predictors' own units."
        ),
        "standardised_directions": Table.matrix(
            "variable",
            variables,
            names,
            scaled * sd[:, None],
            "The directions for standardised predictors and scores, so that entries compare.",
            prominent=True,
        ),
        "coordinate_tests": Table(
            {"variable": variables},
            {"statistic": statistics, "p_value": p_coordinates},
            "Tests that a predictor adds nothing to the others. A small p_value says it matters.",
            prominent=True,
        ),
    }
    summary: dict[str, Any] = {"components": count}
    if estimate.slices is not None:
        tables["slices"], summary["slices"] = estimate.slices.table(), len(estimate.slices)
    if options.weighting:
        summary["effective_n"] = moments.n
    predictors = counted(len(variables), "predictor")
    ranked = np.lexsort((-statistics, p_coordinates))
    matter = [variables[at] for at in ranked if p_coordinates[at] < options.alpha]
    nothing = (
        f"No direction was found for {options.response} at the {options.alpha:g} level, so there "
        "are no scores."
    )
    kept = (
        f"Kept {counted(count, 'direction')} of {predictors} for {options.response}. "
        f"{_mattering(matter)}"
    )
    size = counted(moments.n, "row")
    if options.weights:
        size = f"rows weighted by {options.weights}, with Kish's effective n of {moments.n:,.0f}"
    return Result(
        tables=tables,
        summary=summary,
        finding=kept if count else nothing,
        methods=f"{title} of {options.response} on {predictors} used {size}. Predictors were "
        f"whitened with variances divided by n. {_setting(options, estimate)} We kept "
        f"{counted(count, 'direction')}, {reason}. Directions are unit vectors, signed so that "
        "the entry of largest magnitude is positive."
        + f" Permutation tests used {options.permutations} permutations with seed {rows.seed}."
        * bool(options.permutations),
        cautions=[] if count else [nothing],
        projection=Projection(variables, moments.mean, directions, names),
        state=estimate.state,
    )


def _method(title: str, options: Any, estimator: Any, citations: list[str]) -> Method[Any]:
    return Method(
        title=title,
        options=options,
        fit=partial(_fit, title, estimator),
        figures=FIGURES,
        reference=REFERENCE,
        comparisons=[SIDE_BY_SIDE],
        citations=citations,
    )


LI = (
    "Li, K.-C. (1991). Sliced inverse regression for dimension reduction. Journal of the American "
    "Statistical Association 86, 316–342."
)
COOK = (
    "Cook, R. D. (2004). Testing predictor contributions in sufficient dimension reduction. "
    "Annals of Statistics 32, 1062–1092."
)
CHIAROMONTE = (
    "Chiaromonte, F., Cook, R. D. and Li, B. (2002). Sufficient dimension reduction in "
    "regressions with categorical predictors. Annals of Statistics 30, 475–497."
)
SHAO = (
    "Shao, Y., Cook, R. D. and Weisberg, S. (2007). Marginal tests with sliced average variance "
    "estimation. Biometrika 94, 285–296."
)
HESSIAN = (
    "Li, K.-C. (1992). On principal Hessian directions for data visualization and dimension "
    "reduction: another application of Stein's lemma. Journal of the American Statistical "
    "Association 87, 1025–1034."
)
GRAPHICS = "Cook, R. D. (1998). Regression Graphics. Wiley."
BENTLER = (
    "Bentler, P. M. and Xie, J. (2000). Corrections to test statistics in principal Hessian "
    "directions. Statistics and Probability Letters 47, 381–389."
)

SIR = _method("Sliced inverse regression", SlicedOptions, estimate_sir, [LI, COOK])
PARTIAL_SIR = _method(
    "Partial sliced inverse regression", PartialSirOptions, estimate_sir, [CHIAROMONTE, COOK]
)
SAVE = _method("Sliced average variance estimation", SlicedOptions, estimate_save, [SHAO, BENTLER])
PHD = _method(
    "Principal Hessian directions", PhdOptions, estimate_phd, [HESSIAN, GRAPHICS, BENTLER]
)
