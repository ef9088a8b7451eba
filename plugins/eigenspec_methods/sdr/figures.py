"""The response against each direction, the eigenvalues, and the directions as a heatmap."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from eigenspec.plot import COLOURS, GREY, WIDTH, Axes, Canvas, heatmap, panels, points, shortened
from eigenspec.plugin import Array, Chunk, Figure, Model, View
from eigenspec_methods.common.wording import ENTRY, sentences
from eigenspec_methods.sdr.observations import Variables, counting

FIRST_PANELS = 4
MOST_PANELS = 24
MOST_CATEGORIES = 20
# Numbers with no more distinct values than this are drawn as categories.
FEW_VALUES = 7
MOST_EIGENVALUES = 40


def kept(model: Model[Any]) -> int:
    return len(model.result.tables["directions"].values)


def _trend(axes: Axes, x: Array, y: Array, weights: Array | None) -> None:
    """The mean of y in bins of equal count."""
    bins = np.array_split(np.argsort(x), min(20, max(2, len(x) // 25)))
    both = np.column_stack([x, y])
    means = [np.average(both[at], 0, None if weights is None else weights[at]) for at in bins]
    axes.plot(*np.transpose(means), color=COLOURS[1])


def _boxes(axes: Axes, x: Array, codes: Array, categories: list[str]) -> None:
    axes.boxplot(
        [x[codes == code] for code in range(len(categories))],
        positions=range(len(categories)),
        orientation="horizontal",
        widths=0.6,
        showfliers=False,
        manage_ticks=False,
        medianprops={"color": COLOURS[1]},
    )
    axes.set_yticks(range(len(categories)), [shortened(name, 20) for name in categories])


def response(most: int, canvas: Canvas, view: View[Any]) -> str:
    options, sample = view.options, view.sample
    variables = Variables.of(sample, options)
    chunk, weights = counting(sample.reduce(lambda rows: rows, _joined), options.weighting)
    projection: Any = view.result.projection
    scores, y = list(projection(chunk).items())[:most], variables.y(chunk)
    every = list(variables.categories)
    if not every and len(values := np.unique(y)) <= FEW_VALUES:
        every, y = [f"{value:zg}" for value in values], values.searchsorted(y)
    categories = every[:MOST_CATEGORIES]
    height = max(2.3, 0.2 * len(categories))
    grid = panels(canvas, len(scores), FIRST_PANELS, height, sharey=True)
    for axes, (name, x) in zip(grid, scores, strict=True):
        if categories:
            _boxes(axes, x, y, categories)
        else:
            points(axes, x, y)
            _trend(axes, x, y, weights)
        axes.set_xlabel(f"{name} score")
        axes.locator_params(axis="x", nbins=3 if len(scores) > 2 else 6)
    canvas.suptitle(f"{shortened(options.response)} against each direction")
    canvas.supylabel(shortened(options.response))
    return sentences(
        "Quartiles of the scores in each category."
        if categories
        else "Rows in blue, and the mean response along each direction in orange.",
        f"The first {most} of {kept(view.model)} directions." * (kept(view.model) > most),
        f"The first {MOST_CATEGORIES} categories." * (len(every) > MOST_CATEGORIES),
        view.sample_note,
    )


def _joined(first: Chunk, second: Chunk) -> Chunk:
    return Chunk.concat([first, second])


def eigenvalues(canvas: Canvas, view: View[Any]) -> str:
    values = view.result.tables["eigenvalues"]["eigenvalue"][:MOST_EIGENVALUES]
    count, at = kept(view.model), np.arange(1, len(values) + 1)
    canvas.set_size_inches(WIDTH, 2.2)
    axes = canvas.subplots()
    axes.bar(at, values, color=np.where(at <= count, COLOURS[0], "#c4c8cf").tolist())
    axes.axhline(0, color=GREY, linewidth=0.7)
    title = f"Eigenvalues for {shortened(view.options.response)}"
    axes.set(title=title, xlabel="Direction", ylabel="Eigenvalue", xlim=(0.4, len(at) + 0.6))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    return f"The kernel's eigenvalues, largest in magnitude first. Blue marks the {count} kept."


def directions(canvas: Canvas, view: View[Any]) -> str:
    table = view.result.tables["standardised_directions"]
    axes = heatmap(canvas, table.array, table.labels["variable"], list(table.values), ENTRY)
    axes.set_title(f"Standardised directions for {shortened(view.options.response)}")
    return (
        "Each standardised predictor's entry in each direction. Red is positive and blue negative."
    )


FIGURES: list[Figure[Any]] = [
    Figure("response", partial(response, FIRST_PANELS), True, True, lambda m: kept(m) > 0),
    Figure("response_all", partial(response, MOST_PANELS), False, True, lambda m: kept(m) > 0),
    Figure("eigenvalues", eigenvalues),
    Figure("directions", directions, default=False, when=lambda m: kept(m) > 0),
]
