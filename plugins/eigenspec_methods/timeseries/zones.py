"""Time zones, and the hour that the clocks repeat."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Annotated
lazy from zoneinfo import ZoneInfo

import polars as pl
from pydantic import AfterValidator

from eigenspec.plugin import Array, InputError
from eigenspec_methods.timeseries.parsing import TIME, Stamps


def _fixed_offset(zone: str) -> timedelta | None:
    match = re.fullmatch(r"(?:UTC|GMT)([+-])([01]?[0-9])(?::([0-5][0-9]))?", zone)
    if not match:
        return None
    return int(f"{match[1]}1") * timedelta(hours=int(match[2]), minutes=int(match[3] or 0))


def keeps_one_offset(zone: str) -> bool:
    return zone in ("UTC", "GMT") or _fixed_offset(zone) is not None


def _known(zone: str) -> str:
    try:
        if _fixed_offset(zone) is None:
            ZoneInfo(zone)
            clock_in(pl.Series([0], dtype=TIME), zone)
    except KeyError, ValueError, OSError, pl.exceptions.PolarsError:
        raise ValueError("expected a zone such as Europe/London, UTC or UTC-6") from None
    return zone


Zone = Annotated[str, AfterValidator(_known)]


def clock_in(instants: pl.Series, zone: str) -> pl.Series:
    if (offset := _fixed_offset(zone)) is not None:
        return instants + offset
    return (
        instants.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    )


def instants_of(clock: pl.Series, zone: str, second: bool = False) -> pl.Series:
    """When the zone's clocks first showed these times, or last did. Null if they never did."""
    if (offset := _fixed_offset(zone)) is not None:
        return clock - offset
    zoned = clock.dt.replace_time_zone(
        zone, ambiguous="latest" if second else "earliest", non_existent="null"
    )
    return zoned.to_physical().cast(TIME)


def first_reached(clock: pl.Series, zone: str) -> pl.Series:
    """As `instants_of`, but a skipped time is read as if the clocks had not yet changed."""
    instants, hour = instants_of(clock, zone), timedelta(hours=1)
    skipped = instants.is_null().arg_true()
    return instants.scatter(skipped, instants_of(clock[skipped] - hour, zone) + hour)


def passes(clock: pl.Series, zone: str) -> tuple[pl.Series, pl.Series, pl.Series]:
    """When the zone's clocks first and last showed these times, and whether those differ."""
    first, last = instants_of(clock, zone), instants_of(clock, zone, second=True)
    return first, last, (first != last).fill_null(False)


def repeats(stamps: Stamps, series: Array) -> pl.Series:
    """Marks the stamps in the second pass of a repeated hour. `series` tells the series apart."""
    if stamps.instants is None:
        return pl.Series([False]).new_from_index(0, len(stamps.clock))
    if stamps.zone:
        return (stamps.instants != instants_of(stamps.clock, stamps.zone)).fill_null(False)
    frame = pl.DataFrame({"clock": stamps.clock, "instant": stamps.instants, "series": series})
    later = pl.col("instant") > pl.col("instant").min().over("series", "clock")
    clock = pl.col("clock")
    spread = frame.filter(later).group_by("series", clock.dt.year().alias("year"))
    if (spread.agg(clock.max() - clock.min())["clock"] >= timedelta(hours=1)).any():
        raise InputError(
            "the same clock times occur with different offsets from UTC. Add the column that "
            "tells the sites apart to `by`, or put them on one clock with a `timestamp` step's "
            "`to_zone`."
        )
    return frame.select(later.fill_null(False)).to_series()
