"""Factor analysis: tables and wording."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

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
    require_memory,
)
from eigenspec_methods.common.wording import SIGN_RULE, sentences
from eigenspec_methods.factor.extraction import LEAST_UNIQUENESS, degrees_of_freedom, heywood
from eigenspec_methods.factor.figures import FIGURES
from eigenspec_methods.factor.goodness import likelihood_fit, residual_fit
from eigenspec_methods.factor.options import FactorOptions
from eigenspec_methods.factor.reference import REFERENCE
from eigenspec_methods.factor.solution import Solution, score_weights, solve, solve_again
from eigenspec_methods.pca.association import Recipe
from eigenspec_methods.pca.extras import completed, horn_if_used, require_rows_for_extras
from eigenspec_methods.pca.retention import Retained, retain
from eigenspec_methods.pca.spectrum import Spectrum, decompose
from eigenspec_methods.pca.wording import make_up

EXTRACTIONS = {
    "principal": "as principal components",
    "minres": "by minimum residuals (unweighted least squares)",
    "ml": "by maximum likelihood",
    "paf": "by iterated principal axes",
}
ROTATIONS = {
    "varimax": "varimax",
    "quartimax": "quartimax",
    "oblimin": "direct oblimin (gamma 0)",
    "promax": "Hendrickson and White's promax (power 4, from normalised varimax)",
}


def fit(rows: Rows, options: FactorOptions) -> Result:
    recipe, variables = Recipe.of(options), options.columns
    if len(variables) < 2:
        raise InputError("factor analysis needs at least two columns.", "columns")
    require_rows_for_extras(rows, options)
    require_memory(4 * len(variables) ** 2, "the residual matrix", "Use fewer columns, or `pca`.")
    spectrum = decompose(rows, recipe)
    compare = "retention" in options.extras
    kept = _identified(retain(options.components, spectrum, True, rows.seed, compare), options)
    solution = solve(spectrum, kept.count, options, rows.seed)
    common, correlation = solution.common, spectrum.matrix()
    residuals = correlation - solution.unrotated @ solution.unrotated.T
    weights = score_weights(spectrum, solution, options.scores)
    tables = _tables(solution, weights, residuals, options)

    fitness = residual_fit(correlation, residuals, spectrum.n)
    if common and options.extraction == "ml":
        fitness |= likelihood_fit(common.misfit, spectrum.values, kept.count, spectrum.n)
    complexity = tables["communalities"]["complexity"]
    explained, factors = float(solution.communalities.mean()), counted(kept.count, "factor")
    names = numbered("F", kept.count)
    result = Result(
        tables=tables,
        summary={
            "components": kept.count,
            "variance_explained": explained,
            **fitness,
            "mean_complexity": float(np.nanmean(complexity)) if kept.count else np.nan,
            "converged": solution.converged,
        },
        finding=sentences(
            f"{factors} {'explains' if kept.count == 1 else 'explain'} {explained:.1%} of the "
            f"variance of {counted(len(variables), 'variable')} in {recipe.size(spectrum.n)}, "
            f"leaving residual correlations of {fitness['rmsr']:.3f} (root mean square).",
            make_up(solution.pattern, variables, names),
        ),
        methods=f"Factors were extracted {EXTRACTIONS[options.extraction]} from "
        f"{recipe.described(spectrum.n)}. We kept {factors}, {kept.reason}. "
        f"{_conventions(options, kept.count)}",
        cautions=_cautions(solution, options),
        projection=Projection(variables, spectrum.center, weights / spectrum.sd[:, None], names),
        state={"optimum": solution.optimum},
    )
    refit = partial(_pattern, kept.count, options, rows.seed)
    return completed(result, rows, options, spectrum, kept, refit)


def _pattern(count: int, options: FactorOptions, seed: int, spectrum: Spectrum) -> Array:
    return solve_again(spectrum, count, options, seed).pattern


def _identified(kept: Retained, options: FactorOptions) -> Retained:
    """Common factors may have no more unknowns than there are correlations."""
    p = len(options.columns)
    most = max(k for k in range(p) if degrees_of_freedom(p, k) >= 0)
    if options.extraction == "principal" or kept.count <= most:
        return kept
    limit = f"{p} variables determine at most {counted(most, 'common factor')}"
    if isinstance(options.components, int) or not most:
        mend = "Ask for fewer" if most else "Add columns"
        raise InputError(f"{limit}. {mend}, or use `extraction: principal`.", "components")
    caution = f"The rule gives {kept.count} factors, but {limit}."
    return replace(kept, count=most, reason="the most that are determined", cautions=[caution])


def _tables(
    solution: Solution, weights: Array, residuals: Array, options: FactorOptions
) -> dict[str, Table]:
    variables, pattern, h2 = options.columns, solution.pattern, solution.communalities
    names = numbered("F", pattern.shape[1])
    oblique = options.rotation in ("promax", "oblimin")
    sizes, squares = np.sum(pattern * solution.structure, axis=0), pattern**2
    # A variable that loads on nothing has no complexity.
    complexity = squares.sum(axis=1) ** 2 / np.where(h2 > 1e-20, np.sum(squares**2, axis=1), np.nan)
    share, explained = sizes / len(variables), sizes / sizes.sum()

    def by_variable(matrix: Array, caption: str, prominent: bool = False) -> Table:
        return Table.matrix("variable", variables, names, matrix, caption, prominent)

    meaning = "The pattern: each factor's weight in each variable, with the others held fixed."
    tables = {
        "loadings": by_variable(
            pattern, meaning if oblique else "Each variable's loading on each factor.", True
        ),
        "communalities": Table(
            {"variable": variables},
            {"h2": h2, "u2": 1 - h2, "complexity": complexity},
            "The variance explained (h2) and left (u2), and about how many factors explain it.",
            prominent=True,
        ),
        "variance": Table(
            {"component": names},
            {
                "ss_loadings": sizes,
                "proportion": share,
                "cumulative": np.cumsum(share),
                "proportion_explained": explained,
                "cumulative_explained": np.cumsum(explained),
            },
            "The variance that each factor explains, as a share of all and of what is explained.",
            prominent=True,
        ),
    }
    if oblique:
        tables["structure"] = by_variable(
            solution.structure, "Each variable's correlation with each factor."
        )
        tables["factor_correlations"] = Table.matrix(
            "component",
            names,
            names,
            solution.correlations,
            "Correlations among the factors.",
            True,
        )
    if options.rotation != "none":
        tables["unrotated"] = by_variable(solution.unrotated, "The loadings before rotation.")
    return tables | {
        "score_weights": by_variable(
            weights, "Standardised variables times these give the scores."
        ),
        "residuals": Table.matrix(
            "variable",
            variables,
            variables,
            residuals,
            "Observed less fitted correlations, with the uniquenesses on the diagonal.",
        ),
    }


def _conventions(options: FactorOptions, count: int) -> str:
    bound = f"Uniquenesses were held at {LEAST_UNIQUENESS} or above."
    test = "The chi-square has Bartlett's correction, and RMSEA a 90% interval."
    rotation = "The factors were not rotated."
    if options.rotation != "none" and count > 1:
        rotation = (
            f"The factors were rotated by {ROTATIONS[options.rotation]} "
            f"{'with' if options.normalize else 'without'} Kaiser's normalisation, taking the best "
            "optimum found, and ordered by the variance explained."
        )
    return sentences(
        "" if options.extraction == "principal" else bound,
        rotation,
        SIGN_RULE,
        "Scores are Bartlett's." if options.scores == "bartlett" else "Scores are by regression.",
        "Residual statistics use each distinct pair of variables once.",
        test if options.extraction == "ml" else "",
    )


def _cautions(solution: Solution, options: FactorOptions) -> list[str]:
    cautions = ["The rotation did not converge."] * (not solution.rotation_converged)
    if common := solution.common:
        cautions += ["The extraction did not converge."] * (not common.converged)
        if cases := [options.columns[at] for at in np.flatnonzero(heywood(common))]:
            cautions.append(
                f"Heywood case: the factors leave {listed(cases)} no variance of "
                f"{'its' if len(cases) == 1 else 'their'} own, so the solution is improper. Try "
                "another number of factors, or leave out near-duplicate variables."
            )
    return cautions


FACTOR = Method(
    title="Factor analysis",
    options=FactorOptions,
    fit=fit,
    figures=FIGURES,
    reference=REFERENCE,
    citations=[
        horn_if_used,
        "Kaiser, H. F. (1958). The varimax criterion for analytic rotation in factor analysis. "
        "Psychometrika 23, 187–200.",
        "Lawley, D. N. and Maxwell, A. E. (1971). Factor Analysis as a Statistical Method, 2nd "
        "edition. Butterworths.",
    ],
)
