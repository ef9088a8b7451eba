"""Each row's distance within and from the kept components, and what they make of it."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
lazy from scipy.special import chdtri, fdtri

from eigenspec.plugin import Array, Chunk, Model, Result, Rows, RowTable, counted
from eigenspec_methods.pca.association import Recipe
from eigenspec_methods.pca.extras import extended
from eigenspec_methods.pca.options import PcaOptions


def t2_limit(n: float, k: int, alpha: float) -> float:
    """The T² that a new normal row exceeds with probability alpha."""
    return float(k * (n * n - 1) / (n * (n - k)) * fdtri(k, n - k, 1 - alpha)) if n > k else np.nan


def residual_limit(discarded: Array, alpha: float) -> float:
    """Box's approximation: the scaled chi-square with the residual's mean and variance."""
    mean, squares = discarded.sum(), np.sum(discarded**2)
    return float(squares / mean * chdtri(mean**2 / squares, alpha)) if mean else np.nan


def _parts(result: Result, chunk: Chunk) -> tuple[Array, Array, Array]:
    """The rows as analysed, their scores, and the directions."""
    projection: Any = result.projection
    analysed = (chunk.matrix(projection.columns) - projection.center) / result.state["scale"]
    directions = result.tables["directions"].array
    return analysed, analysed @ directions, directions


def distances(result: Result, chunk: Chunk) -> dict[str, Array]:
    analysed, scores, directions = _parts(result, chunk)
    t2 = scores**2 @ (1 / result.state["eigenvalues"][: scores.shape[1]])
    residual = np.sum((analysed - scores @ directions.T) ** 2, axis=1)
    # A limit that does not exist is saved as NaN or None, and flags nothing.
    limits = np.array([result.summary["t2_limit"], result.summary["residual_limit"]], float)
    return {"t2": t2, "residual": residual, "t2_flag": t2 > limits[0],
            "residual_flag": residual > limits[1]}  # fmt: skip


def reconstruction(result: Result, chunk: Chunk) -> dict[str, Array]:
    projection: Any = result.projection
    _, scores, directions = _parts(result, chunk)
    rebuilt = scores @ directions.T * result.state["scale"] + projection.center
    names = ["data.row" if name == "row" else name for name in projection.columns]
    return dict(zip(names, rebuilt.T, strict=True))


def with_limits(result: Result, rows: Rows, options: PcaOptions, n: float) -> Result:
    k = len(result.tables["directions"].values)
    limits = {
        "t2_limit": t2_limit(n, k, options.alpha),
        "residual_limit": residual_limit(result.state["eigenvalues"][k:], options.alpha),
    }
    result = extended(result, summary=limits)
    seen, far, off = Recipe.of(options).complete(rows).total(partial(_flagged, result)).tolist()
    return extended(
        result,
        summary={"t2_flagged": far, "residual_flagged": off},
        finding=f"Of {counted(seen, 'row')}, {far:,} exceed the T² limit and {off:,} the "
        f"residual limit; normal data would put about {options.alpha * seen:,.0f} past each.",
        methods=f"Rows were flagged at level {options.alpha:g} by Hotelling's T² in the kept "
        "components (the F limit for a new row) and by their squared residual distance from them "
        "(Box's chi-square limit).",
    )


def _flagged(result: Result, chunk: Chunk) -> Array:
    found = distances(result, chunk)
    return np.array([chunk.size, found["t2_flag"].sum(), found["residual_flag"].sum()])


def _row_table(name: str, compute: Any) -> RowTable[PcaOptions]:
    def asked(model: Model[PcaOptions]) -> bool:
        return name in model.options.extras and bool(model.result.summary["components"])

    return RowTable(
        name,
        compute=lambda model, chunk: compute(model.result, chunk),
        reads=lambda model: model.options.columns,
        when=asked,
    )


ROW_TABLES = [_row_table("outliers", distances), _row_table("reconstruction", reconstruction)]
