"""Predictive and adaptive PCA: mixtures of pollutants that covariates can predict."""

from __future__ import annotations

from typing import Any

import numpy as np

from eigenspec.plugin import Array, Method, Projection, Result, Rows, numbered
from eigenspec_methods.predictive import wording
from eigenspec_methods.predictive.comparison import VARIANTS
from eigenspec_methods.predictive.figures import FIGURES
from eigenspec_methods.predictive.fitting import HeldOut, cross_validate, fit_all
from eigenspec_methods.predictive.options import AdaptiveOptions, PredictiveOptions, SharedOptions
from eigenspec_methods.predictive.reference import REFERENCE
from eigenspec_methods.predictive.scoring import ROW_TABLES, scoring_state
from eigenspec_methods.predictive.sites import study_of
from eigenspec_methods.predictive.tables import tables_of

MOST_PAIRS = 2000

CITATIONS = [
    "Bose, M., Larson, T. and Szpiro, A. A. (2018). Adaptive predictive principal components for "
    "modeling multivariate air pollution. Environmetrics 29, e2525.",
    "Jandarov, R. A., Sheppard, L. A., Sampson, P. D. and Szpiro, A. A. (2017). A novel principal "
    "component analysis for spatially misaligned multivariate air pollution data. Journal of the "
    "Royal Statistical Society C 66, 3–28.",
]


def fit(rows: Rows, options: SharedOptions) -> Result:
    study = study_of(rows, options)
    settings = study.settings
    [found] = fit_all([study.training], settings)
    held_out = None
    if study.folds is not None:
        held_out = cross_validate(study.sites, study.folds, settings, found.directions, rows.map)
    tables = tables_of(study, found, held_out, options)
    settled = [*found.converged, found.scaling.converged, *(held_out.converged if held_out else ())]
    summary: dict[str, Any] = {
        "rows_used": len(study.sites),
        "components": settings.components,
        "covariates_used": len(found.encoder.kept),
        "covariates_dropped": len(study.dropped),
        "covariate_components": settings.k,
        "variance_explained": float(tables["variance"]["cumulative"][-1]),
        "converged": bool(all(settled)),
    }
    if held_out:
        summary["mean_r2"] = float(tables["cv"]["r2"].mean())
    if settings.penalty != 0:
        summary["penalty"] = found.penalty
    weights = found.directions / found.scaling.scale[:, None]
    names = numbered("PC", settings.components)
    return Result(
        tables=tables,
        summary=summary,
        finding=wording.finding(study, tables, options),
        methods=wording.methods(study, found, options),
        cautions=wording.degrees_caution(study, options)
        + wording.cautions(study, found, held_out, tables),
        notes=wording.notes(study, options),
        projection=Projection(options.columns, found.scaling.center, weights, names),
        state=scoring_state(study, found) | {"pairs": _pairs(held_out) if held_out else None},
    )


def _pairs(held_out: HeldOut) -> Array:
    """True and predicted scores to draw, sorted within each component so that none is a site."""
    known = ~np.isnan(held_out.true[:, 0])
    pairs = np.array([held_out.true[known], held_out.predicted[known]])
    count = int(known.sum())
    shown = np.linspace(0, count - 1, min(count, MOST_PAIRS), dtype=int)
    return np.take_along_axis(pairs, pairs[:1].argsort(axis=1)[:, shown], axis=1)


def _method(title: str, options: type[SharedOptions]) -> Method[Any]:
    return Method(title=title, options=options, fit=fit, row_tables=ROW_TABLES, figures=FIGURES,
                  comparisons=[VARIANTS], reference=REFERENCE, citations=CITATIONS)  # fmt: skip


PREDICTIVE_PCA = _method("Predictive PCA", PredictiveOptions)
ADAPTIVE_PCA = _method("Adaptive predictive PCA", AdaptiveOptions)
