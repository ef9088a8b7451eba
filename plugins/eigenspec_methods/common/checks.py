"""What the R references of several families compare in the same way."""

from __future__ import annotations

from typing import Any

import numpy as np

from eigenspec.plugin import Check, compare


def compare_relative(
    table: str, ours: Any, theirs: Any, tolerance: float, *, floor: Any = 1, note: str = ""
) -> Check:
    """Each value against its own size, or `floor` if that is larger.

    So statistics meet a relative tolerance, and p-values beside them an absolute one.
    """
    scale = np.maximum(np.abs(np.nan_to_num(theirs)), floor)
    return compare(table, ours, theirs, tolerance, scale=scale, note=note)
