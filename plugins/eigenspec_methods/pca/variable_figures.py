"""Figures of the variables, which need no rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from eigenspec.plot import (
    COLOURS,
    GREY,
    WIDTH,
    Axes,
    Canvas,
    arrows,
    heatmap,
    label_points,
    panels,
    shortened,
)
from eigenspec.plugin import Array, View
from eigenspec_methods.common.wording import sentences
from eigenspec_methods.pca.layout import component_names, cut_note, longest, pair_panels

MOST_COMPONENTS = 12
MOST_PANELS = 6
TOP_CONTRIBUTORS = 10
MOST_BARS = 40
MOST_DRAWN = 300
HALF_EXPLAINED = 0.5


def loadings(canvas: Canvas, view: View[Any], name: str = "loadings") -> str:
    table = view.result.tables[name]
    names = list(table.values)[:MOST_COMPONENTS]
    values = table.array[:, : len(names)]
    limit = max(1, np.abs(values).max()) if getattr(view.options, "scale", True) else None
    axes = heatmap(canvas, values, table.labels["variable"], names, "Loading", limit)
    axes.set_title("Loadings" if name == "loadings" else "Loadings before rotation")
    span = f"{names[0]} to {names[-1]}" if len(names) > 1 else names[0]
    return f"Each variable's loading on {span}. Red is positive and blue negative."


def circles(shade: str, canvas: Canvas, view: View[Any]) -> str:
    tables, variables = view.result.tables, np.array(view.options.columns)
    sd, values = view.result.state["sd"], view.result.state["eigenvalues"]
    correlations = tables["loadings"].array / np.where(sd > 0, sd, np.inf)[:, None]
    grid = pair_panels(canvas, view.model, "Correlation circle", "correlation")
    if len(grid) == 1:
        canvas.set_figheight(4.9)
    # Over a plane, cos² adds up, and contributions are averaged with the eigenvalues as weights.
    shades = [
        np.nan_to_num(tables[shade].array[:, pair])
        @ (np.ones(2) if shade == "cos2" else values[[*pair]] / values[[*pair]].sum())
        for _, pair in grid
    ]
    top, turn = 1 if shade == "cos2" else np.max(shades), np.linspace(0, 2 * np.pi, 181)
    for (axes, pair), shading in zip(grid, shades, strict=True):
        drawn = np.argsort(shading, kind="stable")[-MOST_DRAWN:]
        axes.plot(np.cos(turn), np.sin(turn), color=GREY, linewidth=0.8)
        legend = arrows(axes, correlations[drawn][:, pair], shading[drawn], top)
        # Arrows bunch along the first component, and their names need room beyond the circle.
        reach = 1.7 if len(grid) == 1 else 1.25
        axes.set(xlim=(-reach, reach), ylim=(-1.25, 1.25), aspect="equal")
        axes.set(xticks=[-1, -0.5, 0, 0.5, 1], yticks=[-1, -0.5, 0, 0.5, 1])
    label = "cos² in the plane" if shade == "cos2" else "Contribution to the plane (%)"
    below: dict[str, Any] = {"location": "bottom", "aspect": 40, "shrink": 0.6, "pad": 0.04}
    bar = below if len(grid) > 1 else {"shrink": 0.7}
    canvas.colorbar(legend, ax=[axes for axes, _ in grid], label=label, **bar)
    named = [
        name_variables(axes, correlations[:, pair], variables, len(grid), view, pair, lines=True)
        for axes, pair in grid
    ]
    return sentences(
        "Each variable's correlations with a pair of components. An arrow that reaches the circle "
        f"lies wholly in that plane. Darker arrows have a higher {label.split(' (')[0].lower()}.",
        *named[:1],
    )


def name_variables(
    axes: Axes,
    tips: Array,
    variables: Array,
    panel_count: int,
    view: View[Any],
    pair: tuple[int, int],
    lines: bool,
) -> str:
    """Label the variables, add the supplementary ones, and say so for the caption."""
    named = longest(tips, panel_count)
    tips, names, colours = tips[named], variables[named].tolist(), ["black"] * len(named)
    if extra := view.result.tables.get("supplementary"):
        beside = np.nan_to_num(extra.array[:, pair])
        shown = longest(beside, panel_count)
        axes.scatter(
            beside[shown, 0], beside[shown, 1], marker="D", s=18, color=COLOURS[1], zorder=4
        )
        tips, names = np.vstack([tips, beside[shown]]), [*names, *extra["variable"][shown]]
        colours += [COLOURS[1]] * len(shown)
    label_points(axes, tips[:, 0], tips[:, 1], names, colours, arrows=lines, backed=lines)
    note = "Orange diamonds are supplementary variables' correlations with the scores."
    return sentences(cut_note(len(named), len(variables)), note * bool(extra))


def contributions(canvas: Canvas, view: View[Any]) -> str:
    table, names = view.result.tables["contributions"], component_names(view.model)[:MOST_PANELS]
    even, shown = 100 / len(table), min(len(table), TOP_CONTRIBUTORS)
    canvas.suptitle("Contributions of the variables")
    grid = panels(canvas, len(names), across=2, height=0.7 + 0.16 * shown)
    for axes, name in zip(grid, names, strict=True):
        _bars(axes, table[name], view.options.columns, shown, even)
        axes.set(title=name, xlabel="Contribution (%)")
    return (
        f"The {shown} largest contributions to each component. The dashed line, at {even:.3g}%, is "
        "what each variable would give if all gave alike."
    )


def communalities(canvas: Canvas, view: View[Any]) -> str:
    h2 = np.nan_to_num(view.result.tables["communalities"]["h2"])
    shown = min(len(h2), MOST_BARS)
    canvas.set_size_inches(WIDTH, 1.1 + 0.19 * shown)
    axes = canvas.subplots()
    # If they do not all fit, the variables that are explained worst are the ones to see.
    kept = np.argsort(h2, kind="stable")[:shown]
    _bars(axes, h2[kept], np.array(view.options.columns)[kept], shown, HALF_EXPLAINED)
    axes.set(title="Communalities", xlabel="Share of the variance explained (h²)")
    axes.set_xlim(0, max(1, h2.max()))
    return sentences(
        "How much of each variable's variance is kept. Grey bars fall short of half.",
        f"These are the {shown} lowest." * (shown < len(h2)),
    )


def _bars(axes: Axes, values: Array, names: Any, shown: int, reference: float) -> None:
    order = np.argsort(-values, kind="stable")[:shown]
    axes.barh(range(shown), values[order], color=np.where(values[order] >= reference, COLOURS[0],
                                                          "#b6bcc6"))  # fmt: skip
    axes.axvline(reference, color=COLOURS[1], linestyle="--", linewidth=1)
    _name_rows(axes, [names[at] for at in order])


def _name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [shortened(name, 22) for name in names], fontsize=8)
    axes.set_ylim(len(names) - 0.4, -0.6)


def intervals(canvas: Canvas, view: View[Any]) -> str:
    names, variables = component_names(view.model), view.options.columns
    cells = view.result.tables["loading_intervals"].array.reshape(len(variables), len(names), 4)
    shown = np.sort(np.argsort(-np.abs(cells[..., 0]).max(axis=1), kind="stable")[:MOST_BARS])
    names = names[:MOST_PANELS]
    canvas.suptitle("Bootstrap intervals of the loadings")
    grid = panels(canvas, len(names), across=3, height=0.8 + 0.16 * len(shown), sharey=True)
    for at, axes in enumerate(grid):
        estimate, _, lower, upper = cells[shown, at].T
        axes.axvline(0, color=GREY, linewidth=0.7)
        axes.hlines(range(len(shown)), lower, upper, color=COLOURS[0], linewidth=1.6)
        axes.plot(estimate, range(len(shown)), "o", color="black", markersize=2.5)
        axes.set(title=names[at], xlabel="Loading")
        axes.grid(axis="y")
    _name_rows(grid[0], [variables[at] for at in shown])
    return sentences(
        f"Each loading with its {100 * (1 - view.options.alpha):g}% percentile interval.",
        f"These are the {len(shown)} variables that load most." * (len(shown) < len(variables)),
    )
