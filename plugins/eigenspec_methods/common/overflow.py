"""Refuses values whose squares overflow, which would scale a column to zero or stop a solver."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from eigenspec.plugin import Array, InputError

# The squares of a hundred million such values still have a finite sum.
LARGEST = 1e150


def require_finite_spread(spread: Array, names: Sequence[str]) -> None:
    """`spread` is each column's sum of squares or standard deviation."""
    _refuse(~np.isfinite(spread), names)


def require_squarable(x: Array, names: Sequence[str]) -> None:
    """For rows in memory, before any is squared. They may have gaps."""
    highest, lowest = (extreme.reduce(x, axis=0, initial=0) for extreme in (np.fmax, np.fmin))
    _refuse(np.maximum(highest, -lowest) > LARGEST, names)


def _refuse(too_large: Array, names: Sequence[str]) -> None:
    if too_large.any():
        raise InputError(
            f"the values of {names[int(too_large.argmax())]!r} are too large to square. "
            "Correct them, or change their units with `derive`.",
            "columns",
        )
