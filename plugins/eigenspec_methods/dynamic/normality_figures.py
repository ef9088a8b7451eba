"""The figures of the normality diagnostics."""

from __future__ import annotations

from typing import Any

import numpy as np
lazy from matplotlib.colors import BoundaryNorm, ListedColormap

from eigenspec.plot import COLOURS, DIVERGING, GREY, SEQUENTIAL, Canvas, panels, shortened
from eigenspec.plugin import Array, Figure, Model, View
from eigenspec_methods.dynamic.diagnostics import TESTS
from eigenspec_methods.dynamic.timeplots import MOST_BINS, Bins, cycle_label

MOST_PANELS = 10
SMALLEST_P = 1e-8


def _windowed(model: Model[Any]) -> bool:
    return model.options.window is not None


def _bins(view: View[Any]) -> Bins:
    """Wide enough that each holds a tested window, where only some were."""
    times, cycle = view.result.tables["p_values"]["time"], view.options.cycle
    every, finest = view.result.state["every"], Bins.over(times, cycle, len(times))
    return Bins.over(times, cycle, min(MOST_BINS, max(1, len(finest.centres) // every)))


def distances(canvas: Canvas, view: View[Any]) -> str:
    expected, seen = view.result.state["expected"], view.result.state["distances"]
    canvas.set_size_inches(4.8, 3.6)
    axes = canvas.subplots()
    axes.plot(expected, expected, color=GREY, linewidth=1)
    axes.plot(expected, seen, "o", markersize=3)
    axes.set(
        title="Squared Mahalanobis distances",
        xlabel="Quantile in a normal sample",
        ylabel="Quantile in the data",
    )
    return "On the whole data. Normal data follow the line; points above it mean heavy tails."


def p_values(canvas: Canvas, view: View[Any]) -> str:
    options, table = view.options, view.result.tables["p_values"]
    bins = _bins(view)
    logs = {name: np.log10(table[test].clip(SMALLEST_P)) for test, name in TESTS.items()}
    alpha, averaged = options.alpha, bins.note.replace(".", " on the log scale.")
    if not options.cycle:
        stack = panels(canvas, len(logs), 1, 1.05, sharex=True, sharey=True)
        for axes, (name, values) in zip(stack, logs.items(), strict=True):
            axes.plot(bins.centres, bins.line(values), linewidth=0.9)
            axes.axhline(np.log10(alpha), color=COLOURS[1], linestyle="--", linewidth=0.9)
            axes.set_title(name, loc="left", pad=3)
        stack[0].set_yticks([-8, -4, 0], ["≤ 10⁻⁸", "10⁻⁴", "1"])
        stack[0].set_ylim(-8.4, 0.4)
        bins.label(stack[-1], shortened(options.time))
        canvas.suptitle("Normality p-values over time")
        canvas.supylabel("p-value")
        return f"Below the dashed line, normality is rejected at {alpha:g}.{averaged}"
    limits = [alpha / 5000, alpha / 50, alpha / 5, alpha, 1]
    shades = ListedColormap(["#7f2704", "#e6550d", "#fdbe85", "#2b7bba"])
    norm = BoundaryNorm(np.log10(limits), shades.N, clip=True)
    stack = panels(canvas, len(logs), 2, 1.5, sharex=True, sharey=True)
    for axes, (name, values) in zip(stack, logs.items(), strict=True):
        image = bins.surface(axes, bins.means(values), cmap=shades, norm=norm)
        axes.set_title(name, loc="left", pad=3)
    for axes in stack[2:]:
        bins.label(axes, shortened(options.time), 6)
    bar = canvas.colorbar(image, ax=stack, label="p-value", shrink=0.8, aspect=22, pad=0.02)
    bar.set_ticks(np.log10(limits).tolist(), labels=["0", *(f"{limit:g}" for limit in limits[1:])])
    canvas.suptitle("Normality p-values over time")
    canvas.supylabel(cycle_label(options.cycle))
    return (
        f"In blue windows normality is not rejected at {alpha:g}; in orange and brown ones it is. "
        f"Windows with no result are white.{averaged}"
    )


def _over_time(
    canvas: Canvas, view: View[Any], columns: dict[str, Array], title: str, unit: str, **style: Any
) -> str:
    """A panel for each column: a line, or with a cycle a surface."""
    options, shown = view.options, list(columns)[:MOST_PANELS]
    bins = _bins(view)
    stack = panels(canvas, len(shown), 1, 1.15 if len(shown) > 1 else 2.2, sharex=True)
    for axes, name in zip(stack, shown, strict=True):
        if options.cycle:
            image = bins.surface(axes, bins.means(columns[name]), **({"cmap": SEQUENTIAL} | style))
            canvas.colorbar(image, cax=axes.inset_axes((1.015, 0, 0.018, 1)))
        else:
            axes.plot(bins.centres, bins.line(columns[name]), linewidth=0.9)
        axes.set_title(shortened(name, 60), loc="left", pad=3)
    bins.label(stack[-1], shortened(options.time))
    canvas.suptitle(f"{title} ({unit})" if options.cycle else title)
    canvas.supylabel(cycle_label(options.cycle) if options.cycle else unit.capitalize())
    cut = f" The first {MOST_PANELS} of {len(columns):,} are shown." * (len(columns) > MOST_PANELS)
    return f"{title}, in each window.{bins.note}{cut}"


def outliers(canvas: Canvas, view: View[Any]) -> str:
    counts = {"By Mahalanobis distance": view.result.tables["outliers"]["multivariate"]}
    return _over_time(canvas, view, counts, "Outliers", "rows")


def _rolling(table: str, title: str, unit: str, **style: Any) -> Figure[Any]:
    def draw(canvas: Canvas, view: View[Any]) -> str:
        return _over_time(
            canvas, view, dict(view.result.tables[table].values), title, unit, **style
        )

    return Figure(table, draw, default=False, when=lambda model: table in model.result.tables)


FIGURES: list[Figure[Any]] = [
    Figure("distances", distances, when=lambda model: not _windowed(model)),
    Figure("p_values", p_values, when=_windowed),
    Figure("outliers", outliers, default=False, when=_windowed),
    _rolling("rolling_means", "Rolling means", "the variables' own units"),
    _rolling("rolling_sds", "Rolling standard deviations", "the variables' own units"),
    _rolling(
        "rolling_correlations",
        "Rolling correlations",
        "Pearson's r",
        cmap=DIVERGING,
        vmin=-1,
        vmax=1,
    ),
]
