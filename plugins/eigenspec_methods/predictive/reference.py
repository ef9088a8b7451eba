"""Checks against the paper's literal iteration, which this project wrote on R's pls."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
lazy import polars as pl

from eigenspec.plugin import Array, Check, Chunk, Reference, View, compare
from eigenspec_methods.common.checks import compare_relative
from eigenspec_methods.predictive import design, directions, kriging, pollutants, splines
from eigenspec_methods.predictive.figures import column_beside
from eigenspec_methods.predictive.fitting import choices_of, cross_validate
from eigenspec_methods.predictive.predictors import WITH_ERRORS, Predictor
from eigenspec_methods.predictive.scoring import FAR, coordinates_read, scores_of
from eigenspec_methods.predictive.sites import Study, covariate_matrix, study_of

# Both sides stop an iteration that closes in on its limit slowly, so they stop a little apart.
TOLERANCE = 1e-5
MOST_FOLDS = 12
MOST_PREDICTED = 1000


def _spaced(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most), dtype=int)


def _inputs(view: View[Any]) -> dict[str, Any]:
    study, state = study_of(view.rows, view.options), view.result.state
    sites, settings = study.sites, study.settings
    predictors = [Predictor(**predictor) for predictor in state["predictors"]]
    inputs: dict[str, Any] = {
        "settings": {name: value for name, value in vars(settings).items() if name != "names"},
        "constants": {
            "fewest_at_level": design.FEWEST_AT_LEVEL,
            "most_knots": splines.MOST_KNOTS,
            "prior_sites": pollutants.PRIOR_SITES,
            "ranges": kriging.RANGES,
            "nuggets": kriging.NUGGETS,
            "plain_rounds": directions.PLAIN_ROUNDS,
            "shortest_stride": directions.SHORTEST_STRIDE,
            "far": FAR,
        },
        "sites": {"y": sites.pollutants, "covariates": sites.covariates, "xy": sites.xy},
        "categorical": sites.categorical.astype(float),
        "choices": choices_of(state["penalty"], predictors),
        # R takes only the signs of its directions from these.
        "directions": view.result.tables["directions"].array,
        "our_scores": _our_scores(view, study),
    }
    if study.folds is not None:
        held_out = cross_validate(sites, study.folds, settings, inputs["directions"], view.rows.map)
        redone = _spaced(len(held_out.choices), MOST_FOLDS)
        inputs["cv"] = {
            "folds": study.folds,
            "redone": [{"fold": fold, **held_out.choices[fold]} for fold in redone],
            "ours": {name: getattr(held_out, name)
                     for name in ("true", "predicted", "errors", "congruence")},
        }  # fmt: skip
    if view.options.predict_at is not None:
        inputs |= _new_sites(view, study)
    return inputs


def _our_scores(view: View[Any], study: Study) -> Array:
    values = scores_of(view.model, Chunk(study.sites.pollutants, view.options.columns))
    return np.column_stack([values[name] for name in view.result.tables["directions"].values])


def _new_sites(view: View[Any], study: Study) -> dict[str, Any]:
    state, coordinates = view.result.state, coordinates_read(view.model)
    read = list(dict.fromkeys([*state["covariates"], *coordinates]))
    frame = view.row_table("predictions", read).drop_nulls("PC1")
    if not len(frame):
        return {}
    frame = frame[_spaced(len(frame), MOST_PREDICTED)]
    chunk = Chunk(rest=pl.DataFrame([column_beside(frame, name) for name in read]))
    covariates = np.full((chunk.size, len(study.covariates)), np.nan)
    used = state["encoder"]["kept"]
    covariates[:, used] = covariate_matrix(chunk, state["covariates"], state["levels"])
    names = list(view.result.tables["directions"].values)
    errors = [f"{name}_se" for name in names] * (view.options.predictor in WITH_ERRORS)
    return {
        "new": {"covariates": covariates, "xy": chunk.matrix(coordinates)},
        "our_predictions": frame.select(*names, "beyond_range", "outside", *errors)
        .cast(pl.Float64)
        .to_numpy(),
    }


def _check(view: View[Any], r: Mapping[str, Any]) -> list[Check]:
    tables, summary, options = view.result.tables, view.result.summary, view.options
    chose = options.predictor not in ("pcs", "pls") or (options.sparse and options.penalty is None)
    given = "R refits with what our inner cross-validation chose." * chose

    def against(table: str, ours: Any, theirs: Any, scale: Any = 1, note: str = "") -> Check:
        return compare(table, ours, theirs, TOLERANCE, scale=scale, note=note)

    counts = [summary["covariates_used"], summary["variance_explained"]]
    checks = [
        against("directions", tables["directions"].array, r["directions"]),
        against("scores", r["our_scores"], r["scores"], None),
        against("variance", tables["variance"].array, r["variance"], None),
        against("covariate_loadings", tables["covariate_loadings"].array, r["loadings"]),
        against("coefficients", tables["coefficients"].array, r["coefficients"], note=given),
        against("summary", counts, [np.sum(r["used"]), r["variance"][-1, -1]]),
    ]
    if "dropped" in tables:
        kept = np.isin(np.arange(np.size(r["used"])), view.result.state["encoder"]["kept"])
        checks.append(against("dropped", kept, r["used"], note="Among covariates with no gaps."))
    if "range" in (predictors := tables["predictors"]).values:
        ours = np.column_stack([predictors["range"], predictors["nugget"]])
        checks.append(against("predictors: covariance", ours, r["covariance"], None))
    if r.get("predictions") is not None:
        ours = r["our_predictions"]
        theirs = r["predictions"][:, : ours.shape[1]]
        size = np.maximum(np.abs(theirs).max(axis=0), 1)
        checks.append(against("predictions", ours, theirs, size, f"At {len(ours):,} new sites."))
    if "cv" in tables:
        cv, ours = r["cv"], tables["cv"].array
        theirs = cv["table"][:, : ours.shape[1]]
        partly = f"R redid {MOST_FOLDS} evenly spaced folds, and took our scores for the rest."
        note = partly if cv["folds"] > MOST_FOLDS else ""
        checks += [
            compare_relative("cv", ours, theirs, TOLERANCE, note=note),
            against("cv: held-out scores", cv["ours"], cv["theirs"], None),
        ]
    # An iteration that never settles stops at a point that rounding decides.
    unsettled = not summary["converged"]
    in_folds = unsettled and "cv" in tables and not r["cv"]["converged"]
    overall = unsettled and not r["converged"]
    note = f"R's iteration did not converge in {options.max_iterations:,} rounds either."
    return [c.explained(overall or (in_folds and c.table.startswith("cv")), note) for c in checks]


REFERENCE: Reference[Any] = Reference(
    script=Path(__file__).with_suffix(".R"),
    call="this project's own R code: the paper's literal iteration on pls::kernelpls.fit",
    inputs=_inputs,
    check=_check,
    packages=["pls"],
)
