"""Where a period starts, given the instant at which it ends.

Across a change of the clocks, a day on the clock is not 24 hours. The stamps show which they keep:
days that end at local midnight fall at one time on that clock, and at two in UTC.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from math import gcd

import polars as pl

from eigenspec.plugin import Array, InputError
from eigenspec_methods.timeseries.parsing import Stamps
from eigenspec_methods.timeseries.spans import DAY, HOUR
from eigenspec_methods.timeseries.zones import clock_in, instants_of

# A clock that never changes.
ELAPSED = "UTC+0"


def period_starts(
    clock: pl.Series, ends: pl.Series, length: timedelta, zones: Sequence[str], series: Array
) -> Stamps:
    """`clock` is as written beside the instants. If there are `zones`, only the instants count."""
    zone = _zone_kept(clock, ends, length, zones)
    # Only a zone's rules give the offset at the start, to turn a clock into an instant or back.
    converts = bool(zones) if zone is None else not zones
    if converts and _offsets_change(clock - ends, series):
        raise InputError(
            "the stamps' offset from UTC changes, and does not say where a period that ends at the "
            "change began. Add the data's `zone`, such as Europe/London. If the sites differ in "
            "zone, name them in `by`, or give each zone a spec of its own.",
            "ending",
        )
    if zone is None:
        return Stamps(clock - length, ends - length)
    start = clock_in(ends, zone) - length
    after_skipped_hour = instants_of(start + timedelta(hours=1), zone)
    return Stamps(clock - length, instants_of(start, zone).fill_null(after_skipped_hour))


def _zone_kept(
    written: pl.Series, ends: pl.Series, length: timedelta, zones: Sequence[str]
) -> str | None:
    """The zone on whose clock the periods end most regularly, or None for the clock as written."""
    cycle = gcd(length // timedelta(microseconds=1), DAY)
    if cycle <= HOUR:
        return ELAPSED
    clocks: dict[str | None, pl.Series] = {zone: clock_in(ends, zone) for zone in zones}
    clocks |= {None: written, ELAPSED: ends}
    phases = {zone: (c.to_physical() % cycle).drop_nulls().unique() for zone, c in clocks.items()}
    # Between equals, the clock on which they end at midnight.
    kept = min(phases, key=lambda zone: (len(phases[zone]), phases[zone].sum() > 0))
    # Running means that end every hour keep no clock's grid.
    return ELAPSED if len(phases[kept]) >= cycle / HOUR else kept


def _offsets_change(offsets: pl.Series, series: Array) -> bool:
    pairs = pl.DataFrame({"series": series, "offset": offsets}).drop_nulls().unique()
    return pairs["series"].is_duplicated().any()
