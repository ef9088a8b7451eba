"""A published correlation or covariance matrix in place of rows."""

from __future__ import annotations

import numpy as np

from eigenspec.engine.chunk import Chunk
from eigenspec.engine.dataset import Dataset
from eigenspec.engine.executor import Executor
from eigenspec.engine.labels import as_labels
from eigenspec.engine.rows import MatrixOnly
from eigenspec.errors import InputError
from eigenspec.wording import listed

ROUNDING = 1e-6
NEGATIVE_EIGENVALUE = -1e-10


def read_matrix(table: Dataset, form: str, rows: int) -> MatrixOnly:
    """One triangle is enough. Row labels, if there are any, may come in any order."""
    label = next((name for name, kind in table.kinds.items() if kind == "text"), None)
    names = [name for name in table.kinds if name != label]
    purpose = f"the {form} matrix"
    chunk = Chunk.concat(Executor().gathered(table, list(table.kinds), purpose, lambda c: c))
    matrix = chunk.matrix(names)
    if len(matrix) != len(names):
        raise InputError(
            f"a {form} matrix is square, but this has {len(matrix)} rows and {len(names)} columns "
            "of numbers. For a table of observations, use `path`."
        )
    # pandas keeps the labels in the index.
    index = getattr(table, "index", None)
    labels = [] if index is None or index.dtype.kind in "iu" else list(map(str, index))
    if label:
        labels = as_labels(chunk.series(label)).to_list()
    if labels:
        if absent := [repr(name) for name in names if name not in labels]:
            raise InputError(f"no row is labelled {listed(absent)}. Name rows as the columns are.")
        matrix = matrix[[labels.index(name) for name in names]]
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    if form == "correlation":
        np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal(), nan=1.0))
    scale = np.sqrt(np.abs(np.outer(matrix.diagonal(), matrix.diagonal())))
    diagonal = np.eye(len(names), dtype=bool)
    for wrong, problem in (
        (np.isnan(matrix), "is missing"),
        (diagonal & (matrix <= 0), "must be positive"),
        (
            diagonal & (np.abs(matrix - 1) > ROUNDING) & (form == "correlation"),
            "must be 1; if these are covariances, use `covariance:`",
        ),
        (np.abs(matrix - matrix.T) > ROUNDING * scale, "differs from its mirror image"),
        (np.abs(matrix) > (1 + ROUNDING) * scale, "implies a correlation beyond ±1"),
    ):
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            raise InputError(
                f"the entry for {names[row]!r} and {names[column]!r} ({matrix[row, column]:g}) "
                f"{problem}. Correct the {form} matrix."
            )
    matrix = (matrix + matrix.T) / 2
    values, vectors = np.linalg.eigh(matrix / scale)
    if values[0] < NEGATIVE_EIGENVALUE:
        worst = [repr(names[at]) for at in np.argsort(-np.abs(vectors[:, 0]))[:3]]
        raise InputError(
            f"no data can have this {form} matrix: it has a negative eigenvalue ({values[0]:.3g}). "
            f"Check the entries among {listed(worst)} for a typing error, or give more decimals."
        )
    return MatrixOnly(names, matrix, rows, form)
