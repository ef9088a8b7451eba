"""Per-row tables of a raster, written as a GeoTIFF with the same georeferencing."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
lazy import polars as pl

from eigenspec.contract.options import DataFile
from eigenspec.contract.result import Model
from eigenspec.engine.chunk import ROW, Array
from eigenspec.engine.dataset import Dataset
from eigenspec.reading.rasters import GeoTiff, open_raster
from eigenspec.running.fitted import Scoring

# Lines are gathered into windows of this many cells before they are compressed.
WINDOW_CELLS = 1 << 18


def grid_of(scoring: Scoring) -> GeoTiff | None:
    """The raster whose cells a per-row table describes, if there is one."""
    dataset: Dataset = scoring.dataset
    files = getattr(dataset.origin, "files", ())
    cellwise = dataset.keys == (ROW,) and len(files) == 1
    return next((file for file in files if cellwise and isinstance(file, GeoTiff)), None)


def _bands(
    models: list[Model[Any]], carried: list[str], frame: pl.DataFrame
) -> tuple[list[str], Array, Array, Array]:
    """The bands' names, then for each value its band, its cell, and the value."""
    variant = list(models[0].variant)
    variants = list(dict.fromkeys(tuple(model.labels[key] for key in variant) for model in models))
    other = {"row", *carried, *models[0].labels}
    columns = [
        name
        for name, dtype in frame.schema.items()
        if name not in other and (dtype.is_numeric() or dtype.to_python() is bool)
    ]
    first = np.zeros(frame.height, int)
    for at, labels in enumerate(variants[1:], 1):
        first[
            np.all(
                [(frame[k] == v).to_numpy() for k, v in zip(variant, labels, strict=True)], axis=0
            )
        ] = at * len(columns)
    names = [" ".join([*labels, column]) for labels in variants for column in columns]
    values = np.array([frame[name].cast(float).to_numpy() for name in columns], np.float32)
    return names, first + np.arange(len(columns))[:, None], frame["row"].to_numpy() - 1, values


def write_raster(path: Path, scoring: Scoring, grid: GeoTiff) -> None:
    """One float32 band per column. Cells without a line in the table are no-data."""
    lines = max(1, WINDOW_CELLS // grid.width)
    span = lines * grid.width
    models = [model for model, _ in scoring.scorer.fits]
    raster: Any = None
    number, window = 0, np.empty(0)

    def flush() -> None:
        top = number * lines
        block = window.reshape(-1, lines, grid.width)[:, : grid.height - top]
        raster.write(block, window=((top, top + block.shape[1]), (0, grid.width)))
        window.fill(np.nan)

    with ExitStack() as stack:
        for names, band, cells, values in scoring.stream(partial(_bands, models, scoring.carried)):
            if raster is None:
                raster = stack.enter_context(open_raster(
                    path, "w", width=grid.width, height=grid.height, count=len(names),
                    dtype="float32", nodata=np.nan, crs=grid.crs, transform=grid.transform,
                    compress="deflate", zlevel=1, predictor=3, interleave="band",
                    bigtiff="if_safer",
                ))  # fmt: skip
                raster.descriptions = names
                window = np.full((len(names), span), np.nan, np.float32)
            for reached in np.unique(cells // span):
                if reached != number:
                    flush()
                    number = reached
                inside = slice(*np.searchsorted(cells, [number * span, (number + 1) * span]))
                window[band[:, inside], cells[inside] - number * span] = values[:, inside]
        flush()


def read_raster(path: Path) -> pl.DataFrame:
    """The table that `write_raster` wrote."""
    grid = GeoTiff(path, DataFile())
    cells = grid.cells(list(grid.bands))
    table = pl.DataFrame(cells, list(grid.bands), orient="row", nan_to_null=True)
    return (
        table.with_row_index("row", 1)
        .cast({"row": int})
        .filter(pl.any_horizontal(pl.nth(range(1, table.width + 1)).is_not_null()))
    )
