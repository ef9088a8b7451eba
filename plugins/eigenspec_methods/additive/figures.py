"""Partial residual plots, and mean residuals by region as bars or a map."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
lazy from matplotlib import colormaps
lazy from matplotlib.collections import PathCollection
lazy from matplotlib.path import Path

from eigenspec.plot import COLOURS, DIVERGING, GREY, WIDTH, Axes, Canvas, panels, points, shortened
from eigenspec.plugin import Array, Chunk, Figure, Model, View
from eigenspec_methods.additive.curves import effect, fitted, standard_error
from eigenspec_methods.additive.outlines import MOST_INSETS
from eigenspec_methods.common.wording import sentences

FIRST_PANELS = 6
MOST_PANELS = 30
MOST_BARS = 30
MOST_VECTOR_POINTS = 5000
NO_DATA = "#b8bcc4"


def partial_residuals(most: int, canvas: Canvas, view: View[Any]) -> str:
    state, response = view.result.state, view.options.response
    names = [*state["curves"], response]
    chunk = Chunk(view.sample.array(names), names)
    residuals = chunk.column(response) - fitted(state, chunk)
    curves = list(state["curves"].items())[:most]
    grid = panels(canvas, len(curves), 2 if len(curves) == 4 else 3, 2.0, sharey=True)
    for axes, (name, curve), edf in zip(
        grid, curves, view.result.tables["terms"]["edf"], strict=False
    ):
        x = chunk.column(name)
        points(axes, x, effect(curve, x) + residuals, GREY)
        along = np.linspace(x.min(), x.max(), 80)
        line, error = effect(curve, along), 2 * standard_error(curve, along)
        axes.fill_between(along, line - error, line + error, color=COLOURS[1], alpha=0.25, lw=0)
        axes.plot(along, line, color=COLOURS[1])
        axes.set_xlabel(f"{shortened(name, 24)} (edf {edf:.1f})")
        axes.locator_params(nbins=4)
    canvas.suptitle(f"Partial residuals of {_subject(view.model)}")
    canvas.supylabel(f"Effect on {shortened(response, 24)}")
    return sentences(
        "Each term in orange, with a band of two standard errors. Grey is the term plus the "
        "residual of each row.",
        f"The first {most} of {len(names) - 1} terms." * (len(names) - 1 > most),
        view.sample_note,
    )


def _subject(model: Model[Any]) -> str:
    return shortened(model.options.response) + (f" on {model.input.id}" if model.input else "")


def regions(canvas: Canvas, view: View[Any]) -> str:
    table = view.result.tables["regions"]
    values, order = table["mean_residual"], np.argsort(table["mean_residual"])
    if cut := len(order) > MOST_BARS:
        order = np.r_[order[: MOST_BARS // 2], order[-MOST_BARS // 2 :]]
    canvas.set_size_inches(WIDTH, 1 + 0.18 * len(order))
    axes = canvas.subplots()
    colours = np.where(values[order] > 0, COLOURS[1], COLOURS[0]).tolist()
    names = [shortened(name) for name in table["region"][order]]
    axes.barh(range(len(order)), values[order], color=colours, tick_label=names)
    axes.margins(y=0.01)
    axes.set(
        title=f"Mean residuals of {_subject(view.model)}",
        xlabel=f"Observed minus fitted {shortened(view.options.response)}",
    )
    return f"The mean residual for each {view.options.regions}." + cut * (
        f" Of {len(table):,}, the {MOST_BARS // 2} highest and lowest are shown."
    )


def _shade(axes: Axes, panel: Mapping[str, Array], values: Array, limit: float) -> Any:
    vertices, starts, region = panel["points"].astype(float), panel["starts"], panel["regions"]
    codes = np.full(len(vertices), Path.LINETO)
    codes[starts] = Path.MOVETO
    # A region's rings make one path, so that its holes stay open.
    first = np.flatnonzero(np.diff(region, prepend=-2))
    cuts = starts[first[1:]]
    paths = map(Path, np.split(vertices, cuts), np.split(codes, cuts), strict=True)
    shapes = PathCollection(
        list(paths),
        array=np.append(values, np.nan)[region[first]],
        cmap=colormaps[DIVERGING].with_extremes(bad=NO_DATA),
        clim=(-limit, limit),
        edgecolors="#444444",
        linewidths=0.3 if len(first) < 300 else 0.08,
        rasterized=len(vertices) > MOST_VECTOR_POINTS,
    )
    axes.add_collection(shapes, autolim=False)
    right, top = vertices.max(axis=0) + 5
    axes.set(xlim=(-5, right), ylim=(-5, top), aspect="equal")
    axes.set_axis_off()
    return shapes


def choropleth(canvas: Canvas, view: View[Any]) -> str:
    table, (main, *insets) = view.result.tables["regions"], view.result.state["map"]
    values, names = table["mean_residual"], table.labels["region"]
    # Among many regions, a few extreme ones would leave all the others white.
    limit = float(np.quantile(np.abs(values), 1 if len(values) < 200 else 0.99)) or 1.0
    width, height = main["points"].max(axis=0) + 1
    heights = [np.clip(6.2 * height / width, 1.5, 5.0), *([1.2] if insets else [])]
    canvas.set_size_inches(WIDTH, 0.5 + sum(heights))
    grid = canvas.add_gridspec(len(heights), MOST_INSETS, height_ratios=heights)
    axes = canvas.add_subplot(grid[0, :])
    shapes = _shade(axes, main, values, limit)
    for at, panel in enumerate(insets):
        inset = canvas.add_subplot(grid[1, at])
        _shade(inset, panel, values, limit)
        if len(held := set(panel["regions"].tolist()) - {-1}) == 1:
            inset.set_title(shortened(names[held.pop()], 20), fontsize=8, y=-0.02, va="top", pad=0)
    bar = canvas.colorbar(
        shapes,
        ax=canvas.axes[:],
        shrink=0.6,
        extend="both" if np.abs(values).max() > limit else "neither",
        label=f"Observed minus fitted {shortened(view.options.response)}",
    )
    bar.outline.set_visible(False)
    canvas.suptitle(f"Mean residuals of {_subject(view.model)}")
    return sentences(
        f"The mean residual for each {view.options.regions}: red where the model is too low and "
        f"blue where it is too high. It is highest in {names[values.argmax()]} and lowest in "
        f"{names[values.argmin()]}.",
        "Insets are not to scale." * bool(insets),
        "Grey regions have no rows." * any((p["regions"] < 0).any() for p in [main, *insets]),
    )


def _has_terms(model: Model[Any]) -> bool:
    return bool(model.result.state["curves"])


FIGURES: list[Figure[Any]] = [
    Figure("partial_residuals", partial(partial_residuals, FIRST_PANELS), True, True, _has_terms),
    Figure("all_terms", partial(partial_residuals, MOST_PANELS), False, True, _has_terms),
    Figure("map", choropleth, when=lambda model: bool(model.options.map)),
    Figure("regions", regions, when=lambda m: bool(m.options.regions and not m.options.map)),
]
