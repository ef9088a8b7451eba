"""Figures of the rows, drawn from a sample so that they stay light at any size."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
lazy from matplotlib.lines import Line2D

from eigenspec.plot import (
    COLOURS,
    FEW_DOTS,
    GREY,
    MOST_DOTS,
    WIDTH,
    Axes,
    Canvas,
    arrows,
    label_points,
    points,
    shortened,
)
from eigenspec.plugin import Array, Chunk, View, in_label_order
from eigenspec_methods.common.wording import sentences
from eigenspec_methods.pca.association import Recipe
from eigenspec_methods.pca.layout import component_names, longest, pair_panels
from eigenspec_methods.pca.outliers import distances

MOST_SIDES = 6
MOST_VIOLINS = 12
MARKERS = "os^Dv"
# The palette's last colour, yellow, is too faint for dots.
GROUP_COLOURS = COLOURS[:-1]
MOST_GROUPS = 14
# With many rows, this share at each end is left out, or a few would squeeze the rest into a dot.
EDGE = 0.0005

Groups = dict[str, Array]


def _sampled(view: View[Any]) -> tuple[Array, Array, Groups]:
    """The complete rows of the sample, their scores, and each group's positions among them."""
    recipe, group = Recipe.of(view.options), view.options.group
    projection: Any = view.result.projection
    rows = view.sample.requiring(())
    x = rows.array(recipe.names)
    used: Array = ~np.isnan(x.sum(axis=1))
    if recipe.weighting:
        used &= (rows.array(recipe.weight_columns) > 0).all(axis=1)
    groups: Groups = {}
    if group:
        found = Chunk(rest=rows.frame([group]).filter(used)).positions_by(group)
        largest = sorted(in_label_order(found), key=lambda level: -len(found[level]))
        groups = {level: np.sort(found[level]) for level in in_label_order(largest[:MOST_GROUPS])}
    return x[used], projection.array(x[used]), groups


def _central(x: Array) -> Array:
    """Which rows to show."""
    if len(x) <= MOST_DOTS:
        return np.ones(len(x), bool)
    low, high = np.quantile(x, [EDGE, 1 - EDGE], axis=0)
    return ((x >= low) & (x <= high)).all(axis=1)


def _rows_note(view: View[Any], count: int, trimmed: bool = True) -> str:
    return sentences(
        "Darker shades hold more rows, and the outermost 0.1% on each axis are left out."
        * (trimmed and count > MOST_DOTS),
        "Rows are drawn without their weights." * bool(view.options.weighting),
        view.sample_note,
    )


def _styles(groups: Groups, count: int) -> list[tuple[str, str]]:
    """Each group's colour and marker. Shapes cannot be told apart in a crowd of small dots."""
    crowded = FEW_DOTS <= count <= MOST_DOTS and len(groups) <= len(GROUP_COLOURS)
    markers = cycle("o" if crowded else MARKERS)
    return list(islice(zip(cycle(GROUP_COLOURS), markers), len(groups)))


def _cloud(axes: Axes, xy: Array, groups: Groups, colour: str, size: float) -> None:
    """Dots by group; or with many rows their density, and each group's mean and spread."""
    colours, markers = np.full((2, len(xy)), "", object)
    for at, (tint, marker) in zip(groups.values(), _styles(groups, len(xy)), strict=True):
        if len(xy) <= MOST_DOTS:
            colours[at], markers[at] = tint, marker
        elif len(at) > 1:
            axes.plot(*_ellipse(xy[at]).T, color=tint, linewidth=1)
            axes.plot(*xy[at].mean(axis=0), marker, color=tint, markersize=5, zorder=4)
    if (other := _central(xy) & (markers == "")).any():
        points(axes, xy[other, 0], xy[other, 1], GREY if groups else colour, size)
    # In a random order, so that the last group does not hide the others.
    order, few = np.random.default_rng(0).permutation(len(xy)), len(xy) < FEW_DOTS
    for marker in sorted({*markers} - {""}):
        at = order[markers[order] == marker]
        axes.scatter(xy[at, 0], xy[at, 1], size * (3 if few else 1.3), colours[at], marker=marker,
                     alpha=0.75 if few else 0.6, linewidths=0, rasterized=not few)  # fmt: skip


def _ellipse(xy: Array) -> Array:
    """One standard deviation from the mean in every direction."""
    values, vectors = np.linalg.eigh(np.cov(xy.T))
    turn = np.linspace(0, 2 * np.pi, 49)
    ring = np.column_stack([np.cos(turn), np.sin(turn)]) * np.sqrt(np.maximum(values, 0))
    return xy.mean(axis=0) + ring @ vectors.T


def _legend(canvas: Canvas, view: View[Any], groups: Groups, count: int) -> str:
    if not groups:
        return ""
    marks = [Line2D([], [], color=c, marker=m, linewidth=0) for c, m in _styles(groups, count)]
    labels, title = [shortened(level, 20) for level in groups], shortened(view.options.group)
    canvas.legend(marks, labels, ncols=4, title=title, loc="outside lower center")
    return sentences(
        f"Marks and ellipses give the mean and standard deviation at each {view.options.group}."
        if count > MOST_DOTS
        else f"Rows are coloured by {view.options.group}.",
        f"No more than its {MOST_GROUPS} largest levels are shown." * (len(groups) == MOST_GROUPS),
    )


def biplot(canvas: Canvas, view: View[Any]) -> str:
    _, scores, groups = _sampled(view)
    loadings, variables = view.result.tables["loadings"].array, np.array(view.options.columns)
    grid, labels = pair_panels(canvas, view.model, "Biplot", "score"), []
    for axes, pair in grid:
        xy, named = scores[:, pair], longest(loadings[:, pair], len(grid))
        _cloud(axes, xy, groups, "#9ca3af", 6 if len(grid) == 1 else 3)
        tips = loadings[named][:, pair]
        # Far-off rows widen the axes, so the arrows grow with them.
        farthest = np.abs(xy[_central(xy)]).max(initial=0)
        reach = max(3 * np.sqrt(np.mean(xy**2)), 0.5 * farthest) if len(xy) else 3
        tips = tips * reach / np.hypot(*tips[0])
        arrows(axes, tips, colour="#1f2937" if groups else COLOURS[1])
        # Names lie beside the tips, and a single panel has the width for them.
        axes.update_datalim(tips * (1.6 if len(grid) == 1 else 1.25, 1.25))
        axes.use_sticky_edges = False
        axes.set_aspect("equal", adjustable="datalim")
        axes.autoscale()
        labels.append((axes, tips[:, 0], tips[:, 1], variables[named].tolist()))
    coloured = _legend(canvas, view, groups, len(scores))
    for placing in labels:
        label_points(*placing, arrows=True, backed=True)
    return sentences(
        "The rows' scores, with the loadings as arrows on a common scale.",
        f"The {len(named)} longest arrows are shown." * (len(named) < len(variables)),
        coloured,
        _rows_note(view, len(scores)),
    )


def _matrix(
    canvas: Canvas,
    view: View[Any],
    title: str,
    groups: Groups,
    across: tuple[Array, Sequence[str]],
    down: tuple[Array, Sequence[str]] | None = None,
) -> str:
    """Each of `down` against each of `across`; without it, the lower half of all the pairs."""
    (x, x_names), (y, y_names) = across, down or across
    wide, high = min(len(x_names), MOST_SIDES), min(len(y_names), MOST_SIDES)
    side = min(2.2, WIDTH / wide)
    canvas.set_size_inches(max(4, side * wide), 0.9 + min(side, 8 / high) * high * 0.9)
    canvas.suptitle(title)
    cells = canvas.add_gridspec(high, wide)
    for row, column in np.ndindex(high, wide):
        if not down and column > row:
            continue
        axes = canvas.add_subplot(cells[row, column])
        if not down and column == row:
            shown = x[_central(x[:, [row]]), row]
            axes.hist(shown, 30, color="#9ca3af", histtype="stepfilled")
            axes.set_yticks([])
        else:
            _cloud(axes, np.column_stack([x[:, column], y[:, row]]), groups, COLOURS[0], 3)
            axes.locator_params(axis="y", nbins=3)
        axes.locator_params(axis="x", nbins=3, steps=[1, 2, 5, 10])
        axes.ticklabel_format(useOffset=False)
        axes.tick_params(labelsize=7)
        axes.set(xlabel=shortened(x_names[column], 16), ylabel=shortened(y_names[row], 16))
        axes.label_outer()
    return sentences(
        "The diagonal has histograms." * (not down),
        f"The first {MOST_SIDES} are shown." * (max(len(x_names), len(y_names)) > MOST_SIDES),
        _legend(canvas, view, groups, len(x)),
        _rows_note(view, len(x)),
    )


def scatter_variables(canvas: Canvas, view: View[Any]) -> str:
    x, _, groups = _sampled(view)
    note = _matrix(canvas, view, "The variables in pairs", groups, (x, view.options.columns))
    return f"Each pair of variables, in their own units. {note}"


def scatter_scores(canvas: Canvas, view: View[Any]) -> str:
    _, scores, groups = _sampled(view)
    across = (scores, component_names(view.model))
    return f"Each pair of scores. {_matrix(canvas, view, 'The scores in pairs', groups, across)}"


def variables_by_scores(canvas: Canvas, view: View[Any]) -> str:
    x, scores, groups = _sampled(view)
    sides = (scores, component_names(view.model)), (x, view.options.columns)
    note = _matrix(canvas, view, "The variables against the scores", groups, *sides)
    return sentences("Each variable, in its own units, against each score.", note)


def score_distributions(canvas: Canvas, view: View[Any]) -> str:
    scores, names = _sampled(view)[1], component_names(view.model)[:MOST_VIOLINS]
    canvas.set_size_inches(WIDTH, 3.6)
    axes = canvas.subplots()
    for at, score in enumerate(scores.T[: len(names)] if len(scores) else ()):
        # A smoothed histogram stands in for a kernel density, at a fraction of its cost.
        counts, edges = np.histogram(score, 160)
        reach = np.clip(1.06 * score.std() * len(score) ** -0.2 / (edges[1] - edges[0]), 0.5, 40)
        kernel = np.exp(-0.5 * (np.arange(-79, 80) / reach) ** 2)
        density = np.convolve(counts, kernel, "same")
        half, heights = 0.42 * density / density.max(), np.linspace(edges[0], edges[-1], 160)
        axes.fill_betweenx(heights, at - half, at + half, color=COLOURS[5], linewidth=0)
        low, q1, median, q3, high = np.quantile(score, [0, 0.25, 0.5, 0.75, 1])
        axes.vlines([at, at], [low, q1], [high, q3], color="black", linewidth=[0.7, 6])
        axes.plot(at, median, "o", color="white", markersize=3.5)
    axes.set_xticks(range(len(names)), names)
    axes.set(title="Distributions of the scores", ylabel="Score", xlim=(-0.6, len(names) - 0.4))
    return sentences(
        "The density of each score, with its range, quartiles and median.",
        _rows_note(view, len(scores), trimmed=False),
    )


def outliers(canvas: Canvas, view: View[Any]) -> str:
    x, summary = _sampled(view)[0], view.result.summary
    found = distances(view.result, Chunk(x, view.options.columns))
    flagged, limit = (
        found["t2_flag"] | found["residual_flag"],
        float(summary["residual_limit"] or 0),
    )
    across, up = np.sqrt(found["t2"]), np.sqrt(found["residual"])
    axes = canvas.subplots()
    axes.set(title="Outliers", xlabel="Distance within the components (√T²)")
    if limit > 0:
        points(axes, across[~flagged], up[~flagged], GREY)
        axes.scatter(across[flagged], up[flagged], s=7, color=COLOURS[1], linewidths=0,
                     rasterized=bool(flagged.sum() > 300))  # fmt: skip
        axes.axhline(np.sqrt(limit), color="black", linestyle="--", linewidth=0.8)
        axes.set(ylabel="Distance from them (√residual)", ylim=(0, None))
    else:
        # With every component kept, no row has a residual.
        axes.hist(across, 60, color=GREY)
        axes.set(ylabel="Rows")
    t2_limit = float(summary["t2_limit"] or np.nan)
    axes.axvline(np.sqrt(t2_limit), color="black", linestyle="--", linewidth=0.8)
    axes.set_xlim(0, None)
    return sentences(
        f"Each row's distances, with their limits at level {view.options.alpha:g} dashed.",
        "Flagged rows are orange." * (limit > 0),
        view.sample_note,
    )
