"""Lengths of time, and the regular grid that a series lies on.

Times are ticks: int64 microseconds on the local clock, or the whole numbers of a numeric column.
"""

from __future__ import annotations

import re
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from eigenspec.plugin import Array, InputError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_TICKS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "min": MINUTE, "s": SECOND, "ms": 1000}
_MONTHS = {"y": 12, "mo": 1}
_WRITTEN = rf"^([1-9][0-9]{{0,6}}) ?({'|'.join([*_TICKS, *_MONTHS])})$"
LONGEST_YEARS = 1000


class Span(NamedTuple):
    """Either a fixed number of ticks or a number of calendar months."""

    ticks: int = 0
    months: int = 0

    @classmethod
    def of(cls, written: str | int) -> Span:
        if isinstance(written, int):
            return cls(written)
        match = re.match(_WRITTEN, written)
        if not match:
            raise ValueError(
                "expected a length of time such as 45d, in ms, s, min, h, d, w, mo or y, "
                "or a whole number above 0"
            )
        count, unit = int(match[1]), match[2]
        return cls(count * _TICKS.get(unit, 0), count * _MONTHS.get(unit, 0))

    def text(self, dated: bool = True) -> str:
        size, units = (self.months, _MONTHS) if self.months else (self.ticks, _TICKS)
        whole = [f"{size // one}{unit}" for unit, one in units.items() if size % one == 0]
        return (whole[0] if whole else f"{size / SECOND:g}s") if dated else str(size)

    def after(self, ticks: Array, times: Array | int = 1, month_ends: bool = False) -> Array:
        """`ticks` moved on `times` spans. A day that the month lacks becomes its last."""
        if not self.months:
            return ticks + self.ticks * times
        month = month_of(ticks)
        day, clock = np.divmod(ticks - month_start(month), DAY)
        month = month + self.months * times
        last = (month_start(month + 1) - month_start(month)) // DAY - 1
        return month_start(month) + (last if month_ends else np.minimum(day, last)) * DAY + clock

    def before(self, ticks: Array) -> Array:
        """One span earlier. Stamps that all end their months go on doing so."""
        return self.after(ticks, -1, bool(self.months) and end_months(ticks))

    def positions(self, ticks: Array) -> Array | None:
        """How many spans each of these sorted ticks is from the first, if all are whole."""
        counted = month_of(ticks) if self.months else ticks
        at = (counted - counted[0]) // (self.months or self.ticks)
        return at if (self.grid(ticks, at) == ticks).all() else None

    def grid(self, ticks: Array, positions: Array) -> Array:
        """The times at these positions of the grid that starts with the first of `ticks`."""
        return self.after(ticks[:1], positions, bool(self.months) and end_months(ticks))

    @property
    def typical_ticks(self) -> int:
        return self.ticks or self.months * 2_629_746 * SECOND


def month_of(ticks: Array) -> Array:
    """Months since January 1970."""
    return ticks.view("datetime64[us]").astype("datetime64[M]").view(np.int64)


def month_start(months: Array) -> Array:
    return months.view("datetime64[M]").astype("datetime64[us]").view(np.int64)


def end_months(ticks: Array) -> bool:
    return bool((month_of(ticks + DAY) != month_of(ticks)).all())


def commonest_step(ticks: Array, joined: Array | slice = slice(None)) -> Span:
    """The commonest distance between neighbours, of the pairs that `joined` picks."""
    gaps = np.diff(ticks)[joined]
    if not len(gaps):
        return Span(1)
    if gaps.min() >= 28 * DAY:
        months = month_of(ticks)
        if end_months(ticks) or not np.diff(ticks - month_start(months))[joined].any():
            return Span(months=_mode(np.diff(months)[joined]))
    return Span(_mode(gaps))


def span_for(written: str | int, dated: bool, option: str) -> Span:
    """Times need a unit, and a numeric column has none."""
    if dated and isinstance(written, int):
        raise InputError(f"`{option}` needs a unit, as in {written}h or {written}d.", option)
    if not dated and isinstance(written, str):
        raise InputError(
            f"`time` holds plain numbers, so `{option}` must be one too, not {written}. To make "
            "times of them, add a `timestamp` step.",
            option,
        )
    return Span.of(written)


def _mode(values: Array) -> int:
    least = values.min()
    if 2 * np.count_nonzero(values == least) >= len(values):
        return int(least)
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _length(value: Any) -> str | int:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool) and value > 0
    written = int(value) if whole else str(value)
    if Span.of(written).typical_ticks > LONGEST_YEARS * 366 * DAY:
        raise ValueError(f"expected at most {LONGEST_YEARS} years")
    return written


LENGTH_SCHEMA = {
    "anyOf": [{"type": "integer", "minimum": 1}, {"type": "string", "pattern": _WRITTEN}]
}
Length = Annotated[str | int, PlainValidator(_length), WithJsonSchema(LENGTH_SCHEMA)]
