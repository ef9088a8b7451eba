"""Comparing our numbers with R's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from eigenspec.engine.chunk import Array

Verdict = Literal["agrees", "differs", "known difference", "no reference", "unavailable"]

# Eigenvalues this close do not determine their vectors to the tolerances used.
TIED_RELATIVE = 1e-6
TIED_TO_LARGEST = 1e-24


@dataclass(frozen=True)
class Check:
    table: str
    verdict: Verdict
    difference: float | None = None
    tolerance: float | None = None
    note: str = ""

    def explained(self, evidence: bool, note: str) -> Check:
        """A difference becomes a known one only if evidence computed in this run holds."""
        if self.verdict == "differs" and evidence:
            return replace(self, verdict="known difference", note=note)
        return self


def compare(
    table: str, ours: Any, theirs: Any, tolerance: float, *, scale: Any = None, note: str = ""
) -> Check:
    """The largest difference, relative to `scale`: by default each column's largest magnitude.

    Give `scale=1` for an absolute difference. Missing values must be in the same places.
    """
    mine, other = (np.squeeze(np.asarray(values, dtype=float)) for values in (ours, theirs))
    if mine.shape != other.shape:
        return Check(table, "differs", None, tolerance, f"shape {mine.shape}; R's is {other.shape}")
    if (np.isnan(mine) != np.isnan(other)).any():
        return Check(table, "differs", None, tolerance, "values are missing in different places")
    mine, other = np.atleast_1d(np.nan_to_num(mine), np.nan_to_num(other))
    if scale is None:
        scale = np.abs(other).max(axis=0, initial=0)
    size = np.maximum(np.squeeze(np.abs(scale)), np.finfo(float).tiny)
    with np.errstate(over="ignore"):
        difference = float((np.abs(mine - other) / size).max(initial=0))
    verdict: Verdict = "agrees" if difference <= tolerance else "differs"
    return Check(table, verdict, difference, tolerance, note)


def alignment(ours: Array, theirs: Array, eigenvalues: Array | None = None) -> Array:
    """The matrix A for which `theirs @ A` matches our columns in sign and order.

    With R's `eigenvalues`, order follows them, and tied columns are matched as a subspace;
    `theirs` should then hold every column tied with one of ours. Without, order is by congruence.
    """
    overlap = _unit(theirs).T @ _unit(ours)
    turn = np.zeros_like(overlap)
    if eigenvalues is None:
        pairs = linear_sum_assignment(-np.abs(np.nan_to_num(overlap)))
        turn[pairs] = np.where(overlap[pairs] < 0, -1.0, 1.0)
        return turn
    for block in tied_blocks(np.ravel(eigenvalues)[: len(overlap)]):
        if overlap[block, block].size:
            left, _, right = np.linalg.svd(overlap[block, block], full_matrices=False)
            turn[block, block] = left @ right
    return turn


def tied_blocks(eigenvalues: Array) -> list[slice]:
    """Runs of equal eigenvalues; most are of length one."""
    size = np.abs(eigenvalues)
    margin = TIED_RELATIVE * size[:-1] + TIED_TO_LARGEST * size.max(initial=0)
    starts = [0, *(np.flatnonzero(np.abs(np.diff(eigenvalues)) > margin) + 1)]
    return [slice(a, b) for a, b in pairwise([*starts, len(eigenvalues)])]


def _unit(columns: Array) -> Array:
    return columns / np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
