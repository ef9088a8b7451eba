"""The figures of dynamic PCA."""

from __future__ import annotations

from typing import Any

import numpy as np

from eigenspec.plot import COLOURS, GREY, SEQUENTIAL, WIDTH, Axes, Canvas, panels, shortened
from eigenspec.plugin import Array, Figure, View
from eigenspec_methods.common.wording import ENTRY
from eigenspec_methods.dynamic.scoring import component_names, directions_at
from eigenspec_methods.dynamic.timeplots import Bins, cycle_axis, cycle_label, trailing_means
from eigenspec_methods.dynamic.windows import cycle_positions, length_of, position_name

MOST_COMPONENTS = 5
MOST_VARIABLES = 10
# The height of a row of the grid, in which coefficients run from −1 to 1.
ROW = 2.7
EXPLAINED = "Variance explained (%)"


def _shares(view: View[Any], most: int) -> dict[str, Array]:
    """The leading components' percentages, and their sum."""
    table = view.result.tables["explained_variance"]
    shares = {name: 100 * table[name] for name in component_names(view.result)[:most]}
    if 1 < len(shares) < len(view.options.columns):
        shares[" + ".join(shares)] = np.sum(list(shares.values()), axis=0)
    return shares


def explained_variance(canvas: Canvas, view: View[Any]) -> str:
    options, shares = view.options, _shares(view, 2)
    bins = Bins.over(view.result.tables["explained_variance"]["time"], options.cycle)
    if not options.cycle:
        canvas.set_size_inches(WIDTH, 3.4)
        axes = canvas.subplots()
        for name, values in shares.items():
            axes.plot(bins.centres, bins.line(values), label=name, linewidth=1)
        axes.set(title="Explained variance over time", ylabel=EXPLAINED, ylim=(0, 100))
        bins.label(axes, shortened(options.time))
        canvas.legend(loc="outside lower center", ncols=3)
        return f"Each window's share of the variance. Breaks have no result.{bins.note}"
    stack = panels(canvas, len(shares), 1, 1.55, sharex=True)
    for axes, (name, values) in zip(stack, shares.items(), strict=True):
        image = bins.surface(axes, bins.means(values), cmap=SEQUENTIAL)
        bar = canvas.colorbar(image, cax=axes.inset_axes((1.015, 0, 0.018, 1)), label="%")
        bar.outline.set_visible(False)
        axes.set_title(name, loc="left", pad=3)
    bins.label(stack[-1], shortened(options.time))
    canvas.suptitle(f"Explained variance by {options.cycle} and date")
    canvas.supylabel(cycle_label(options.cycle))
    return (
        "The percentage of each window's variance that the leading components explain, each panel "
        f"on its own scale. Windows with no result are white.{bins.note}"
    )


def cycle(canvas: Canvas, view: View[Any]) -> str:
    table, kind = view.result.tables["cycle_means"], view.options.cycle
    places, names = table["cycle"], component_names(view.result)[:3]
    left, right = panels(canvas, 2, 2, 2.9, sharey=True)
    for name, marker in zip(names, "os^", strict=False):
        left.plot(places, 100 * table[name], marker=marker, markersize=3, label=name)
    left.set(title="Mean explained variance", ylabel=EXPLAINED, ylim=(0, 100))
    canvas.legend(loc="outside lower left", ncols=3)
    windows = view.result.tables["explained_variance"]
    first, at = 100 * windows[names[0]], cycle_positions(windows["time"].view(np.int64), kind)
    low, lower, median, upper, high = np.transpose(
        [np.nanpercentile(first[at == place], [0, 25, 50, 75, 100]) for place in places]
    )
    reach, whiskers = 1.5 * (upper - lower), []
    for place, bottom, top in zip(places, lower - reach, upper + reach, strict=True):
        inside = first[(at == place) & (first >= bottom) & (first <= top)]
        whiskers.append((inside.min(), inside.max()))
    ends = np.transpose(whiskers)
    right.vlines(places, low, high, color=GREY, linewidth=0.8, linestyles=":")
    right.vlines(places, *ends, color=GREY, linewidth=0.8)
    points = min(20, 150 / (np.ptp(places) + 1))
    right.vlines(places, lower, upper, color=COLOURS[5], linewidth=points)
    right.plot(places, median, "_", color="black", markersize=points)
    right.set(title=f"{names[0]} in each window", xlim=(places[0] - 0.7, places[-1] + 0.7))
    for axes in (left, right):
        cycle_axis(axes, places, kind)
        axes.grid(axis="y")
    return (
        "Left: the mean share of the variance at each place in the cycle. Right: box plots of the "
        "first component's share, with whiskers to the last value within 1.5 interquartile ranges "
        "and dots on to the extremes."
    )


def _drawn_places(view: View[Any]) -> list[int]:
    table = view.result.tables["cycle_means"]
    if not view.options.cycle:
        return [0]
    first = table.array[:, 0]
    extremes = table["cycle"][[first.argmax(), first.argmin()]].tolist()
    return list(dict.fromkeys(view.options.draw_at or extremes))


def _draw_place(grid: list[Axes], view: View[Any], place: int, order: int, shown: Array) -> None:
    """The smoothed directions at one place in the cycle, and their mean sizes."""
    kind, times = view.options.cycle, view.result.tables["explained_variance"]["time"]
    own = np.flatnonzero(cycle_positions(times.view(np.int64), kind) == place)
    ticks, reach = times[own].view(np.int64), view.result.state["reach"][own]
    bins, vectors = Bins.over(times[own], kind, 200), directions_at(view.result, own)
    colour, left = COLOURS[order], 0.02 + 0.05 * len(grid) * order
    for component, axes in enumerate(grid):
        for row, values in enumerate(vectors[:, component, shown].T):
            smooth = bins.line(trailing_means(ticks, reach, values))
            (line,) = axes.plot(bins.centres, smooth - ROW * row, color=colour, linewidth=1)
            axes.text(
                left, 1.06 - ROW * row, f"{np.nanmean(np.abs(values)):.2f}", color=colour,
                fontsize=7, transform=axes.get_yaxis_transform(), in_layout=False,
            )  # fmt: skip
    if kind:
        line.set_label(position_name(place, kind))


def directions(canvas: Canvas, view: View[Any]) -> str:
    """One axes per component, with the variables stacked in it: a grid of axes draws slowly."""
    options, tables, p = view.options, view.result.tables, len(view.options.columns)
    names = component_names(view.result)[:MOST_COMPONENTS]
    sizes = tables["mean_absolute_coefficients"][names[0]].reshape(-1, p).mean(axis=0)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_VARIABLES])
    levels = -ROW * np.arange(len(shown))
    whole = Bins.over(tables["explained_variance"]["time"], options.cycle)
    grid = panels(canvas, len(names), len(names), 0.9 + 0.78 * len(shown))
    for order, place in enumerate(_drawn_places(view)):
        _draw_place(grid, view, place, order, shown)
    for axes, name in zip(grid, names, strict=True):
        for level in levels:
            axes.axhspan(level - 1, level + 1, color="#f3f4f6", linewidth=0)
        axes.hlines(levels, *whole.edges[[0, -1]], color=GREY, linewidth=0.4, zorder=1)
        axes.set(title=name, ylim=(levels[-1] - 1.05, 1.55), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.tick_params(labelsize=7.5)
        whole.label(axes, "", 4 if len(names) > 2 else 5)
    grid[0].set_yticks(levels, [shortened(options.columns[at], 18) for at in shown], fontsize=9)
    grid[0].set_ylabel(f"{ENTRY} (each band is −1 to 1)")
    grid[len(grid) // 2].set_xlabel(f"{shortened(options.time)} (window's end)")
    canvas.suptitle("Directions over time")
    if options.cycle:
        canvas.legend(loc="outside lower center", ncols=4)
    return (
        f"Each variable's entry in each direction, smoothed by a mean over "
        f"{length_of(options)}. The line across each band is zero, and the numbers are mean "
        "absolute entries."
        + f" The {MOST_VARIABLES} variables largest in {names[0]} are shown."
        * (p > MOST_VARIABLES)
    )


FIGURES: list[Figure[Any]] = [
    Figure("explained_variance", explained_variance),
    Figure("cycle", cycle, when=lambda model: model.options.cycle is not None),
    Figure("directions", directions),
]
