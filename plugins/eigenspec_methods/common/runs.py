"""Runs of equal neighbours."""

from __future__ import annotations

import numpy as np

from eigenspec.plugin import Array


def opens_run(values: Array) -> Array:
    """Marks the first value, and each that differs from the one before."""
    opens = np.ones(len(values), bool)
    opens[1:] = values[1:] != values[:-1]
    return opens
