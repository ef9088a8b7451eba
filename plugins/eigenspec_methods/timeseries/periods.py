"""Where a period starts, given the instant at which it ends.

Across a change of the clocks, a day on the clock is not 24 hours. The stamps show which they keep:
days that end at local midnight fall at one time on that clock, and at two in UTC. A stamp and the
one before it in its series settle this. Where they cannot, the fitted data's schedule does.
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
from eigenspec_methods.timeseries.zones import clock_in, first_reached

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
        """None unless nearly all periods end at one time on a local clock, and no more in UTC."""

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
        clear = share >= LEAST_SHARE and found[zone][:2] >= regularity(self.ends)[:2]
        return Schedule(zone=zone, phase=phase) if clear else None

    def starts(self, schedule: Schedule | None, series: Array) -> Stamps:
        """A period that keeps a local clock goes back by it, and any other by elapsed time."""
        elapsed, start_clock = self.ends - self.length, self.clock - self.length
        if self.zones and not may_keep_a_schedule(self.length):
            return Stamps(start_clock, elapsed)
        previous = self._previous(series)
        telling = previous.set(self._overlapping(previous, series), None)

        def keeps(zone: str | None, clock: pl.Series) -> pl.Series:
            phase = schedule["phase"] if schedule and schedule["zone"] == zone else -1
            return self._keeps(clock, telling).fill_null(self._phases(clock) == phase)

        starts, placed = elapsed, self.ends.is_null()
        for zone in self.zones:
            clock = self._clock(zone)
            kept, by_clock = keeps(zone, clock), first_reached(clock - self.length, zone)
            starts, placed = by_clock.zip_with(kept & (by_clock != elapsed), starts), placed | kept
        # Only a zone's rules give the offset at the start, to turn a clock into an instant or back.
        as_written = schedule is not None and schedule["zone"] is None
        kept = keeps(None, self.clock)
        need_rules = (kept | as_written) if self.zones else ~kept
        self._refuse_changing_offsets(need_rules & ~placed, previous)
        return Stamps(start_clock, starts)

    def local_starts(self, series: Array) -> pl.Series | None:
        """For stamps with no offset, which keep their clock unless they show otherwise.

        None if the periods overlap.
        """
        previous = self._previous(series)
        if self._overlapping(previous, series).any():
            return None
        by_clock = first_reached(self.clock - self.length, self.zones[0])
        kept = self._keeps(self.clock, previous).fill_null(True)
        return by_clock.zip_with(kept, self.ends - self.length)

    def _clock(self, zone: str | None) -> pl.Series:
        return clock_in(self.ends, zone) if zone else self.clock

    def _phases(self, clock: pl.Series) -> pl.Series:
        return clock.to_physical() % _cycle(self.length)

    def _previous(self, series: Array) -> pl.Series:
        """The row at which each row's series last ended a period before."""
        keys = pl.DataFrame({"series": series, "end": self.ends})
        distinct = keys.with_row_index("row").drop_nulls().unique(keys.columns, keep="first")
        shifted = distinct.sort(keys.columns).with_columns(pl.col("row").shift().over("series"))
        return keys.join(shifted, keys.columns, "left", maintain_order="left")["row"]

    def _overlapping(self, previous: pl.Series, series: Array) -> pl.Series:
        """Marks the series of running means, whose neighbours show nothing about a start."""
        clock, ends = (times - times.gather(previous) for times in (self.clock, self.ends))
        steps = pl.DataFrame({"series": series, "clock": clock, "ends": ends})
        usual = pl.max_horizontal("clock", "ends").median().over("series")
        return steps.select(usual < self.length).to_series().fill_null(False)

    def _keeps(self, clock: pl.Series, previous: pl.Series) -> pl.Series:
        """Whether a stamp is in step with the previous on `clock`. Null if UTC tells the same."""
        local, utc = (p == p.gather(previous) for p in map(self._phases, (clock, self.ends)))
        return local.set((local == utc).fill_null(True), None)

    def _refuse_changing_offsets(self, unplaced: pl.Series, previous: pl.Series) -> None:
        offsets = self.clock - self.ends
        # After a longer absence, the change lies among the stamps that are absent.
        near = self.ends - self.ends.gather(previous) < self.length + timedelta(days=1)
        if (unplaced & near & (offsets != offsets.gather(previous))).any():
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
