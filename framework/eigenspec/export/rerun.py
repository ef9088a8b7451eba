"""A results folder holds no rows, so an export for R reads and prepares them again."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eigenspec.contract.checks import compare
from eigenspec.contract.result import Model
from eigenspec.errors import InputError
from eigenspec.results.folder import RECORD, read_record
from eigenspec.running.fitted import Fitted
from eigenspec.running.session import Session
from eigenspec.spec.loader import load_spec

# Far above the rounding of another machine or number of workers.
TOLERANCE = 1e-6
NOISE = 1e-10


def run_again(folder: Path, saved: Fitted, data: Any) -> Session:
    """The run's session, made again from run.json, if it still gives the saved results."""
    spec = (read_record(folder) or {}).get("spec")
    if not isinstance(spec, dict):
        raise InputError(f"{folder / RECORD} is missing or damaged. Run the spec again.")
    try:
        session = Session(load_spec(_without_nulls(spec)), data)
        again = session.fit().models
    except InputError as error:
        raise InputError(
            f"an export for R needs the rows that were analysed, but: {error} If the data has "
            "moved, name it with `--data`."
        ) from None
    if len(again) != len(saved.models) or not all(map(_same, saved.models, again, strict=True)):
        raise InputError(
            f"the data no longer gives the results in {folder}: it has changed, or a method has. "
            "Run the spec again, or name the original data with `--data`."
        )
    return session


def _without_nulls(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _same(saved: Model[Any], again: Model[Any]) -> bool:
    ours, theirs = _numbers(saved), _numbers(again)
    return ours.keys() == theirs.keys() and all(
        compare(
            "",
            values,
            theirs[key],
            TOLERANCE,
            scale=np.abs(np.nan_to_num(values)).max(initial=0) + NOISE / TOLERANCE,
        ).verdict
        == "agrees"
        for key, values in ours.items()
    )


def _numbers(model: Model[Any]) -> dict[tuple[str, str], Any]:
    result = model.result
    numbers: dict[tuple[str, str], Any] = {
        (name, column): table[column]
        for name, table in result.tables.items()
        for column in table.values
        if table[column].dtype.kind in "fiu"
    }
    if result.projection:
        numbers["scores", "center"] = result.projection.center
    return numbers | {(model.title, "rows_used"): np.array([result.summary["rows_used"]])}
