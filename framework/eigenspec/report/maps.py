"""Maps of the scores of any analysis of a raster."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from eigenspec.contract.method import Figure
from eigenspec.engine.chunk import Chunk
from eigenspec.engine.dataset import InMemory
from eigenspec.plot import DIVERGING, Canvas, panels
from eigenspec.results.rasters import grid_of
from eigenspec.running.preparation import replay
from eigenspec.running.scoring import Scorer, score_names
from eigenspec.running.views import ModelView, live

MOST_MAPS = 6
MOST_PIXELS = 400


def score_maps(view: ModelView) -> list[Figure[Any]]:
    """The figure, if this fit has scores on a raster's cells."""
    scoring = view.session and view.session.scorings(view.model.id).get("scores")
    return (
        [Figure("maps", _draw)] if scoring and grid_of(scoring) and score_names(view.model) else []
    )


def _draw(canvas: Canvas, view: Any) -> str:
    session = live(view.session)
    scoring = replace(
        session.scorings(view.model.id)["scores"], scorer=Scorer([view.model], "scores")
    )
    grid: Any = grid_of(scoring)
    # Scoring a thinned copy costs the same however large the raster is.
    every = -(-max(grid.width, grid.height) // MOST_PIXELS)
    shape = (-(-grid.height // every), -(-grid.width // every))
    names = [name for name in grid.bands if name in session.context.usage.wanted]
    block = grid.screened(grid.cells(names, out_shape=(len(names), *shape)), names, {})
    thinned = InMemory([Chunk(block, names)], dict.fromkeys(names, "number"))
    context = session.fitted.new_files().context
    context.usage.values.update(names)
    dataset, _ = replay(thinned, session.fitted.steps, scoring.scorer.reads, context, grid.bands)
    scores = replace(scoring, dataset=dataset, ids=(), context=context).frame()

    shown = score_names(view.model)[:MOST_MAPS]
    left, top = grid.transform.c, grid.transform.f
    extent = (left, left + grid.transform.a * grid.width, top + grid.transform.e * grid.height, top)
    geographic = bool(grid.crs and grid.crs.is_geographic)
    stretch = 1 / max(0.2, np.cos(np.radians(np.mean(extent[2:])))) if geographic else 1
    across = 2 if len(shown) in (2, 4) else 3
    height = (
        np.clip(stretch * grid.height / grid.width, 0.4, 1.5)
        * 5.2
        / min(across, max(2, len(shown)))
        + 0.4
    )
    for axes, name in zip(
        panels(canvas, len(shown), across, height, sharex=True, sharey=True), shown, strict=True
    ):
        image = np.full(shape, np.nan)
        image.flat[scores["row"].to_numpy() - 1] = scores[name].to_numpy()
        limit = float(np.nanquantile(np.abs(image), 0.99))
        drawn = axes.imshow(
            image,
            DIVERGING,
            vmin=-limit,
            vmax=limit,
            extent=extent,
            aspect=stretch,
            interpolation="none",
        )
        canvas.colorbar(drawn, cax=axes.inset_axes((1.03, 0, 0.05, 1))).ax.tick_params(labelsize=7)
        axes.set(title=f"{name} score", facecolor="#d1d5db")
        axes.locator_params(nbins=4)
        axes.ticklabel_format(style="plain", useOffset=False)
        axes.tick_params(labelsize=7)
    unit = grid.crs.linear_units if grid.crs else "cells"
    canvas.supxlabel("Longitude (°)" if geographic else f"Easting ({unit})")
    canvas.supylabel("Latitude (°)" if geographic else f"Northing ({unit})")
    thinning = f" One cell in {every} each way is shown." * (every > 1)
    return f"Maps of the scores. Red is positive, blue negative, and grey has no data.{thinning}"
