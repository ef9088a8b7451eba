"""Directions, covariate loadings, observed against predicted, and maps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import polars as pl

from eigenspec.plot import (
    COLOURS,
    DIVERGING,
    GREY,
    SEQUENTIAL,
    Axes,
    Canvas,
    heatmap,
    panels,
    points,
    shortened,
)
from eigenspec.plugin import Array, Figure, Model, View, counted
from eigenspec_methods.common.wording import ENTRY
from eigenspec_methods.predictive.predictors import WITH_ERRORS

MOST_PANELS = 6
MOST_GROUPS = 25
# More sites than this are drawn as an image.
MOST_MARKERS = 600
MOST_CELLS_ACROSS = 300
# More sites than this may be a sample, which would leave holes in a grid's own cells.
MOST_WHOLE = 45_000
# The width of a character in a map's ticks.
DIGIT_INCHES = 0.07


def shown_components(model: Model[Any]) -> list[str]:
    return list(model.result.tables["directions"].values)[:MOST_PANELS]


def _across(names: Sequence[str]) -> int:
    return 2 if len(names) == 4 else 3


def directions(canvas: Canvas, view: View[Any]) -> str:
    table = view.result.tables["directions"]
    axes = heatmap(canvas, table.array, table.labels["variable"], list(table.values), ENTRY, 1)
    axes.set_title("Directions")
    return "Each pollutant's entry in each direction. Red is positive and blue negative."


def covariate_loadings(canvas: Canvas, view: View[Any]) -> str:
    table, names = view.result.tables["covariate_loadings"], shown_components(view.model)
    groups, member = np.unique(table["group"], return_inverse=True)
    strongest = np.zeros(len(groups))
    np.maximum.at(strongest, member, np.abs(table.array).max(axis=1))
    order = np.argsort(-strongest, kind="stable")[:MOST_GROUPS]
    line = np.full(len(groups), np.nan)
    line[order] = np.arange(len(order))
    # A group's covariates are spread over its line, in the order of their names.
    height = line[member]
    for group in order:
        inside = member == group
        height[inside] += np.linspace(-0.35, 0.35, inside.sum() + 2)[1:-1]
    every = panels(canvas, len(names), _across(names), 0.9 + 0.22 * len(order), sharey=True)
    for axes, name in zip(every, names, strict=True):
        bands = range(0, len(order), 2)
        axes.barh(bands, 2.1, 1, -1.05, color="#f3f4f6", linewidth=0, zorder=0)
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.scatter(
            table[name], height, s=10, color=COLOURS[0], linewidths=0, rasterized=len(table) > 300
        )
        axes.set(title=name, xlim=(-1.05, 1.05), xticks=[-1, 0, 1])
    every[0].set_yticks(range(len(order)), [shortened(group, 24) for group in groups[order]])
    every[0].set_ylim(len(order) - 0.4, -0.6)
    canvas.suptitle("Covariate loadings by group")
    canvas.supxlabel("Correlation with the component's predictable part")
    cut = f" The {MOST_GROUPS} strongest groups are shown." * (len(groups) > MOST_GROUPS)
    return f"One dot for each covariate, with the most strongly related group at the top.{cut}"


def observed_predicted(canvas: Canvas, view: View[Any]) -> str:
    true, predicted = view.result.state["pairs"]
    names, r2 = shown_components(view.model), view.result.tables["cv"]["r2"]
    for at, axes in enumerate(panels(canvas, len(names), _across(names), 2.5)):
        points(axes, predicted[:, at], true[:, at])
        limits = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.axis()[1::2])
        axes.plot(limits, limits, color=GREY, linewidth=0.8)
        axes.set(title=f"{names[at]}: R² = {r2[at]:z.2f}", xlim=limits, ylim=limits, aspect=1)
        axes.locator_params(nbins=4)
    canvas.suptitle("Observed against predicted, at held-out sites")
    canvas.supxlabel("Predicted score (standardised units)")
    canvas.supylabel("Observed score")
    return (
        f"Each of {counted(len(true), 'site')} was predicted by a model fitted without it. "
        "Perfect predictions would lie on the line."
    )


def column_beside(frame: pl.DataFrame, name: str) -> pl.Series:
    """A data column that was asked for beside a per-row table."""
    return frame[f"data.{name}" if f"data.{name}" in frame.columns else name].alias(name)


def _cells(values: Array, other: Array) -> Array:
    """Edges that match a regular grid's cells, or else hold a few sites each."""
    distinct = np.unique(values)
    if len(distinct) < 2:
        return distinct[0] + np.array([-0.5, 0.5])
    span, step = np.ptp(distinct), np.median(np.diff(distinct))
    if len(values) > MOST_WHOLE or span / step > min(MOST_CELLS_ACROSS, len(values) / 5):
        step = max(np.sqrt(10 * span * np.ptp(other) / len(values)), span / MOST_CELLS_ACROSS)
    return distinct[0] + step * (np.arange(round(span / step) + 2) - 0.5)


def _paint(axes: Axes, x: Array, y: Array, values: Array, **colours: Any) -> Any:
    if len(x) <= MOST_MARKERS:
        return axes.scatter(x, y, c=values, s=16, edgecolors=GREY, linewidths=0.3, **colours)
    edges = _cells(x, y), _cells(y, x)
    counts = np.histogram2d(x, y, edges)[0]
    means = np.histogram2d(x, y, edges, weights=values)[0] / np.where(counts, counts, np.nan)
    extent: Any = (*edges[0][[0, -1]], *edges[1][[0, -1]])
    axes.set_facecolor("#d9dde3")
    return axes.imshow(means.T, extent=extent, origin="lower", interpolation="none", **colours)


def _thin_ticks(axes: Axes, inches: float) -> None:
    """Projected coordinates make long labels, which would run together on a narrow map."""
    (low, high), ticks = axes.get_xlim(), axes.get_xticks()
    apart = inches * (ticks[1] - ticks[0]) / (high - low)
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    needed = DIGIT_INCHES * (1 + max((len(f"{tick:.10g}") for tick in ticks), default=0))
    axes.set_xticks(ticks[:: int(np.ceil(needed / apart))])


def _maps(canvas: Canvas, view: View[Any], table: str, legend: str, suffix: str = "") -> str:
    """A panel for each component. Returns what the caption must add."""
    coordinates, names = view.options.coordinates, shown_components(view.model)
    frame = view.row_table(table, coordinates)
    x, y = (column_beside(frame, name).cast(float).to_numpy() for name in coordinates)
    placed = np.isfinite(x + y + frame["PC1"].to_numpy())
    if not placed.any():
        return "No site has both a value and coordinates."
    frame, x, y = frame.filter(placed), x[placed], y[placed]
    flagged = frame["outside"].to_numpy() if table == "predictions" else np.zeros(len(x), bool)
    across = min(_across(names), len(names))
    shape = np.clip(np.ptp(y) / (np.ptp(x) or 1), 0.5, 1.6)
    height = min(4.5, 6.2 / across * shape) + 1.0
    # A tall map is narrower than its panel.
    inches = min(6.2 / across, (height - 0.6) * np.ptp(x) / (np.ptp(y) or 1))
    every = panels(canvas, len(names), across, height, sharex=True, sharey=True)
    for axes, name in zip(every, names, strict=True):
        values = frame[name + suffix].to_numpy()
        limit = np.quantile(np.abs(values), 0.99) or 1
        colours = (
            {"cmap": SEQUENTIAL} if suffix else {"cmap": DIVERGING, "vmin": -limit, "vmax": limit}
        )
        painted = _paint(axes, x, y, values, **colours)
        if flagged.any():
            axes.plot(
                x[flagged], y[flagged], "kx", markersize=3, markeredgewidth=0.5, rasterized=True
            )
        axes.set(title=name, aspect=1)
        axes.locator_params(nbins=3)
        axes.ticklabel_format(style="plain", useOffset=False)
        axes.tick_params(labelsize=7)
        axes.set_xlabel(shortened(coordinates[0]))
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel(shortened(coordinates[1]))
        bar = canvas.colorbar(
            painted, ax=axes, location="bottom", shrink=0.85, pad=0.03, label=legend
        )
        bar.ax.locator_params(nbins=4)
    _thin_ticks(every[0], max(inches, 0.1))
    how = "are averaged within cells" if len(x) > MOST_MARKERS else "are shown"
    how += " (from a larger file, a random sample)" * (len(x) > MOST_WHOLE)
    crosses = f" Crosses mark the {flagged.sum():,} that are far outside the training covariates."
    return f"{counted(len(x), 'site')} {how}.{crosses * bool(flagged.any())}"


def score_map(canvas: Canvas, view: View[Any]) -> str:
    canvas.suptitle("Scores at the monitored sites")
    return f"Red is high and blue low. {_maps(canvas, view, 'scores', 'Score')}"


def prediction_map(canvas: Canvas, view: View[Any]) -> str:
    canvas.suptitle("Predicted scores at new sites")
    return f"Red is high and blue low. {_maps(canvas, view, 'predictions', 'Predicted score')}"


def error_map(canvas: Canvas, view: View[Any]) -> str:
    canvas.suptitle("Standard errors of the predictions")
    return f"Lighter is less certain. {_maps(canvas, view, 'predictions', 'Standard error', '_se')}"


def _validated(model: Model[Any]) -> bool:
    return "cv" in model.result.tables and not np.isnan(model.result.tables["cv"]["r2"]).all()


def _located(model: Model[Any]) -> bool:
    return bool(model.options.coordinates)


def _predicted(model: Model[Any]) -> bool:
    return _located(model) and model.options.predict_at is not None


FIGURES: list[Figure[Any]] = [
    Figure("directions", directions, default=False),
    Figure("observed_predicted", observed_predicted, when=_validated),
    Figure("covariate_loadings", covariate_loadings),
    Figure("score_map", score_map, needs_rows=True, when=_located),
    Figure("prediction_map", prediction_map, needs_rows=True, when=_predicted),
    Figure(
        "error_map",
        error_map,
        default=False,
        needs_rows=True,
        when=lambda model: _predicted(model) and model.options.predictor in WITH_ERRORS,
    ),
]
