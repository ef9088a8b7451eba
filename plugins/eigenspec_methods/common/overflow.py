"""Refuses values whose squares overflow or vanish, which would spoil scaling or stop a solver."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from eigenspec.plugin import Array, InputError

# The squares of a hundred million such values still have a finite sum.
LARGEST = 1e150
# Such values can differ in their last digits, and the squares of those differences stay above zero.
SMALLEST = 1e-145


def require_finite_spread(spread: Array, names: Sequence[str]) -> None:
    """`spread` is each column's sum of squares or standard deviation."""
    _refuse(~np.isfinite(spread), names, "large")


def require_squarable(x: Array, names: Sequence[str]) -> None:
    """For rows in memory, before any is squared. They may have gaps."""
    highest, lowest = (extreme.reduce(x, axis=0, initial=0) for extreme in (np.fmax, np.fmin))
    size = np.maximum(highest, -lowest)
    _refuse(size > LARGEST, names, "large")
    _refuse((size > 0) & (size < SMALLEST), names, "small")


def _refuse(faulty: Array, names: Sequence[str], fault: str) -> None:
    if faulty.any():
        raise InputError(
            f"the values of {names[int(faulty.argmax())]!r} are too {fault} to square. "
            "Correct them, or change their units with `derive`.",
            "columns",
        )
