"""Numbers in half the space, where that loses nothing.

Instruments report a few digits. Single precision holds six, and rounding to them brings back the
very double that the parser gave.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from eigenspec.engine.chunk import Array

# Single precision holds a whole number up to this to within a half, with room to spare.
LARGEST_WHOLE = 1 << 22
# A larger power of ten is not exact as a double.
POWERS = np.array([float(10**decimals) for decimals in range(23)])


@dataclass(frozen=True)
class Narrowed:
    """A block's columns, as rows: those marked `narrow` in single precision, and the rest."""

    narrow: Array
    singles: Array
    # The power of ten that makes each of the singles' values whole.
    scales: Array
    doubles: Array

    @classmethod
    def of(cls, block: Array) -> Narrowed:
        with np.errstate(all="ignore"):
            singles = block.T.astype(np.float32, order="C")
            largest = np.fmax.reduce(np.abs(singles), axis=1, initial=0, keepdims=True)
            decimals = np.log10(LARGEST_WHOLE / largest).clip(0, len(POWERS) - 1).astype(int)
            scales = POWERS[decimals]
            # By their bits, so that NaN equals NaN.
            narrow = (_widened(singles, scales).view(np.int64) == block.T.view(np.int64)).all(
                axis=1
            )
        kept = slice(None) if narrow.all() else narrow
        return cls(narrow, singles[kept], scales[kept], block.T[~narrow])

    def block(self) -> Array:
        widened = _widened(self.singles, self.scales)
        if not len(self.doubles):
            return widened.T
        columns = np.empty((len(self.narrow), widened.shape[1]))
        columns[self.narrow], columns[~self.narrow] = widened, self.doubles
        return columns.T


def _widened(singles: Array, scales: Array) -> Array:
    values = singles.astype(float)
    values *= scales
    np.rint(values, out=values)
    values /= scales
    return values
