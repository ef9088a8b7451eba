"""Principal component analysis: tables and wording."""

from __future__ import annotations

from collections.abc import Sequence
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
    numbered,
    signs,
)
from eigenspec_methods.common.wording import SIGN_RULE, sentences
from eigenspec_methods.pca.association import Recipe
from eigenspec_methods.pca.extras import completed, extended, horn_if_used, require_rows_for_extras
from eigenspec_methods.pca.figures import FIGURES
from eigenspec_methods.pca.options import PcaOptions
from eigenspec_methods.pca.outliers import ROW_TABLES, with_limits
from eigenspec_methods.pca.reference import REFERENCE
from eigenspec_methods.pca.retention import retain
from eigenspec_methods.pca.spectrum import Spectrum, decompose
from eigenspec_methods.pca.wording import make_up, rank_cautions


def fit(rows: Rows, options: PcaOptions) -> Result:
    recipe, variables = Recipe.of(options), options.columns
    require_rows_for_extras(rows, options)
    if recipe.spearman and {"outliers", "reconstruction"} & {*options.extras}:
        raise InputError(
            "components of ranks do not fit the values, so they give no `outliers` or "
            "`reconstruction`. Remove those, or use `correlation: pearson`.",
            "extras",
        )
    spectrum = decompose(rows, recipe)
    compare = "retention" in options.extras
    kept = retain(options.components, spectrum, options.scale, rows.seed, compare)
    directions = spectrum.directions(kept.count)
    directions = directions * signs(directions, variables)
    tables = _tables(spectrum, directions, variables, bool(rows.matrix_form))
    proportion = tables["eigenvalues"]["proportion"]
    explained, components = float(proportion[: kept.count].sum()), counted(kept.count, "component")
    leading = f"{components} {'explains' if kept.count == 1 else 'explain'} {explained:.1%}"
    if options.components is None and kept.count > 2:
        leading = f"The first 2 of {components} explain {proportion[:2].sum():.1%}"
    weights, names = directions / spectrum.scale[:, None], numbered("PC", kept.count)
    result = Result(
        tables=tables,
        summary={"components": kept.count, "variance_explained": explained},
        finding=sentences(
            f"{leading} of the variance of {counted(len(variables), 'variable')} in "
            f"{recipe.size(spectrum.n)}"
            f"{f'; the first explains {proportion[0]:.1%}' if kept.count > 1 else ''}.",
            make_up(directions, variables, names),
        ),
        methods=f"Principal components were computed from {recipe.described(spectrum.n)}. "
        f"Variances divide by n − 1. We kept {components}, {kept.reason}. Directions are unit "
        "vectors, and loadings are directions times the component's standard deviation. "
        f"{SIGN_RULE}",
        projection=Projection(variables, spectrum.center, weights, names),
        state={"scale": spectrum.scale, "sd": spectrum.sd / spectrum.scale},
    )
    solve = partial(Spectrum.loadings, count=kept.count)
    result = completed(result, rows, options, spectrum, kept, solve)
    result = extended(result, cautions=rank_cautions(spectrum, variables))
    flagging = kept.count and "outliers" in options.extras
    return with_limits(result, rows, options, spectrum.n) if flagging else result


def _tables(
    spectrum: Spectrum, directions: Array, variables: Sequence[str], from_matrix: bool
) -> dict[str, Table]:
    values, count = spectrum.values, directions.shape[1]
    names, sdev, proportion = numbered("PC", len(values)), np.sqrt(values), values / values.sum()
    loadings = directions * sdev[:count]
    # A constant column has no variance for the components to represent.
    cos2 = loadings**2 / np.where(spectrum.sd > 0, spectrum.variances, np.nan)[:, None]

    def by_variable(matrix: Array, caption: str, prominent: bool = False) -> Table:
        return Table.matrix("variable", variables, names[:count], matrix, caption, prominent)

    eigenvalues = {"eigenvalue": values, "sdev": sdev, "proportion": proportion,
                   "cumulative": np.cumsum(proportion)}  # fmt: skip
    tables = {
        "eigenvalues": Table(
            {"component": names}, eigenvalues, "The variance of each component.", prominent=True
        ),
        "directions": by_variable(directions, "Unit vectors: R's rotation."),
        "loadings": by_variable(
            loadings, "Directions times the components' standard deviations.", prominent=True
        ),
        "contributions": by_variable(
            100 * directions**2, "Each variable's share of a component, in percent."
        ),
        "cos2": by_variable(cos2, "The share of each variable's variance in each component."),
        "communalities": Table(
            {"variable": variables},
            {"h2": cos2.sum(axis=1)},
            "The share of each variable's variance that is kept.",
        ),
    }
    if not from_matrix:
        tables["variables"] = Table(
            {"variable": variables},
            {"mean": spectrum.center, "sd": spectrum.sd},
            "Each variable's mean and standard deviation, before centring and scaling.",
        )
    return tables


PCA = Method(
    title="Principal components",
    options=PcaOptions,
    fit=fit,
    figures=FIGURES,
    row_tables=ROW_TABLES,
    reference=REFERENCE,
    citations=[
        "Jolliffe, I. T. (1986). Principal Component Analysis. Springer.",
        horn_if_used,
    ],
)
