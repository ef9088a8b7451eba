"""Where a period starts, given the instant at which it ends.

Across a change of the clocks, a day on the clock is not 24 hours. The stamps show which they keep:
days that end at local midnight fall at one time on that clock, and at two in UTC.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from math import gcd
from typing import NamedTuple, TypedDict

import polars as pl

from eigenspec.plugin import Array, InputError
from eigenspec_methods.timeseries.parsing import Stamps
from eigenspec_methods.timeseries.spans import DAY, HOUR
from eigenspec_methods.timeseries.zones import clock_in, instants_of

# Of the distinct stamps, to make a schedule. It leaves room for a stray one.
LEAST_SHARE = 0.9


class Schedule(TypedDict):
    """The local clock that periods keep, and how far into their cycle they end on it."""

    # None is the clock as written beside the offsets.
    zone: str | None
    phase: int


class Periods(NamedTuple):
    clock: pl.Series
    ends: pl.Series
    length: timedelta
    # Those that the spec or the column names. With any, the result is worked out from instants.
    zones: Sequence[str]

    def schedule(self) -> Schedule | None:
        """None unless nearly all periods end at one time on a local clock, and fewer in UTC."""

        def regularity(clock: pl.Series) -> tuple[float, bool, int]:
            phases = self._phases(clock.drop_nulls().unique())
            phase = phases.mode().sort()[0]
            # Stamps of one season fit both clocks, and then ending at midnight decides.
            return int((phases == phase).sum()) / len(phases), phase == 0, phase

        if not self.ends.count():
            return None
        found = {zone: regularity(self._clock(zone)) for zone in (*self.zones, None)}
        zone = max(found, key=lambda zone: found[zone][:2])
        share, _, phase = found[zone]
        clear = share >= LEAST_SHARE and found[zone][:2] > regularity(self.ends)[:2]
        return Schedule(zone=zone, phase=phase) if clear else None

    def starts(self, schedule: Schedule | None, series: Array) -> Stamps:
        """A period on the schedule goes back by its clock, and any other by elapsed time."""
        starts = self.ends - self.length
        as_written = schedule is not None and schedule["zone"] is None
        # Only a zone's rules give the offset at the start, to turn a clock into an instant or back.
        if as_written == bool(self.zones):
            self._refuse_changing_offsets(series)
        if schedule and schedule["zone"]:
            clock = self._clock(schedule["zone"])
            start, hour = clock - self.length, timedelta(hours=1)
            after_skipped_hour = instants_of(start + hour, schedule["zone"])
            by_clock = instants_of(start, schedule["zone"]).fill_null(after_skipped_hour)
            starts = by_clock.zip_with(self._phases(clock) == schedule["phase"], starts)
        return Stamps(self.clock - self.length, starts)

    def _clock(self, zone: str | None) -> pl.Series:
        return clock_in(self.ends, zone) if zone else self.clock

    def _phases(self, clock: pl.Series) -> pl.Series:
        return clock.to_physical() % _cycle(self.length)

    def _refuse_changing_offsets(self, series: Array) -> None:
        stamps = pl.DataFrame(
            {"series": series, "end": self.ends, "offset": self.clock - self.ends}
        )
        steps = stamps.drop_nulls().sort("series", "end").select(pl.all().diff())
        # After a longer absence, the change lies among the stamps that are absent.
        near = steps["end"] < self.length + timedelta(days=1)
        if ((steps["series"] == 0) & near & (steps["offset"] != timedelta(0))).any():
            raise InputError(
                "the stamps' offset from UTC changes, and does not say where the period at the "
                "change began. Set `zone` to the one whose clock they show, such as Europe/London, "
                "and run the spec again; `to_zone` moves them to any other. Sites that each keep "
                "one offset need only `by`. Sites in different zones need a spec each.",
                "ending",
            )


def may_keep_a_schedule(length: timedelta) -> bool:
    """Clocks change by an hour, so shorter periods fit a local clock and UTC alike."""
    return _cycle(length) > HOUR


def _cycle(length: timedelta) -> int:
    return gcd(length // timedelta(microseconds=1), DAY)
