"""Ready-made figures for any result that has the tables `eigenvalues` and `directions`."""

from __future__ import annotations

from typing import Any

import numpy as np

from eigenspec.contract.method import Figure, View
from eigenspec.plot import COLOURS, GREY, WIDTH, Canvas, heatmap
from eigenspec.wording import counted


def _eigenvalues(canvas: Canvas, view: View[Any]) -> str:
    values = view.result.tables["eigenvalues"]["eigenvalue"]
    kept = len(view.result.tables["directions"].values)
    order = np.arange(1, len(values) + 1)
    canvas.set_size_inches(0.7 * WIDTH, 3)
    axes = canvas.subplots()
    axes.bar(order, values, color=[COLOURS[0] if at <= kept else GREY for at in order])
    axes.set(title="Eigenvalues", xlabel="Direction", ylabel="Eigenvalue")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    return f"The eigenvalues, largest first, with the {counted(kept, 'kept direction')} in blue."


def _directions(canvas: Canvas, view: View[Any]) -> str:
    table = view.result.tables["directions"]
    variables = table["variable"].tolist()
    axes = heatmap(canvas, table.array, variables, list(table.values), "Entry in the direction", 1)
    axes.set_title("Directions")
    return "Each variable's entry in each direction. Red is positive and blue negative."


DIRECTION_FIGURES: tuple[Figure[Any], ...] = tuple(
    Figure(name, draw, when=lambda model: {"eigenvalues", "directions"} <= {*model.result.tables})
    for name, draw in (("eigenvalues", _eigenvalues), ("directions", _directions))
)
