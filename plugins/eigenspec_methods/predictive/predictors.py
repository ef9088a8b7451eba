"""Models that predict a score from covariates, and the choice among them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
lazy from sklearn.linear_model import enet_path

from eigenspec.plugin import Array
from eigenspec_methods.predictive.design import Design, design_of
from eigenspec_methods.predictive.directions import pls_scores
from eigenspec_methods.predictive.folds import inner_folds
from eigenspec_methods.predictive.kriging import Field, krige
from eigenspec_methods.predictive.problem import Settings, Sites

# The elastic net's penalties, for a standardised score. 1 leaves next to no covariate in.
PENALTIES = np.geomspace(1, 0.005, 20).tolist()
# Coordinate descent may take this many sweeps for each round that `max_iterations` allows.
SWEEPS_PER_ROUND = 100
MOST_TREND_SCORES = 5
# Past this many sites, `auto` does not try kriging, whose cost is cubic.
MOST_KRIGED = 2000
WITH_ERRORS = ("kriging", "auto")


@dataclass(frozen=True)
class Predictor:
    name: str
    # The number of covariate scores, or the elastic net's penalty.
    size: float
    intercept: float
    # On the standardised design.
    weights: Array
    # For kriging: the residual field, and the weights that give the terms of its trend.
    field: Mapping[str, Any] | None = None
    terms: Array | None = None
    # Multiplies the model's own standard error, which is 1 for all but kriging.
    calibration: float = 1.0
    converged: bool = True

    def __call__(self, x: Array, xy: Array) -> tuple[Array, Array]:
        """Predictions and their standard errors."""
        trend = self.intercept + x @ self.weights
        if self.field is None:
            return trend, np.full(len(x), self.calibration)
        assert self.terms is not None
        residual, error = krige(self.field, x @ self.terms, xy)
        return trend + residual, self.calibration * error


@dataclass(frozen=True)
class Learner:
    """Fits predictors of several sizes to one training set."""

    design: Design
    settings: Settings
    # Candidates that are only compared need no more than a rough elastic net.
    rough: bool = False

    @cached_property
    def _field(self) -> Field:
        return Field(self.design.xy)

    def fit(self, name: str, sizes: Sequence[float], score: Array) -> Iterator[Predictor]:
        mean, converged = float(score.mean()), True
        coordinates = self.design.basis.T @ (score - mean)
        if name == "kriging":
            return self._kriging(sizes, score, coordinates)
        if name == "elastic_net":
            weights, converged = self._elastic_net(sizes, score - mean, coordinates)
        elif name == "pcs":
            ends = [self.design.first(int(size)) for size in sizes]
            used = np.arange(len(coordinates))[:, None] < ends
            weights = self.design.weights(used * coordinates[:, None])
        else:
            terms = self._terms(int(max(sizes)), coordinates)
            used = np.arange(len(terms))[:, None] < self.design.held + np.array(sizes)
            weights = self.design.weights(terms.T @ (used * (terms @ coordinates)[:, None]))
        return (
            Predictor(name, size, mean, weights[:, at], converged=converged)
            for at, size in enumerate(sizes)
        )

    def _terms(self, count: int, coordinates: Array) -> Array:
        """Orthonormal regressors as rows of coordinates: held splines, then `count` PLS scores."""
        held, strengths = self.design.held, self.design.strengths
        scores = pls_scores(strengths, coordinates[None], count)[0]
        return np.vstack([np.eye(held, len(strengths)), scores])

    def _kriging(
        self, sizes: Sequence[float], score: Array, coordinates: Array
    ) -> Iterator[Predictor]:
        terms = self._terms(int(max(sizes)), coordinates)
        every = self.design.weights(terms[terms.any(axis=1)].T)
        for size in sizes:
            weights = every[:, : self.design.held + int(size)]
            fitted, field = self._field.fit(self.design.x @ weights, score)
            yield Predictor("kriging", size, fitted[0], weights @ fitted[1:], field, weights)

    def _elastic_net(
        self, penalties: Sequence[float], centred: Array, coordinates: Array
    ) -> tuple[Array, bool]:
        """The weights for each penalty, and whether coordinate descent converged."""
        design, sd = self.design, centred.std(ddof=1)
        held = coordinates[: design.held]
        weights, converged = np.zeros((design.free.shape[1], len(penalties))), True
        if weights.size and sd:
            response = (centred - design.basis[:, : design.held] @ held) / sd
            most = SWEEPS_PER_ROUND * self.settings.max_iterations
            descend = partial(
                enet_path, np.asfortranarray(design.free), response, max_iter=most,
                l1_ratio=self.settings.l1_ratio, check_input=False, precompute=False,
            )  # fmt: skip
            # A lone penalty is reached along the path, whose warm starts make it faster.
            path = [penalty for penalty in PENALTIES if penalty > penalties[0]] + list(penalties)
            weights = descend(alphas=path, tol=1e-3)[1]
            if not self.rough:
                _, weights, _, [sweeps] = descend(
                    alphas=path[-1:], coef_init=weights[:, -1].copy(), tol=1e-13, return_n_iter=True
                )
                converged = bool(sweeps < most)
            weights = sd * weights[:, -len(penalties) :]
        return design.with_held(weights, held[:, None]), converged


def _candidates(design: Design, settings: Settings, fewest_sites: int) -> dict[str, list[float]]:
    most = max(0, min(settings.k, design.rank, fewest_sites - design.held - 3))
    sizes: list[float] = list(range(most + 1))
    every = {"pcs": sizes, "pls": sizes[1:], "elastic_net": PENALTIES,
             "kriging": sizes[: MOST_TREND_SCORES + 1]}  # fmt: skip
    if settings.predictor != "auto":
        return {settings.predictor: every[settings.predictor]}
    if not design.xy.size or len(design.xy) > MOST_KRIGED:
        del every["kriging"]
    return {name: sizes for name, sizes in every.items() if sizes}


def fit_predictors(
    sites: Sites, design: Design, scores: Array, settings: Settings
) -> list[Predictor]:
    """One for each column of `scores`. Any choice is made by cross-validation within `sites`."""
    learner = Learner(design, settings)
    if settings.predictor in ("pcs", "pls"):
        return [next(learner.fit(settings.predictor, [settings.k], score)) for score in scores.T]
    folds = inner_folds(sites, settings.seed)
    candidates = _candidates(design, settings, min(int(np.sum(~out)) for out in folds))
    labels = [(name, size) for name, sizes in candidates.items() for size in sizes]
    squares, standardised = np.zeros((2, scores.shape[1], len(labels)))
    for out in folds:
        inner = Learner(design_of(sites.take(~out), settings), settings, rough=True)
        x = inner.design.encoder.of(sites.take(out))
        for component, score in enumerate(scores.T):
            fits = (fit for item in candidates.items() for fit in inner.fit(*item, score[~out]))
            for at, fit in enumerate(fits):
                predicted, error = fit(x, sites.xy[out])
                missed = score[out] - predicted
                squares[component, at] += missed @ missed
                standardised[component, at] += np.sum((missed / error) ** 2)
    # Among candidates that differ only by rounding, the first and simplest wins.
    chosen = (squares <= squares.min(axis=1, keepdims=True) * (1 + 1e-9)).argmax(axis=1)
    return [
        replace(
            next(learner.fit(labels[at][0], [labels[at][1]], scores[:, component])),
            calibration=float(np.sqrt(standardised[component, at] / len(sites))),
        )
        for component, at in enumerate(chosen)
    ]
