"""All that a method which finds directions needs besides its own mathematics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eigenspec.contract.checks import Check, alignment, compare
from eigenspec.contract.conventions import numbered, require_invertible, signs
from eigenspec.contract.method import Reference, View
from eigenspec.contract.options import Options, roles_of
from eigenspec.contract.result import Projection, Result, Table
from eigenspec.engine.chunk import Array, Chunk
from eigenspec.engine.moments import Moments
from eigenspec.engine.rows import Rows
from eigenspec.errors import InputError
from eigenspec.wording import counted


@dataclass(frozen=True)
class Whitener:
    """Maps rows to z, which has mean zero and, dividing by n, the identity as its covariance."""

    center: Array
    matrix: Array
    # Of the correlation matrix.
    condition: float = 1.0

    @classmethod
    def of(cls, rows: Rows, columns: Sequence[str]) -> Whitener:
        """Refuses too few rows, and constant or collinear columns, by name."""
        return cls.from_moments(rows.moments(columns), columns)

    @classmethod
    def from_moments(cls, moments: Moments, columns: Sequence[str]) -> Whitener:
        require_invertible(moments, columns)
        # Through the correlations, so that the columns' units cost no accuracy.
        values, vectors = np.linalg.eigh(moments.correlation)
        spread = np.sqrt(moments.scatter.diagonal() / moments.weight)
        matrix = (vectors / np.sqrt(values)) @ vectors.T / spread[:, None]
        return cls(moments.mean, matrix, values[-1] / values[0])

    def __call__(self, x: Array) -> Array:
        return (x - self.center) @ self.matrix

    def solve(self, kernel: Array) -> tuple[Array, Array]:
        """The eigenvalues of a symmetric matrix of z, and its eigenvectors as directions of x."""
        values, vectors = np.linalg.eigh(kernel)
        return values, self.matrix @ vectors


def directions_result(
    columns: Sequence[str],
    center: Array,
    eigenvalues: Array,
    vectors: Array,
    components: int | None = None,
    *,
    methods: str,
    prefix: str = "Dir",
) -> Result:
    """The tables `eigenvalues`, `directions` and `scores`, from eigenvectors in any order.

    Directions come out largest first, of unit length and signed by the usual rule. Add to the
    result with `dataclasses.replace`.
    """
    count = components or len(eigenvalues)
    if count > len(eigenvalues):
        most = counted(len(eigenvalues), "direction")
        raise InputError(f"`components` is {count}, but there can be at most {most}.", "components")
    order = np.argsort(-np.abs(eigenvalues), kind="stable")
    values, kept = eigenvalues[order], vectors[:, order[:count]]
    if not (np.isfinite(values).all() and values.any()):
        raise InputError("these rows determine no direction. Give more rows, or others.")
    directions = kept / np.linalg.norm(kept, axis=0)
    directions *= signs(directions, columns)
    names, share = numbered(prefix, len(values)), np.abs(values) / np.abs(values).sum()
    return Result(
        tables={
            "eigenvalues": Table(
                {"component": names},
                {"eigenvalue": values, "proportion": share, "cumulative": np.cumsum(share)},
                "The eigenvalues, and each one's share of their total magnitude.",
                prominent=True,
            ),
            "directions": Table.matrix(
                "variable", columns, names[:count], directions, "Unit vectors.", prominent=True
            ),
        },
        summary={"components": count},
        finding=f"{counted(count, 'direction')} in {counted(len(columns), 'variable')} "
        f"{'carries' if count == 1 else 'carry'} {share[:count].sum():.1%} of the sum of the "
        "eigenvalues.",
        methods=f"{methods} Directions have unit length, and are signed so that their entry of "
        "largest magnitude is positive. Scores are the centred variables times the directions.",
        projection=Projection(columns, center, directions, names[:count]),
    )


def r_inputs(rows: Rows, options: Options) -> dict[str, Any]:
    """What R gets by default: `x`, the matrix of `columns`; `seed`; and each other option.

    An option that names columns gives their values. Labels and text are numbered from 1.
    """
    inputs = {"seed": rows.seed, **options.model_dump(mode="json", by_alias=False)}
    for option, role in roles_of(type(options)).items():
        value = inputs.pop(option)
        if value and role.kind != "unread":
            names = [value] if isinstance(value, str) else value
            if role.kind == "number":
                matrix = rows.array(names)
            else:
                matrix = np.column_stack([_numbers(rows, name, role.kind) for name in names])
            key = "x" if option == "columns" else option
            inputs[key] = matrix[:, 0] if isinstance(value, str) else matrix
    return inputs


def _numbers(rows: Rows, name: str, role: str) -> Array:
    if role == "any" and rows.kinds[name] == "number":
        return rows.array([name])
    return Chunk(rest=rows.frame([name])).codes(name, list(rows.levels(name))) + 1.0


def directions_reference(
    script: Path, call: str, packages: Sequence[str] = (), tolerance: float = 1e-8
) -> Reference[Any]:
    """Checks a `directions_result` against a script that gets `r_inputs`.

    R returns `eigenvalues`, `directions` of any length, order and sign, and, if scores are to be
    checked, `center`.
    """
    return Reference(
        script,
        call,
        lambda view: r_inputs(view.rows, view.options),
        partial(_check, tolerance),
        packages,
    )


def _check(tolerance: float, view: View[Any], r: Mapping[str, Any]) -> list[Check]:
    tables, projection = view.result.tables, view.result.projection
    order = np.argsort(-np.abs(np.ravel(r["eigenvalues"])), kind="stable")
    values = np.ravel(r["eigenvalues"])[order]
    theirs = np.reshape(r["directions"], (len(tables["directions"]), -1))[:, order]
    theirs = theirs / np.linalg.norm(theirs, axis=0)
    theirs = theirs @ alignment(tables["directions"].array, theirs, values)
    share = np.abs(values) / np.abs(values).sum()
    expected = np.column_stack([values, share, np.cumsum(share)])
    checks = [
        compare("eigenvalues", tables["eigenvalues"].array, expected, tolerance),
        compare("directions", tables["directions"].array, theirs, tolerance, scale=1),
    ]
    if projection and r.get("center") is not None:
        x = view.rows.array(projection.columns)
        scores = (x - np.ravel(r["center"])) @ theirs
        checks.append(compare("scores", projection.array(x), scores, tolerance))
    return checks
