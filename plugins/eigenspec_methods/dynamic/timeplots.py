"""Drawing values over time so that a figure weighs the same however long the series is."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from eigenspec.plot import Axes
from eigenspec.plugin import Array
from eigenspec_methods.dynamic.windows import CYCLE_NAMES, PERIODS, cycle_positions, position_name
from eigenspec_methods.timeseries.spans import DAY, month_of, month_start

MOST_BINS = 800
TICKS = {"hour": range(0, 24, 6), "weekday": range(1, 8, 2), "month": range(1, 13, 3)}


class Bins(NamedTuple):
    """Equal stretches of time, each a whole number of cycles."""

    of: Array
    # On the horizontal axis: days for dates, or the numeric column's own values.
    edges: Array
    dated: bool
    places: Array
    cycle: str | None

    @classmethod
    def over(cls, times: Array, cycle: str | None = None, most: int = MOST_BINS) -> Bins:
        ticks, dated = times.view(np.int64), times.dtype.kind == "M"
        counted = month_of(ticks) if cycle == "month" else ticks
        gaps = np.diff(ticks)
        unit = {"month": 12, **{c: PERIODS[c] for c in ("hour", "weekday")}}.get(cycle or "")
        unit = unit or (int(np.median(gaps)) if len(gaps) else 1)
        first = counted[0] // unit * unit
        width = unit * -(-((counted[-1] - first) // unit + 1) // most)
        of = (counted - first) // width
        edges = first + width * np.arange(of[-1] + 2)
        edges = month_start(edges) if cycle == "month" else edges
        return cls(of, edges / DAY if dated else edges, dated, cycle_positions(ticks, cycle), cycle)

    @property
    def centres(self) -> Array:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @property
    def note(self) -> str:
        shared = np.bincount(self.of * 24 + self.places).max() > 1
        return " Neighbouring windows are averaged." * bool(shared)

    def means(self, values: Array) -> Array:
        """Places in the cycle by stretches of time; NaN where there is no value."""
        known, lowest = ~np.isnan(values), self.places.min()
        shape = (int(self.places.max() - lowest) + 1, len(self.edges) - 1)
        cell = ((self.places - lowest).astype(np.int64) * shape[1] + self.of)[known]
        counts = np.bincount(cell, minlength=shape[0] * shape[1])
        sums = np.bincount(cell, values[known], len(counts))
        return (sums / np.where(counts, counts, np.nan)).reshape(shape)

    def line(self, values: Array) -> Array:
        return self.means(values)[0]

    def surface(self, axes: Axes, means: Array, **style: Any) -> Any:
        """An image of `means`, with time across and the cycle up."""
        lowest, highest = int(self.places.min()), int(self.places.max())
        extent = (self.edges[0], self.edges[-1], lowest - 0.5, highest + 0.5)
        image = axes.imshow(
            means, origin="lower", aspect="auto", extent=extent, interpolation="none", **style
        )
        shown = [at for at in TICKS[self.cycle or ""] if lowest <= at <= highest] or [lowest]
        axes.set_yticks(shown, [position_name(at, self.cycle) for at in shown])
        return image

    def label(self, axes: Axes, name: str, most_ticks: int = 9) -> None:
        """Makes the horizontal axis one of time."""
        axes.set(xlim=(self.edges[0], self.edges[-1]), xlabel=name and f"{name} (window's end)")
        if not self.dated:
            axes.locator_params(axis="x", nbins=most_ticks - 1)
            return
        locator = AutoDateLocator(minticks=most_ticks // 3, maxticks=most_ticks)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=most_ticks > 5))


def cycle_label(cycle: str) -> str:
    return CYCLE_NAMES[cycle].capitalize()


def cycle_axis(axes: Axes, places: Array, cycle: str) -> None:
    shown = places[:: 3 if len(places) > 12 else 2 if len(places) > 7 else 1]
    axes.set_xticks(
        shown, [str(at) if cycle == "hour" else position_name(at, cycle) for at in shown]
    )
    axes.set_xlabel(cycle_label(cycle))


def trailing_means(ticks: Array, reach: Array, values: Array) -> Array:
    """The mean of the values present over each window's own length. NaN stays NaN."""
    known = ~np.isnan(values)
    first = np.searchsorted(ticks, ticks - np.maximum(reach, 1), side="right")
    sums, counts = (np.concatenate([[0], np.cumsum(v)]) for v in (np.nan_to_num(values), known))
    return (sums[1:] - sums[first]) / np.where(known, counts[1:] - counts[first], np.nan)
