"""Factor analysis against psych, factanal, varimax, promax and GPArotation."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eigenspec.plugin import Check, Reference, View, compare
from eigenspec_methods.common.checks import compare_relative
from eigenspec_methods.factor.extraction import LEAST_UNIQUENESS
from eigenspec_methods.factor.solution import solve_again
from eigenspec_methods.pca.checks import (
    TOLERANCE,
    component_inputs,
    retention_checks,
    score_checks,
    stability_checks,
)
from eigenspec_methods.pca.spectrum import Spectrum

# R's optimisers stop on the criterion, which is flat at its best: 1e-15 there is 1e-6 in loadings.
ITERATED_TOLERANCE = 1e-5
# psych::fa stops minres earlier, and has no argument to change that.
MINRES_TOLERANCE = 1e-4
# Two values of a criterion that are this close are equal.
EQUAL = 1e-10
LIKELIHOOD = ("chisq", "df", "p_value", "rmsea", "rmsea_lower", "rmsea_upper", "tli", "bic")


def _inputs(view: View[Any]) -> dict[str, Any]:
    options, tables = view.options, view.result.tables
    pattern = tables["loadings"].array

    def start(spectrum: Spectrum) -> dict[str, Any]:
        found = solve_again(spectrum, pattern.shape[1], options, view.model.seed)
        return {"unrotated": found.unrotated, "optimum": found.optimum}

    return component_inputs(view, start) | {
        "extraction": options.extraction,
        "rotation": options.rotation,
        "normalize": options.normalize,
        "bartlett": options.scores == "bartlett",
        "ours": {
            "pattern": pattern,
            "unrotated": tables.get("unrotated", tables["loadings"]).array,
            "optimum": view.result.state["optimum"],
        },
    }


def _tolerances(options: Any) -> tuple[float, float]:
    """For what the extraction alone decides, and for what the rotation decides too."""
    extracted = TOLERANCE if options.extraction == "principal" else ITERATED_TOLERANCE
    return extracted, extracted if options.rotation == "none" else ITERATED_TOLERANCE


def _against(view: View[Any], r: Mapping[str, Any], which: str) -> list[Check]:
    """Every table that depends on the solution, against R's `own` or its `restarted` one."""
    tables, summary, theirs = view.result.tables, view.result.summary, r[which]
    extracted, rotated = _tolerances(view.options)
    if which == "own" and view.options.extraction == "minres":
        extracted = rotated = MINRES_TOLERANCE
    pattern, phi, unrotated = theirs["pattern"], theirs["phi"], theirs["unrotated"]
    h2, sizes = np.sum(unrotated**2, axis=1), np.diag(phi @ pattern.T @ pattern)
    fourth = np.where(h2 > 1e-20, np.sum(pattern**4, axis=1), np.nan)
    complexity = np.sum(pattern**2, axis=1) ** 2 / fourth
    share, explained = sizes / len(pattern), sizes / sizes.sum()
    residuals = r["correlations"] - unrotated @ unrotated.T
    expected = {
        "loadings": (pattern, rotated, 1),
        "communalities": (np.c_[h2, 1 - h2, complexity], rotated, [1, 1, len(sizes) ** 2]),
        "variance": (np.c_[sizes, share, share.cumsum(), explained, explained.cumsum()],
                     rotated, None),
        "structure": (pattern @ phi, rotated, 1),
        "factor_correlations": (phi, rotated, 1),
        "unrotated": (unrotated, extracted, 1),
        "score_weights": (theirs["weights"], rotated, max(1, np.abs(theirs["weights"]).max())),
        "residuals": (residuals, extracted, 1),
    }  # fmt: skip
    checks = [
        compare(name, tables[name].array, values, tolerance, scale=scale)
        for name, (values, tolerance, scale) in expected.items()
        if name in tables
    ]
    # psych's own fit statistics change between versions, so they are made from R's residuals.
    pairs = np.triu_indices(len(pattern), 1)
    error, total = np.sum(residuals[pairs] ** 2), np.sum(r["correlations"][pairs] ** 2)
    fitness = {
        "rmsr": np.sqrt(error / len(pairs[0])),
        "fit_off_diagonal": 1 - error / total if total > 1e-24 else np.nan,
        "empirical_chisq": r["n"] * error,
        "variance_explained": h2.mean(),
    }
    mean = np.nanmean(complexity)
    checks += [
        compare("summary: fit", [summary[name] for name in fitness], list(fitness.values()),
                extracted, scale=[1, 1, r["n"], 1], note="From R's residual matrix."),
        compare("summary: mean_complexity", summary["mean_complexity"], mean, rotated),
    ]  # fmt: skip
    if theirs["likelihood"] is not None:
        values, ours = theirs["likelihood"], np.array([summary[n] for n in LIKELIHOOD], float)
        # R gives no interval for a very large statistic.
        known = ~np.isnan(values) | ~np.isin(LIKELIHOOD, ["rmsea_lower", "rmsea_upper"])
        checks.append(compare_relative("summary: chisq", ours[known], values[known], extracted))
    return checks + score_checks(view, theirs["described"], rotated)


def _ours(ours: float, theirs: float) -> str:
    """Our value of a criterion, or its lead where five digits do not show one."""
    if abs(ours - theirs) <= EQUAL:
        return "ours is an equally good optimum"
    if f"{ours:.5g}" == f"{theirs:.5g}":
        return f"ours is better by {abs(ours - theirs):.1g}"
    return f"ours reaches {ours:.5g}"


def _explanation(view: View[Any], r: Mapping[str, Any]) -> tuple[bool, str]:
    """Whether R's own answer is no better than ours, which R confirms; and that in words."""
    own, again = r["own"], r["restarted"]
    stays = all(check.verdict == "agrees" for check in _against(view, r, "restarted"))
    rotation_holds = again["criterion"] >= r["unaided_criterion"] - EQUAL
    evidence = stays and rotation_holds and again["misfit"] <= own["misfit"] + EQUAL
    confirmed = "and R, started from our solution, stays there."
    moved = np.abs(own["unrotated"] - again["unrotated"]).max() > MINRES_TOLERANCE
    if moved or np.abs(own["pattern"] - again["pattern"]).max() < 10 * MINRES_TOLERANCE:
        beyond = np.max(np.sum(own["unrotated"] ** 2, axis=1)) > 1 - LEAST_UNIQUENESS
        return evidence, (
            f"R's extraction stopped at a misfit of {own['misfit']:.5g}"
            f"{', with a Heywood case' * bool(beyond)}; "
            f"{_ours(again['misfit'], own['misfit'])}, {confirmed}"
        )
    name = "varimax" if view.options.rotation == "promax" else view.options.rotation
    return evidence, (
        f"R's {name} stopped at a criterion of {abs(own['criterion']):.5g}; "
        f"{_ours(abs(again['criterion']), abs(own['criterion']))}, {confirmed}"
    )


def _check(view: View[Any], r: Mapping[str, Any]) -> list[Check]:
    checks = _against(view, r, "own")
    if any(check.verdict == "differs" for check in checks):
        evidence, note = _explanation(view, r)
        checks = [check.explained(evidence, note) for check in checks]
    note = "R refits the same resamples, starting each search from our solution."
    return [
        *checks,
        *retention_checks(view, r["retention"], r["values"]),
        *stability_checks(view, r["refits"], _tolerances(view.options)[1], note),
    ]


REFERENCE: Reference[Any] = Reference(
    script=Path(__file__).with_suffix(".R"),
    call="psych::principal, psych::fa, stats::factanal, varimax, promax and GPArotation",
    inputs=_inputs,
    check=_check,
    packages=["psych", "GPArotation", "MASS"],
    when=lambda model: bool(model.result.summary["components"]),
)
