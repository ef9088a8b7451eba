"""Monotone cubic interpolation (PCHIP), worked out only beside the gaps."""

from __future__ import annotations

import numpy as np

from eigenspec.plugin import Array


def fill_short_gaps(
    values: Array, missing: Array, series: Array, longest: int
) -> tuple[Array, Array]:
    """The positions and values that fill runs of at most `longest` NaNs inside a series.

    `values` holds the series one after another, each on its regular grid, and `missing` the
    positions of its NaNs.
    """
    # The known points on either side of each run of NaNs, and the next ones out.
    left = missing[np.diff(missing, prepend=-2) > 1] - 1
    right = missing[np.diff(missing, append=len(values) + 1) > 1] + 1
    earlier, later, touching = left - 1, right + 1, np.flatnonzero(right[:-1] == left[1:])
    earlier[touching + 1], later[touching] = left[touching], right[touching + 1]

    def within(a: Array, b: Array) -> Array:
        same = series.take(a, mode="clip") == series.take(b, mode="clip")
        return same & (a >= 0) & (b < len(values))

    short = within(left, right) & (right - left <= longest + 1)
    earlier, left, right, later = (points[short] for points in (earlier, left, right, later))

    def secant(a: Array, b: Array) -> tuple[Array, Array]:
        """The width and slope from one known point to the next; NaN if it leaves the series."""
        width = np.where(within(a, b), b - a, np.nan)
        return width, (values.take(b, mode="clip") - values.take(a, mode="clip")) / width

    before, across, after = secant(earlier, left), secant(left, right), secant(right, later)
    slopes = _slope(across, before, after), _slope(across, after, before)
    sizes = right - left - 1
    gap = np.repeat(np.arange(len(sizes)), sizes)
    steps = np.arange(len(gap)) - (np.cumsum(sizes) - sizes)[gap] + 1
    start, t, chord = left[gap], steps / across[0][gap], across[1][gap]
    bend = (1 - t) * ((1 - t) * (slopes[0][gap] - chord) - t * (slopes[1][gap] - chord))
    return start + steps, values[start] + steps * (chord + bend)


def _slope(
    across: tuple[Array, Array], beside: tuple[Array, Array], beyond: tuple[Array, Array]
) -> Array:
    """The curve's slope where the secants `across` and `beside` meet."""
    (h, m), (h_beside, m_beside), (h_beyond, m_beyond) = across, beside, beyond
    own, other = h + 2 * h_beside, 2 * h + h_beside
    monotone = m * m_beside > 0
    harmonic = (own + other) * m * m_beside / np.where(monotone, own * m_beside + other * m, 1)
    # At the end of a series: the three-point slope, limited so that the curve cannot overshoot.
    end = ((2 * h + h_beyond) * m - h * m_beyond) / (h + h_beyond)
    end = np.where(np.isnan(end), m, end.clip(np.minimum(0, 3 * m), np.maximum(0, 3 * m)))
    return np.where(np.isnan(h_beside), end, np.where(monotone, harmonic, 0))
