"""Sampling adequacy: options, tables, wording and figure."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from eigenspec.plot import Canvas, heatmap
from eigenspec.plugin import (
    Figure,
    Fraction,
    InputError,
    Method,
    Result,
    Rows,
    Table,
    View,
    counted,
    listed,
    require_invertible,
)
from eigenspec_methods.adequacy.measures import bartlett, drop_inadequate, sampling_adequacy
from eigenspec_methods.adequacy.reference import REFERENCE
from eigenspec_methods.pca.association import Recipe, associate
from eigenspec_methods.pca.options import CorrelationOptions

NOTABLE_CORRELATION = 0.3
ACCEPTABLE = 0.5


class AdequacyOptions(CorrelationOptions):
    drop_below: Fraction | None = Field(
        None, description="Remove the variable of lowest MSA, and again, until none is below this."
    )


def fit(rows: Rows, options: AdequacyOptions) -> Result:
    if len(options.columns) < 2:
        raise InputError("adequacy needs at least two columns.", "columns")
    recipe = Recipe.of(options)
    found = associate(rows, recipe)
    moments = found.moments
    require_invertible(moments, options.columns)
    kept, dropped = drop_inadequate(moments.correlation, options.columns, options.drop_below or 0)
    names = [options.columns[at] for at in kept]
    correlation = moments.subset(kept).correlation
    kmo, msa, inflation = sampling_adequacy(correlation)
    chisq, freedom, p = bartlett(correlation, moments.n)
    kmo_before, msa_before, _ = sampling_adequacy(moments.correlation) if dropped else (kmo, msa, 0)
    pairs = int(np.sum(np.abs(np.triu(correlation, 1)) > NOTABLE_CORRELATION))
    bar = max(ACCEPTABLE, options.drop_below or 0)
    weak = [name for name, value in zip(names, msa, strict=True) if not value >= bar - 1e-12]
    p_value = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    removal = (
        f" Dropped for an MSA below {options.drop_below}: {listed(dropped)}." if dropped else ""
    )
    before = Table(
        {"variable": options.columns}, {"msa": msa_before}, "The MSA before any was removed."
    )
    cautions = []
    if weak:
        cautions.append(f"The MSA is below {bar:g} for {listed(weak)}: little variance is shared.")
    if p > 0.05:
        cautions.append("Bartlett's test does not show that the variables are correlated at all.")
    return Result(
        tables={
            "msa": Table(
                {"variable": names},
                {"msa": msa, "vif": inflation},
                "Each kept variable's sampling adequacy and variance inflation factor.",
                prominent=True,
            ),
            "dropped": Table(
                {"variable": list(dropped)},
                {"msa": np.array(list(dropped.values()))},
                "Variables in the order removed, with their MSA at that point.",
                prominent=True,
            ),
            **({"msa_before": before} if options.drop_below else {}),
            "correlations": Table.matrix(
                "variable",
                names,
                names,
                correlation,
                f"{options.correlation.title()} correlations.",
            ),
        },
        summary={
            "kmo": kmo,
            "bartlett_chisq": chisq,
            "bartlett_df": freedom,
            "bartlett_p": p,
            "determinant": float(np.linalg.det(correlation)),
            "pairs_above_0.3": pairs,
            **found.summary,
            **({"kmo_before": kmo_before} if options.drop_below else {}),
        },
        finding=f"KMO is {'undefined' if np.isnan(kmo) else f'{kmo:.2f}'} for "
        f"{counted(len(names), 'variable')}, and Bartlett's test gives {p_value}.{removal}",
        methods="Sampling adequacy was measured by the Kaiser-Meyer-Olkin index, overall and for "
        "each variable (MSA), and sphericity by Bartlett's test, on "
        f"{recipe.described(moments.n)}."
        + f" The variable of lowest MSA was removed, and the indices recomputed on the same rows, "
        f"until none was below {options.drop_below}." * bool(options.drop_below),
        cautions=cautions,
        kept=names,
    )


def _correlations(canvas: Canvas, view: View[AdequacyOptions]) -> str:
    table = view.result.tables["correlations"]
    names = list(table.values)
    heatmap(canvas, table.array, names, names, "Correlation", 1).set_title("Correlations")
    return f"Correlations among the {len(names)} kept variables. Red is positive and blue negative."


ADEQUACY = Method(
    title="Sampling adequacy",
    options=AdequacyOptions,
    fit=fit,
    figures=[Figure("correlations", _correlations)],
    reference=REFERENCE,
    citations=[
        "Bartlett, M. S. (1951). The effect of standardization on a chi-square approximation in "
        "factor analysis. Biometrika 38, 337–344.",
        "Kaiser, H. F. and Rice, J. (1974). Little Jiffy, Mark IV. Educational and Psychological "
        "Measurement 34, 111–117.",
    ],
)
