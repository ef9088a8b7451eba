"""Monotone cubic interpolation (PCHIP), worked out only beside the gaps."""

from __future__ import annotations

import numpy as np
import polars as pl

from eigenspec.plugin import Array, as_array


def fill_short_gaps(
    values: pl.Series, missing: Array, series: Array, longest: int
) -> tuple[Array, Array]:
    """The positions and values that fill runs of at most `longest` nulls inside a series.

    `values` holds the series one after another, each on its regular grid, and `missing` the
    positions of its nulls.
    """
    # The known points on either side of each run of nulls, and the next ones out.
    left = missing[np.diff(missing, prepend=-2) > 1] - 1
    right = missing[np.diff(missing, append=len(values) + 1) > 1] + 1
    earlier, later, touching = left - 1, right + 1, np.flatnonzero(right[:-1] == left[1:])
    earlier[touching + 1], later[touching] = left[touching], right[touching + 1]

    points = np.stack([earlier, left, right, later])
    owners = series.take(points, mode="clip")
    # Whether each point is followed by the next within one series.
    joined = (owners[:-1] == owners[1:]) & (points[:-1] >= 0) & (points[1:] < len(values))
    short = np.flatnonzero(joined[1] & (right - left <= longest + 1))
    points, left, right = points.take(short, axis=1), left[short], right[short]
    known = as_array(values.gather(points.clip(0, len(values) - 1).ravel())).reshape(points.shape)
    widths = np.where(joined.take(short, axis=1), np.diff(points, axis=0), np.nan)
    before, across, after = zip(widths, np.diff(known, axis=0) / widths, strict=True)
    slopes = _slope(across, before, after), _slope(across, after, before)
    sizes = right - left - 1
    gap = np.repeat(np.arange(len(sizes)), sizes)
    steps = np.arange(len(gap)) - (np.cumsum(sizes) - sizes)[gap] + 1
    start, t, chord = left[gap], steps / across[0][gap], across[1][gap]
    bend = (1 - t) * ((1 - t) * (slopes[0][gap] - chord) - t * (slopes[1][gap] - chord))
    return start + steps, known[1][gap] + steps * (chord + bend)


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
