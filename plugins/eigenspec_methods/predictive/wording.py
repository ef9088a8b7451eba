"""What a fit says of itself: its finding, methods paragraph, cautions and notes."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from eigenspec.plugin import Table, counted, listed, numbered
from eigenspec_methods.common.wording import SIGN_RULE, sentences
from eigenspec_methods.predictive.fitting import Fit, HeldOut
from eigenspec_methods.predictive.folds import INNER_FOLDS
from eigenspec_methods.predictive.options import Blocks, SharedOptions
from eigenspec_methods.predictive.predictors import MOST_KRIGED
from eigenspec_methods.predictive.sites import Study, gap_advice

# Below this mean cosine, the folds are not predicting the same mixture as the full fit.
STABLE = 0.8
# Distances in degrees are good enough if they are stretched by less than this share.
SLIGHT_STRETCH = 0.01
LONGITUDES, LATITUDES = {"lon", "long", "lng", "longitude"}, {"lat", "latitude"}

INNER = f"chosen by {INNER_FOLDS}-fold cross-validation within the training sites"
PREDICTORS = {
    "pcs": "regression on the first {k} principal components of the covariates",
    "pls": "partial least squares regression on the covariates, with {k} components",
    "elastic_net": f"an elastic net, its penalty {INNER}",
    "kriging": "universal kriging with an exponential covariance fitted by REML, the number of PLS "
    f"scores in its trend {INNER}, which also scaled its standard errors",
    "auto": "principal component regression, PLS, an elastic net{kriging}, the model and its size "
    f"{INNER}",
}


def scheme(options: SharedOptions) -> str:
    if isinstance(options.cv, Blocks):
        return f"{options.cv.blocks}-block spatial"
    return "leave-one-out" if options.cv == "loo" else f"{options.cv}-fold"


def finding(study: Study, tables: Mapping[str, Table], options: SharedOptions) -> str:
    count = study.settings.components
    text = (
        f"{counted(count, 'component')} {'explains' if count == 1 else 'explain'} "
        f"{tables['variance']['cumulative'][-1]:.1%} of the variance of "
        f"{counted(len(options.columns), 'pollutant')} at {counted(len(study.sites), 'site')}."
    )
    if not study.settings.constrain:
        text = f"Traditional PCA, which the covariates do not guide: {text}"
    if "cv" not in tables or np.isnan(tables["cv"]["r2"]).all():
        return text
    each = listed(f"{r2:z.2f} for PC{at}" for at, r2 in enumerate(tables["cv"]["r2"], 1))
    return f"{text} In {scheme(options)} cross-validation, R² is {each}."


def methods(study: Study, fit: Fit, options: SharedOptions) -> str:
    settings, k = study.settings, study.settings.k
    name, guide = "Traditional PCA", "Directions did not depend on the covariates."
    if settings.adaptive:
        name = "Adaptive predictive PCA (Bose, Larson and Szpiro 2018)"
        guide = (
            f"Each direction was the leading one of the residual pollutants projected onto {k} PLS "
            "scores of the covariates, which were refitted to its score until it settled."
        )
    elif settings.constrain:
        name = "Predictive PCA (Jandarov et al. 2017)"
        guide = (
            "Each direction was the leading one of the residual pollutants projected onto the "
            f"first {k} principal components of the covariates."
        )
    kriged = bool(options.coordinates) and len(study.sites) <= MOST_KRIGED
    predictor = PREDICTORS[settings.predictor].format(k=k, kriging=" or kriging" * kriged)
    return sentences(
        f"{name} was applied to {counted(len(options.columns), 'standardised pollutant')} at "
        f"{counted(len(study.sites), 'site')}, with "
        f"{counted(len(fit.encoder.kept), 'standardised covariate')}"
        f"{f' and {settings.splines} thin-plate spline functions' * bool(settings.splines)}.",
        f"We dropped {counted(len(study.dropped), 'covariate')} for being missing or holding one "
        f"value at over {settings.screen:.0%} of the sites." * bool(study.dropped),
        "The splines were held in every model, and only the other covariates were reduced."
        * settings.hold_splines,
        "Missing pollutants were replaced by their conditional means given the site's other "
        "pollutants, under a normal model fitted by EM." * settings.fill,
        guide,
        f"Directions were made sparse by soft thresholding at {fit.penalty:g} of their largest "
        f"entry{f', a value {INNER}' * (settings.penalty is None)}." * (settings.penalty != 0),
        SIGN_RULE,
        f"Scores were predicted by {predictor}.",
        f"Accuracy was measured by {scheme(options)} cross-validation, with screening, scaling, "
        "directions and predictors redone in each fold." * (study.folds is not None),
    )  # fmt: skip


def _named_like(name: str, words: set[str]) -> bool:
    return any(word.lower() in words for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name))


def degrees_caution(study: Study, options: SharedOptions) -> list[str]:
    """For coordinates that are plainly degrees, where something measures distances in them."""
    tried = options.predictor == "auto" and len(study.sites) <= MOST_KRIGED
    uses = {"kriging": options.predictor == "kriging" or tried, "splines": options.splines,
            "spatial blocks": isinstance(options.cv, Blocks)}  # fmt: skip
    reach = dict(zip(options.coordinates, np.abs(study.sites.xy).max(axis=0), strict=True))
    east = [name for name in reach if _named_like(name, LONGITUDES) and reach[name] <= 360]
    north = [name for name in reach if _named_like(name, LATITUDES) and reach[name] <= 90]
    if not (east and north and any(uses.values())):
        return []
    latitude = reach[north[-1]]
    ratio = np.cos(np.radians(latitude))
    caution = (
        f"{listed(options.coordinates)} look like degrees, which distort the distances in "
        f"{listed(use for use, used in uses.items() if used)}: at latitude {latitude:.0f}°, a "
        f"degree of longitude is only {ratio:.0%} as long as one of latitude. Project them, for "
        "example to UTM, and give those columns as `coordinates`."
    )
    return [caution] * bool(ratio < 1 - SLIGHT_STRETCH)


def cautions(
    study: Study, fit: Fit, held_out: HeldOut | None, tables: Mapping[str, Table]
) -> list[str]:
    names = np.array(numbered("PC", study.settings.components))
    mend = "Raise `max_iterations`, or try another `covariate_components`."
    limit = counted(study.settings.max_iterations, "round")
    said = []
    if not fit.converged.all():
        said.append(f"{listed(names[~fit.converged])} did not converge in {limit}. {mend}")
    if not fit.scaling.converged:
        said.append(
            "The estimates of missing pollutants did not converge. Leave out the pollutants that "
            "few sites have."
        )
    if study.gaps:
        said.append(f"Sites that lack a covariate were dropped. {gap_advice(study.gaps)}")
    if held_out is None:
        return said
    if unsettled := np.count_nonzero(~held_out.converged):
        said.append(
            f"{unsettled} of the {len(held_out.converged)} cross-validation folds did not converge "
            f"in {limit}, so R² is approximate. {mend}"
        )
    cv = tables["cv"]
    if np.isnan(cv["r2"]).all():
        said.append("Too few sites have every pollutant, so held-out scores cannot be checked.")
    if (weak := (cv["r2"] > 0) & (cv["r2"] < 0.1)).any():
        said.append(f"The covariates hardly predict {listed(names[weak])} (R² < 0.1).")
    if (useless := cv["r2"] <= 0).any():
        said.append(
            f"The mean predicts {listed(names[useless])} at held-out sites at least as well as the "
            "model does (R² ≤ 0). Do not use those predictions."
        )
    if (unstable := cv["congruence"] < STABLE).any():
        said.append(
            f"The mixture in {listed(names[unstable])} changes from fold to fold (congruence below "
            f"{STABLE}), so its R² describes the procedure more than this direction."
        )
    return said


def notes(study: Study, options: SharedOptions) -> list[str]:
    said = []
    if study.dropped:
        said.append(f"Screening left out {listed(study.dropped, 5)}.")
    if partial := int(np.isnan(study.sites.pollutants).any(axis=1).sum()):
        said.append(
            f"{counted(partial, 'site')} with missing pollutants helped to fit the model. Only "
            "complete sites have a known score, so only they count in R²."
        )
    if options.predictor == "auto" and options.coordinates and len(study.sites) > MOST_KRIGED:
        said.append(f"`auto` does not try kriging on more than {MOST_KRIGED:,} sites.")
    return said
