"""Which rows each sliding window holds."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple
lazy import calendar

import numpy as np
from pydantic import Field

from eigenspec.plugin import (
    AnalysisOptions,
    Array,
    Fraction,
    InputError,
    Rows,
    as_array,
    counted,
    listed,
    require_memory,
    require_rows,
)
from eigenspec_methods.common.overflow import require_squarable
from eigenspec_methods.timeseries.series import Timeline, runs_of, timeline
from eigenspec_methods.timeseries.spans import (
    DAY,
    HOUR,
    Length,
    Span,
    commonest_step,
    month_of,
    span_for,
)

Cycle = Literal["hour", "weekday", "month"]
PERIODS = {"hour": DAY, "weekday": 7 * DAY, "month": 365 * DAY}
CYCLE_NAMES = {"hour": "hour of the day", "weekday": "day of the week", "month": "month"}
WINDOW = "A span of `time` such as `45d`, which ends at each stamp, or a number of rows."


class WindowOptions(AnalysisOptions):
    """Subclasses add `time` and `window`, and say whether they are required."""

    cycle: Cycle | None = Field(
        None, description="A window holds only the rows at the same place in this cycle."
    )
    min_coverage: Fraction = Field(
        0.8, description="The share of its rows that a window must have complete to be used."
    )
    step: Length | None = Field(
        None,
        description="The series' spacing, which says how many rows a span should hold. "
        "Default: the commonest.",
    )


def cycle_positions(ticks: Array, cycle: str | None) -> Array:
    """The hour from 0, the weekday from Monday as 1, or the month from 1."""
    if cycle == "hour":
        return (ticks // HOUR % 24).astype(np.int8)
    if cycle == "weekday":
        return ((ticks // DAY + 3) % 7 + 1).astype(np.int8)
    return (month_of(ticks) % 12 + 1).astype(np.int8) if cycle else np.zeros(len(ticks), np.int8)


def position_name(position: int, cycle: str | None) -> str:
    if cycle == "hour":
        return f"{position:02}:00"
    return calendar.day_abbr[position - 1] if cycle == "weekday" else calendar.month_abbr[position]


class Windows(NamedTuple):
    """One window for each stamp, in order of time. Window i holds `x[start[i] : stop[i]]`."""

    line: Timeline
    position: Array
    # The windows in order of cycle position and then time, which is how `x` is laid out.
    order: Array
    # The complete rows.
    x: Array
    start: Array
    stop: Array
    # How many rows each would hold if none were absent or incomplete.
    expected: Array
    # How far back each reaches, in ticks.
    reach: Array

    @property
    def times(self) -> Array:
        return self.line.labels(self.line.ticks)

    @property
    def rows(self) -> Array:
        return self.stop - self.start

    def covered(self, options: Any, fewest: int, otherwise: str) -> Array:
        """Marks the windows with enough complete rows. Refuses if there is none."""
        rows = self.rows
        # 0.07 × 100 is a little over 7.
        enough = rows >= np.maximum(fewest, options.min_coverage * self.expected - 1e-9)
        if enough.any():
            return enough
        best = int(rows.argmax())
        if self.expected.max() < fewest:
            raise InputError(
                f"a window of {length_of(options)} holds at most "
                f"{counted(self.expected.max(), 'row')}, and {fewest} are needed. Lengthen "
                f"`window`, or {otherwise}.",
                "window",
            )
        raise InputError(
            f"no window has enough complete rows: the fullest has {rows[best]:,} of the "
            f"{self.expected[best]:,} that it should hold. Shorten `window`, lower `min_coverage`, "
            "fill gaps with `fill_gaps`, or give `step` if the stamps are uneven.",
            "window",
        )


def length_of(options: Any) -> str:
    return counted(options.window, "row") if isinstance(options.window, int) else options.window


def described(options: Any) -> str:
    """For the methods paragraph."""
    same = f" at the same {CYCLE_NAMES[options.cycle]}" if options.cycle else ""
    return (
        f"A window ends at every stamp and holds the last {length_of(options)}{same}. It was "
        f"used if at least {100 * options.min_coverage:g}% of its rows were complete."
    )


def windows_of(rows: Rows, options: Any) -> Windows:
    # The first pass is the one whose gaps are reported.
    require_rows(rows.count(), 3)
    frame = rows.requiring([options.time]).frame([options.time, *options.columns])
    line = timeline(frame, options.time)
    if options.cycle and not line.dated:
        raise InputError(
            f"`cycle` needs times, but {options.time!r} holds plain numbers. Add a `timestamp` "
            "step.",
            "cycle",
        )
    ticks, position = line.ticks, cycle_positions(line.ticks, options.cycle)
    order = np.argsort(position, kind="stable")
    source, complete = line.rows[order], np.ones(frame.height, bool)
    columns = [as_array(frame[name]) for name in options.columns]
    for column in columns:
        complete &= ~np.isnan(column)
    complete = complete[source]
    source = source[complete]
    x = np.empty((len(columns), len(source)))
    for column, values in zip(columns, x, strict=True):
        column.take(source, out=values, mode="clip")
    require_squarable(x.T, options.columns)
    before = np.concatenate([[0], np.cumsum(complete)])

    runs = runs_of(position[order])
    cycles = {position[order[run.start]]: order[run] for run in runs}
    if isinstance(options.window, int):
        opens, expected = None, np.full(len(ticks), options.window)
    else:
        opens = span_for(options.window, line.dated, "window").before(ticks)
        step = span_for(options.step, True, "step") if options.step else commonest_step(ticks)
        expected = _expected(ticks, opens, cycles, step, options.cycle)
    start, stop, reach = (np.empty(len(ticks), np.int64) for _ in range(3))
    for run, own in zip(runs, cycles.values(), strict=True):
        if opens is None:
            first = np.maximum(0, np.arange(len(own)) + 1 - options.window)
            reach[own] = ticks[own] - ticks[own[first]]
        else:
            first = np.searchsorted(ticks[own], opens[own], side="right")
            reach[own] = ticks[own] - opens[own]
        start[own], stop[own] = before[run.start + first], before[run.start + 1 : run.stop + 1]
    return Windows(line, position, order, x.T, start, stop, expected, reach)


def _expected(
    ticks: Array, opens: Array, cycles: dict[int, Array], step: Span, cycle: str | None
) -> Array:
    """How many stamps of the regular grid lie in (open, tick], at the tick's place in the cycle.

    `cycles` has the positions of the ticks at each place.
    """
    if step.ticks and not cycle:
        return -((opens - ticks) // step.ticks)
    first, last = ((end - ticks[0]) // step.typical_ticks for end in (opens.min(), ticks[-1]))
    require_memory(
        float(last - first), f"a grid of steps of {step.text()}", "Give a longer `step`."
    )
    grid = step.grid(ticks, np.arange(first - 1, last + 2))
    places, expected = cycle_positions(grid, cycle), np.empty(len(ticks), np.int64)
    for place, own in cycles.items():
        stamps = grid.compress(places == place)
        ends, starts = (np.searchsorted(stamps, at[own], side="right") for at in (ticks, opens))
        expected[own] = ends - starts
    return expected


def reasons(counts: dict[str, int]) -> str:
    """Follows "no result": `, because of this`, or `: 3 because of this and 2 because of that`."""
    found = {reason: count for reason, count in counts.items() if count}
    if len(found) == 1:
        return f", because of {listed(found)}"
    return ": " + listed(f"{count:,} because of {reason}" for reason, count in found.items())
