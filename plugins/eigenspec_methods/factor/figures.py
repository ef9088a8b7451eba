"""The figures of factor analysis, beside those that it shares with PCA."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eigenspec.plot import COLOURS, Canvas, heatmap
from eigenspec.plugin import Figure, View
from eigenspec_methods.common.wording import sentences
from eigenspec_methods.pca.figures import BIPLOT, LOADINGS, SCREE, SHARED, any_kept, paired
from eigenspec_methods.pca.layout import pair_panels
from eigenspec_methods.pca.variable_figures import loadings, name_variables

# Smaller residuals than this should look pale.
NOTABLE_RESIDUAL = 0.1


def loading_plot(canvas: Canvas, view: View[Any]) -> str:
    pattern, variables = view.result.tables["loadings"].array, np.array(view.options.columns)
    rotation, reach = view.options.rotation, 1.15 * max(1, np.abs(pattern).max())
    title = "Loading plot" + f", after {rotation}" * (rotation != "none")
    grid = pair_panels(canvas, view.model, title, "loading")
    extra = view.result.tables.get("supplementary")
    for axes, pair in grid:
        axes.plot(*pattern[:, pair].T, "o", color=COLOURS[0], markersize=3.5, zorder=3)
        every = np.vstack([pattern, np.nan_to_num(extra.array)]) if extra else pattern
        low = np.minimum(every[:, pair].min(axis=0), 0) - 0.25
        axes.set(xlim=(low[0], reach), ylim=(low[1], reach))
    named = [
        name_variables(axes, pattern[:, pair], variables, len(grid), view, pair, lines=False)
        for axes, pair in grid
    ]
    return sentences(
        "Each variable's loadings on a pair of factors. One near an axis loads on that factor and "
        "not the other.",
        *named[:1],
    )


def residuals(canvas: Canvas, view: View[Any]) -> str:
    names, values = view.options.columns, view.result.tables["residuals"].array.copy()
    np.fill_diagonal(values, np.nan)
    limit = max(NOTABLE_RESIDUAL, float(np.nanmax(np.abs(values))))
    heatmap(canvas, values, names, names, "Residual", limit).set_title("Residual correlations")
    return "Observed less fitted correlations. Red pairs correlate more than the factors explain."


FIGURES: list[Figure[Any]] = [
    SCREE,
    LOADINGS,
    Figure("loading_plot", loading_plot, default=False, when=paired),
    Figure(
        "unrotated",
        partial(loadings, name="unrotated"),
        default=False,
        when=lambda model: any_kept(model) and "unrotated" in model.result.tables,
    ),
    Figure("residuals", residuals, default=False),
    replace(BIPLOT, default=False),
    *SHARED,
]
