"""What the figures of components share: their names, their pairs, and a panel for each pair."""

from __future__ import annotations

from typing import Any

import numpy as np

from eigenspec.plot import Axes, Canvas, panels
from eigenspec.plugin import Array, Model
from eigenspec_methods.pca.extras import shown_pairs

MOST_ARROWS = 25

Pair = tuple[int, int]


def component_names(model: Model[Any]) -> list[str]:
    return list(model.result.tables["loadings"].values)


def pairs_of(model: Model[Any]) -> list[Pair]:
    return shown_pairs(model.options.pairs, len(component_names(model)))


def pair_panels(
    canvas: Canvas, model: Model[Any], title: str, unit: str
) -> list[tuple[Axes, Pair]]:
    """Axes for each pair of components, labelled with their shares of the variance."""
    pairs, names, tables = pairs_of(model), component_names(model), model.result.tables
    share = tables["variance" if "variance" in tables else "eigenvalues"]["proportion"]
    grid = panels(canvas, len(pairs), across=2, height=5.1 if len(pairs) == 1 else 3.4)
    canvas.suptitle(title)
    for axes, (a, b) in zip(grid, pairs, strict=True):
        axes.set_xlabel(f"{names[a]} {unit} ({share[a]:.1%} of the variance)")
        axes.set_ylabel(f"{names[b]} {unit} ({share[b]:.1%})")
        for line in (axes.axhline, axes.axvline):
            line(0, color="#d1d5db", linewidth=0.7, zorder=0)
    return list(zip(grid, pairs, strict=True))


def longest(tips: Array, panel_count: int) -> Array:
    """The variables that a panel has room for."""
    room = MOST_ARROWS if panel_count == 1 else MOST_ARROWS // 2
    return np.argsort(-np.nan_to_num(np.hypot(*tips.T)), kind="stable")[:room]


def cut_note(shown: int, variables: int) -> str:
    return f"Only the {shown} variables furthest from the origin are named." * (shown < variables)
