"""Sets a run's predictive analyses side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenspec.plot import COLOURS, GREY, Canvas, panels, shortened
from eigenspec.plugin import Comparison, Model, Table, numbered
from eigenspec_methods.common.wording import ENTRY, sentences
from eigenspec_methods.predictive.figures import MOST_PANELS
from eigenspec_methods.predictive.options import SharedOptions
from eigenspec_methods.predictive.wording import scheme

MOST_POLLUTANTS = 30


def _ours(models: Sequence[Model[Any]]) -> list[Model[Any]]:
    return [model for model in models if isinstance(model.options, SharedOptions)]


def _names(models: Sequence[Model[Any]]) -> list[str]:
    return numbered("PC", max(len(model.result.tables["variance"]) for model in models))


def _kind(options: Any) -> str:
    if not hasattr(options, "constrain"):
        return "adaptive"
    return "predictive" if options.constrain else "traditional"


def _table(models: Sequence[Model[Any]]) -> Table | None:
    if len(models := _ours(models)) < 2:
        return None
    names = _names(models)
    values: dict[str, Any] = {
        "directions": [_kind(model.options) for model in models],
        "predictor": [model.options.predictor for model in models],
    }
    schemes = [scheme(m.options) if "cv" in m.result.tables else None for m in models]
    if len(set(schemes)) > 1:
        values["cv"] = schemes
    for prefix, table, column in (("r2", "cv", "r2"), ("var", "variance", "proportion")):
        found = np.full((len(names), len(models)), np.nan)
        for at, tables in enumerate(model.result.tables for model in models):
            if table in tables:
                found[: len(tables[table]), at] = tables[table][column]
        values |= {f"{prefix}_{name}": line for name, line in zip(names, found, strict=True)}
    values["var_total"] = np.array([m.result.summary["variance_explained"] for m in models])
    how = f" ({schemes[0]})" if schemes[0] and "cv" not in values else ""
    return Table(
        {"analysis": [model.title for model in models]},
        values,
        f"Cross-validated R²{how} and each score's share of the variance, by method.",
        True,
    )


def _draw(canvas: Canvas, models: Sequence[Model[Any]]) -> str:
    every = _ours(models)
    models = every[: len(COLOURS)]
    names = _names(models)[:MOST_PANELS]
    pollutants = list(dict.fromkeys(name for model in models for name in model.options.columns))
    shown = pollutants[:MOST_POLLUTANTS]
    height = 1.2 + len(shown) * (0.1 + 0.045 * len(models))
    thickness = 0.8 / len(models)
    grid = panels(canvas, len(names), 4 if len(names) == 4 else 3, height, sharex=True, sharey=True)
    bars = {}
    for axes, name in zip(grid, names, strict=True):
        for at, model in enumerate(models):
            table = model.result.tables["directions"]
            weights = dict(zip(table.labels["variable"], table.values.get(name, ()), strict=False))
            # One stepped outline for all of a method's bars draws far faster than rectangles.
            lower = np.arange(len(shown)) - 0.4 + at * thickness
            steps = np.ravel([(weights.get(pollutant, 0), 0) for pollutant in shown])[:-1]
            edges = np.column_stack([lower, lower + thickness]).ravel()
            bars[at] = axes.stairs(
                steps, edges, orientation="horizontal", fill=True, color=COLOURS[at]
            )
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.set(title=name, xlabel=ENTRY)
    grid[0].set_yticks(range(len(shown)), [shortened(name, 24) for name in shown])
    grid[0].set_ylim(len(shown) - 0.4, -0.6)
    titles = [shortened(model.title, 40) for model in models]
    across = len(titles) if sum(len(title) + 7 for title in titles) <= 100 else 2
    canvas.legend(list(bars.values()), titles, loc="outside lower center", ncols=across)
    canvas.suptitle("Directions by method")
    return sentences(
        "Each pollutant's entry in each method's direction, with bars in the legend's order.",
        f"The first {len(models)} analyses are shown." * (len(every) > len(models)),
        f"The first {len(shown)} pollutants are shown." * (len(pollutants) > len(shown)),
    )


VARIANTS = Comparison("predictability", _table, _draw)
