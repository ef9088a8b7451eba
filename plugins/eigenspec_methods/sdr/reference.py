"""SIR, SAVE, pHd and partial SIR against R's dr."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eigenspec.plugin import Array, Check, Reference, View, alignment, compare
from eigenspec_methods.common.checks import compare_relative
from eigenspec_methods.sdr.inference import bentler_xie_p
from eigenspec_methods.sdr.observations import Variables, in_memory
from eigenspec_methods.sdr.options import PartialSirOptions, PhdOptions

TOLERANCE = 1e-7
OWN = "Against the project's own R code for the definition, "
WEIGHTED = f"{OWN}since dr has no sampling weights with Kish's n."
BY_SIZE = f"{OWN}on dr's slices, since dr cannot weight levels by size."
UNWEIGHTED_LEVELS = (
    "dr adds the levels' kernels unweighted and still multiplies by n, so its test rejects true "
    "nulls too often. Adding ours in that way gives dr's statistics, and the published statistic "
    "computed in R gives ours."
)
OTHER_WEIGHTS = (
    "The null distribution has a weight for each slice but one. dr keeps no more weights than "
    "there are predictors, and takes each level's as if it were whitened alone, so its p-values "
    "are too small. Doing likewise gives dr's, and the definition computed in R gives ours."
)


def _inputs(view: View[Any]) -> dict[str, Any]:
    options, rows = view.options, view.rows
    variables = Variables.of(rows, options)
    chunk, weights = in_memory(rows, options, [variables.response, variables.group])
    level, slices = np.zeros(chunk.size), None
    if isinstance(options, PhdOptions):
        method = "phdres" if options.variant == "residuals" else "phdy"
    else:
        method = "save" if view.model.method == "save" else "sir"
        slices = len(variables.categories) or options.slices_wanted
        if variables.group:
            # The slices are the same, but dr's partial test can be NaN if it expects more of them.
            slices = min(slices, len(np.unique(variables.y(chunk))))
    if variables.group:
        levels = list(dict.fromkeys(view.result.tables["slices"].labels["group"]))
        level = chunk.codes(variables.group, levels)
    return {
        "x": chunk.matrix(variables.columns),
        "y": variables.y(chunk),
        "weights": weights,
        "level": level,
        "grouped": bool(variables.group),
        "equal": getattr(options, "group_weights", None) == "equal",
        "method": method,
        "slices": slices,
        "most": len(view.result.tables["eigenvalues"]),
    }


def _unit(directions: Array) -> Array:
    return directions / np.linalg.norm(directions, axis=0)


def _turned(ours: Array, source: Mapping[str, Any], covariance: Array) -> Array:
    """R's directions in our signs, with unit-variance scores. Ties match as subspaces."""
    sd = np.sqrt(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance / np.outer(sd, sd))
    root = (vectors * np.sqrt(np.abs(values))).T * sd
    theirs = source["directions"][:, : np.size(source["values"])]
    theirs = theirs / np.linalg.norm(root @ theirs, axis=0)
    return theirs @ alignment(root @ ours, root @ theirs, source["values"])


def _directions(
    view: View[Any], source: Mapping[str, Any], defined: Mapping[str, Any], note: str
) -> Iterator[Check]:
    tables, covariance = view.result.tables, defined["covariance"]
    projection: Any = view.result.projection
    if not projection.names:
        return
    scaled = _turned(tables["directions"].array, source, covariance)
    standardised = scaled * np.sqrt(covariance.diagonal())[:, None]
    x = view.sample.array(projection.columns)
    for name, ours, theirs in (
        ("directions", tables["directions"].array, _unit(scaled)),
        ("standardised_directions", tables["standardised_directions"].array, standardised),
        ("scores", projection.array(x), (x - defined["center"]) @ _unit(scaled)),
    ):
        yield compare(name, ours, theirs, TOLERANCE, note=note)


def _tests(name: str, ours: Array, theirs: Array, note: str = "") -> Check:
    return compare_relative(name, ours, theirs, TOLERANCE, note=note)


def _weights_as_dr(view: View[Any]) -> Array:
    """Each level's own 1 − λ: at most p of them, recycled to as many as the first level has."""
    state, sizes = view.result.state, view.result.tables["slices"]["rows"]
    parts = []
    for level in np.unique(state["levels"]):
        own = state["levels"] == level
        values = np.linalg.svd(state["root"][own], compute_uv=False)[: own.sum() - 1] ** 2
        parts.append(np.maximum(1 - values * sizes.sum() / sizes[own].sum(), 0))
    return np.concatenate([np.resize(part, len(parts[0])) for part in parts])


def _coordinates(view: View[Any], r: Mapping[str, Any]) -> Iterator[Check]:
    ours, defined = view.result.tables["coordinate_tests"].array, r["defined"]["coordinates"]
    if r["dr"] is None and defined is not None:
        yield _tests("coordinate_tests", ours, defined, WEIGHTED)
    if r["dr"] is None or (theirs := r["dr"]["coordinates"]) is None:
        return
    yield _tests("coordinate_tests: statistic", ours[:, 0], theirs[:, 0])
    check = _tests("coordinate_tests: p_value", ours[:, 1], theirs[:, 1])
    if defined is not None:
        weights = _weights_as_dr(view)
        as_dr = bentler_xie_p(ours[:, 0], weights.sum(), weights @ weights)
        evidence = _agree(as_dr, theirs[:, 1]) and _agree(ours, defined)
        check = check.explained(evidence, OTHER_WEIGHTS)
    yield check


def _agree(ours: Array, theirs: Array) -> bool:
    return _tests("", ours, theirs).verdict == "agrees"


def _equal_weights(view: View[Any], r: Mapping[str, Any], published: Check) -> Iterator[Check]:
    """Partial SIR with its levels weighted equally is dr's, up to a factor of K."""
    state, tables, dr = view.result.state, view.result.tables, r["dr"]
    levels = len(set(tables["slices"].labels["group"]))
    summed = state["equal_values"] * levels
    theirs = np.ravel(dr["values"])[: len(summed)]
    yield compare("eigenvalues: equal weights, times K", summed, theirs, TOLERANCE)
    if count := len(tables["directions"].values):
        ours = _unit(state["equal_directions"][:, :count])
        theirs = _unit(_turned(ours, dr, r["defined"]["covariance"]))
        yield compare("directions: equal weights", ours, theirs, TOLERANCE)
    # dr counts the slices that were asked for, so it may test fewer dimensions than there are.
    tested = len(dr["tests"])
    as_dr = tables["slices"]["rows"].sum() * np.cumsum(summed[:tested][::-1])[::-1]
    evidence = published.verdict == "agrees" and _agree(as_dr, dr["tests"][:, 0])
    check = _tests("tests: dr's statistics", tables["tests"].array[:tested, :3], dr["tests"])
    yield check.explained(evidence, UNWEIGHTED_LEVELS)


def _slices(view: View[Any], theirs: Array) -> Check:
    """Each slice's rows and extent. R knows a category by its code, which is both its ends."""
    table = view.result.tables["slices"]
    if categories := Variables.of(view.rows, view.options).categories:
        lowest = highest = np.array([categories.index(name) for name in table["category"]])
    else:
        lowest, highest = table["lowest"], table["highest"]
    return compare("slices", np.c_[table["rows"], lowest, highest], theirs, 1e-12)


def _check(view: View[Any], r: Mapping[str, Any]) -> list[Check]:
    options, tables, dr = view.options, view.result.tables, r["dr"]
    grouped = isinstance(options, PartialSirOptions)
    source = r["defined"] if dr is None or grouped else dr
    note = WEIGHTED if dr is None else BY_SIZE * grouped
    values, expected = tables["eigenvalues"]["eigenvalue"], source["tests"]
    tests = _tests("tests", tables["tests"].array[:, : expected.shape[1]], expected, note)
    checks = [
        compare("eigenvalues", values, source["values"][: len(values)], TOLERANCE, note=note),
        *_directions(view, source, r["defined"], note),
        tests,
    ]
    unchecked = list(tables["tests"].values)[expected.shape[1] :]
    checks += [Check(f"tests: {name}", "no reference") for name in unchecked]
    if options.components == "test" and "p_value_general" not in unchecked:
        chosen = np.argmin([*(expected[:, -1] < options.alpha), False])
        checks.append(compare("summary", view.result.summary["components"], chosen, 0, scale=1))
    if r["slices"] is not None:
        checks.append(_slices(view, r["slices"]))
    checks += _coordinates(view, r)
    if dr is not None and grouped:
        checks += _equal_weights(view, r, tests)
    return checks


REFERENCE: Reference[Any] = Reference(
    Path(__file__).with_suffix(".R"), "dr::dr", _inputs, _check, ["dr"]
)
