"""Sampling adequacy against psych."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eigenspec.plugin import Check, Reference, View, compare
from eigenspec_methods.common.checks import compare_relative
from eigenspec_methods.pca.checks import TOLERANCE, data_inputs

# In the order of R's reply, each with the size below which its tolerance is absolute.
FLOORS = {
    "kmo": 1,
    "bartlett_chisq": 1,
    "bartlett_df": 1,
    "bartlett_p": 1,
    "determinant": 0,
    "pairs_above_0.3": 1,
}


def _inputs(view: View[Any]) -> dict[str, Any]:
    names = view.options.columns
    # R breaks ties in MSA as we do, by the names' order.
    rank = np.argsort(np.argsort(names))
    return data_inputs(view) | {"drop_below": view.options.drop_below or 0, "rank": rank}


def _check(view: View[Any], r: Mapping[str, Any]) -> list[Check]:
    tables, summary = view.result.tables, view.result.summary
    position = {name: at + 1 for at, name in enumerate(view.options.columns)}
    dropped = [
        [position[name] for name in tables["dropped"].labels["variable"]],
        tables["dropped"]["msa"],
    ]
    ours, theirs = [summary[name] for name in FLOORS], np.ravel(r["summary"])
    before = [
        compare("msa_before", tables["msa_before"].array, r["msa_before"], TOLERANCE),
        compare("summary: kmo_before", summary["kmo_before"], r["kmo_before"], TOLERANCE),
    ] if view.options.drop_below else []  # fmt: skip
    return [
        *before,
        compare("msa", tables["msa"].array, r["msa"], TOLERANCE),
        compare("dropped", dropped, r["dropped"], TOLERANCE, scale=1),
        compare("correlations", tables["correlations"].array, r["correlations"], TOLERANCE),
        compare_relative("summary", ours, theirs, TOLERANCE, floor=list(FLOORS.values())),
    ]


REFERENCE: Reference[Any] = Reference(
    script=Path(__file__).with_suffix(".R"),
    call="psych::KMO and psych::cortest.bartlett",
    inputs=_inputs,
    check=_check,
    packages=["psych"],
)
