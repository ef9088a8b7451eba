"""Scores a row by the latest window at its place in the cycle: for a fitted row, its own."""

from __future__ import annotations

from typing import Any

import numpy as np

from eigenspec.plugin import Array, Chunk, InputError, Model, Result, RowTable
from eigenspec_methods.dynamic.components import scores
from eigenspec_methods.dynamic.windows import cycle_positions
from eigenspec_methods.timeseries.parsing import TIME
from eigenspec_methods.timeseries.series import stamps_in


def component_names(result: Result) -> list[str]:
    return list(result.tables["directions"].values)


def directions_at(result: Result, windows: Array) -> Array:
    """These windows' directions, as (windows, k, p)."""
    table, total = result.tables["directions"], len(result.tables["explained_variance"])
    return np.stack([table[name].reshape(total, -1)[windows] for name in table.values], axis=1)


def scores_at(model: Model[Any], ticks: Array, x: Array) -> Array:
    """NaN if a row is incomplete, or its window has no result or ended over its length before."""
    state, cycle = model.result.state, model.options.cycle
    ends = model.result.tables["explained_variance"]["time"].view(np.int64)
    places, wanted = cycle_positions(ends, cycle), cycle_positions(ticks, cycle)
    window = np.full(len(ticks), -1)
    for place in np.flatnonzero(np.bincount(wanted)):
        own, rows = np.flatnonzero(places == place), wanted == place
        latest = np.searchsorted(ends[own], ticks[rows], side="right")
        window[rows] = np.append(-1, own)[latest]
    z = (x - state["center"][window]) / state["scale"][window]
    z[(window < 0) | (ticks - ends[window] > state["reach"][window])] = np.nan
    return scores(z, directions_at(model.result, window), model.options.rotation != "none")


def _compute(model: Model[Any], chunk: Chunk) -> dict[str, Array]:
    options, names = model.options, component_names(model.result)
    if not chunk.size:
        return dict.fromkeys(names, np.empty(0))
    clock = stamps_in(chunk.series(options.time)).clock
    dated = model.result.tables["explained_variance"]["time"].dtype.kind == "M"
    if (clock.dtype == TIME) != dated:
        raise InputError(
            f"{options.time!r} held {'times' if dated else 'numbers'} in the fit, so it must here."
        )
    values = scores_at(model, clock.to_physical().to_numpy(), chunk.matrix(options.columns))
    return dict(zip(names, values.T, strict=True))


SCORES: RowTable[Any] = RowTable(
    "scores",
    compute=_compute,
    reads=lambda model: [model.options.time, *model.options.columns],
    required=lambda model: [model.options.time],
    carries=lambda model: [model.options.time],
    names=lambda model: component_names(model.result),
)
