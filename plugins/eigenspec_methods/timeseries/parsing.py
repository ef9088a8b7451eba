"""From text or calendar parts to clock times."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate, pairwise, product
from operator import or_
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eigenspec.plugin import Array, InputError, as_array, as_labels, listed
from eigenspec_methods.common.runs import opens_run
from eigenspec_methods.timeseries.spans import DAY, HOUR, MINUTE, SECOND, month_start

TIME = pl.Datetime("us")
ISO = "%Y-%m-%d"
DATE_FORMATS = (
    *(order.replace("-", mark) for order in (ISO, "%d-%m-%Y", "%m-%d-%Y") for mark in "-/."),
    *("%Y%m%d", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%Y-%m"),
)
# Each part's name, lowest and highest value. Hour 24 is the midnight that ends the day.
PARTS = (("year", 1000, 9999), ("month", 1, 12), ("day", 1, 31), ("hour", 0, 24),
         ("minute", 0, 59), ("second", 0, 59))  # fmt: skip
# The many intermediate arrays of this length stay in the cache.
PARTS_BLOCK_ROWS = 1 << 16

_STAMP = (
    r"(?i)^(?<date>.*?)(?:[T\s]+(?<hour>[0-9]{1,2})[:.](?<minute>[0-5][0-9])"
    r"(?:[:.](?<second>[0-5][0-9](?:\.[0-9]+)?))?\s*(?<half>[AP]M)?"
    r"\s*(?:(?<utc>Z|UTC|GMT)|(?<east>[+-][0-9]{2}):?(?<east_minutes>[0-9]{2})?)?)?$"
)
_OFFSET_DIRECTIVE = r"%[:#]*z"
# What may follow the minutes, as a format and as a pattern.
_USUAL_CLOCKS = {"": "", ":%S": ":[0-5][0-9]", ":%S%.f": r":[0-5][0-9]\.[0-9]{1,6}"}


class Stamps(NamedTuple):
    """What the clock showed, and the same moments in UTC if the data say."""

    clock: pl.Series
    instants: pl.Series | None = None
    zone: str | None = None

    @classmethod
    def of(cls, times: pl.Series) -> Stamps:
        zone = getattr(times.dtype, "time_zone", None)
        if not zone:
            return cls(times.cast(TIME))
        times = times.dt.cast_time_unit("us")
        return cls(times.dt.replace_time_zone(None), times.to_physical().cast(TIME), zone)


def reads_clock(form: str | None) -> bool:
    """Whether a format covers the time of day, and not only the date."""
    return bool(form and re.search(r"%[-_0]?[HIklRTXrcs+]", form))


def are_parts(columns: Sequence[pl.Series]) -> bool:
    """Year, month, day and so on, as opposed to a date such as 20130301."""
    if not all(column.dtype.is_numeric() or column.dtype == pl.String for column in columns):
        return False
    year = columns[0].cast(pl.Float64, strict=False)
    latest: Any = year.max() or 0
    return year.null_count() == columns[0].null_count() and not latest >= 1e7


def from_parts(columns: Sequence[pl.Series]) -> Stamps:
    if len(columns) > len(PARTS):
        raise InputError(f"the parts of a time are {listed(p[0] for p in PARTS)}.", "columns")
    ticks, unknown = np.zeros(len(columns[0]), np.int64), []
    for start, stop in _blocks(columns[0]):
        values = [as_array(column.slice(start, stop - start)) for column in columns]
        known: Any = slice(None)
        if any(np.isnan(value.min()) for value in values):
            known = ~np.isnan(np.stack(values)).any(axis=0)
            unknown.append(start + np.flatnonzero(~known))
        ticks[start:stop][known] = _assembled([value[known] for value in values], columns)
    clock = pl.Series(ticks)
    return Stamps((clock.scatter(np.concatenate(unknown), None) if unknown else clock).cast(TIME))


def _blocks(column: pl.Series) -> Iterator[tuple[int, int]]:
    """A block that spans two of the column's chunks is copied, so long chunks are kept apart."""
    long = len(column) >= column.n_chunks() * PARTS_BLOCK_ROWS / 8
    lengths = column.chunk_lengths() if long else [len(column)]
    for first, last in pairwise([0, *accumulate(lengths)]):
        yield from pairwise([*range(first, last, PARTS_BLOCK_ROWS), last])


def _assembled(values: Sequence[Array], columns: Sequence[pl.Series]) -> Array:
    # A date usually stands on many rows running, so only the first of them is worked out.
    opens = reduce(or_, map(opens_run, values[:3]))
    firsts = np.flatnonzero(opens)
    values = [*(value[firsts] for value in values[:3]), *values[3:]]
    parts = list(map(_whole, values, columns, PARTS, strict=False))
    ticks = np.repeat(_midnights(*parts[:3]), np.diff(firsts, append=len(opens)))
    for part, unit in zip(parts[3:], (HOUR, MINUTE, SECOND), strict=False):
        ticks += part * unit
    return ticks


def _whole(values: Array, column: pl.Series, part: tuple[str, int, int]) -> Array:
    name, lowest, highest = part
    whole = np.rint(values.clip(lowest, highest))
    if (wrong := whole != values).any():
        raise InputError(
            f"column {column.name!r} holds {values[wrong][0]:g}, which is no {name} "
            f"({lowest} to {highest}). List `columns` in the order "
            f"{listed(p[0] for p in PARTS)}, or give a `format`.",
            "columns",
        )
    return whole.astype(np.int64)


def _midnights(year: Array, month: Any = 1, day: Any = 1) -> Array:
    months = year * 12 + month - 1 - 1970 * 12
    first = months.min(initial=0)
    starts = month_start(np.arange(first, months.max(initial=0) + 2))
    months -= first
    ticks = starts[months] + (day - 1) * DAY
    if (wrong := ticks >= starts[1:][months]).any():
        date = "-".join(f"{part[wrong][0]:02}" for part in (year, month, day))
        raise InputError(f"there is no such date as {date}. Correct it, or filter it out.")
    return ticks


def as_text(columns: Sequence[pl.Series], form: str | None = None) -> pl.Series:
    """The columns joined by spaces. Numbers after a date are its hour, minute and second."""
    first, *rest = columns
    if first.dtype.is_temporal():
        first = first.dt.date()
    # A spreadsheet gives a time of day as that time on its day zero.
    rest = [column.dt.time() if column.dtype == pl.Datetime else column for column in rest]
    texts = [as_labels(column).str.strip_chars() for column in (first, *rest)]
    if rest:
        _refuse_fractional_hours(rest[0], texts[1])
    # A format with spaces that the first column lacks reads the others too.
    spans_columns = form and " " in form and not texts[0].str.contains(" ").any()
    if rest and not spans_columns and texts[1].str.contains(r"^[0-9]{1,2}$").all():
        minutes = [pl.lit(text).str.zfill(2) for text in texts[2:]] or [pl.lit("00")]
        texts[1:] = pl.select(pl.concat_str(texts[1], *minutes, separator=":"))
    return pl.select(pl.concat_str(texts, separator=" ")).to_series()


def _refuse_fractional_hours(column: pl.Series, text: pl.Series) -> None:
    """As a number, 18.30 has lost the zero that marked it as a time on the clock."""
    fraction = "[0-9]+" if column.dtype.is_float() else "[0-9]"
    if len(found := text.filter(text.str.contains(rf"^[0-9]{{1,2}}\.{fraction}$"))):
        raise InputError(
            f"column {column.name!r} holds {found[0]}, which could be decimal hours or hours and "
            "minutes. With H for the column, `derive` an hour as floor(H) and a minute as "
            "round(60 * (H - floor(H))), or with 100 in place of 60 if the digits are minutes. "
            "Name both after the date.",
            "columns",
        )


def date_format(text: pl.Series) -> str:
    """The one format that fits every date."""
    dates = _split(text.drop_nulls().unique(maintain_order=True))["date"]
    dates = dates.unique(maintain_order=True)
    read = {form: _dates(dates, form) for form in DATE_FORMATS}
    best, *others = sorted(read, key=lambda form: read[form].null_count())
    if read[best].has_nulls():
        partly = read[best].null_count() < len(dates)
        raise _unreadable(dates, read[best], best if partly else None)
    for other in others:
        if not read[other].has_nulls() and (unlike := read[other] != read[best]).any():
            raise InputError(
                f"day and month cannot be told apart in dates such as {dates.filter(unlike)[0]!r}. "
                f'Add `format: "{best}"` if the day comes first, or `format: "{other}"`.',
                "columns",
            )
    return best


def from_text(text: pl.Series, form: str) -> Stamps:
    if form in DATE_FORMATS and (times := _uniform(text, form)) is not None:
        return Stamps(times)
    # Sites share their stamps, so each is parsed once.
    distinct = text.drop_nulls().unique(maintain_order=True)
    found = _formatted(distinct, form) if reads_clock(form) else _date_and_clock(distinct, form)
    if found.clock.has_nulls():
        raise _unreadable(distinct, found.clock, form)
    at = text.cast(pl.Enum(distinct)).to_physical()
    instants = None if found.instants is None else found.instants.gather(at)
    return Stamps(found.clock.gather(at), instants)


def _uniform(text: pl.Series, form: str) -> pl.Series | None:
    """The times, if every date is followed by the same one of the usual clocks."""
    for joint, (clock, pattern) in product(" T", _USUAL_CLOCKS.items()):
        ending = f"[0-9]{joint}[0-2][0-9]:[0-5][0-9]{pattern}$"
        if (
            re.search(ending, str(text.first(ignore_nulls=True)))
            and text.str.contains(ending).all()
        ):
            times = _dates(text, f"{form}{joint}%H:%M{clock}")
            return times if times.null_count() == text.null_count() else None
    return None


def _split(text: pl.Series) -> pl.DataFrame:
    return text.str.extract_groups(_STAMP).struct.unnest()


def _dates(text: pl.Series, form: str) -> pl.Series:
    dates = _parsed(text, form)
    # %Y would take the 04 of 10/03/04 for a year in antiquity.
    return dates.set((dates.dt.year() < 1000).fill_null(False), None)


def _parsed(text: pl.Series, form: str) -> pl.Series:
    try:
        return text.str.to_datetime(form, time_unit="us", strict=False).to_physical().cast(TIME)
    except pl.exceptions.PolarsError as error:
        problem = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"the format {form!r} cannot be used: {problem}.", "format") from None


def _date_and_clock(text: pl.Series, form: str) -> Stamps:
    parts = _split(text)
    hour, minute, second, east, east_minutes = (
        parts[name].cast(pl.Float64).fill_null(0).to_numpy()
        for name in ("hour", "minute", "second", "east", "east_minutes")
    )
    half = parts["half"].str.to_uppercase().fill_null("").to_numpy()
    valid = (half == "") | (hour <= 12)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "PM"))
    since_midnight = hour * HOUR + minute * MINUTE + second * SECOND
    clock = _moved(_dates(parts["date"], form), since_midnight)
    clock = clock.set(pl.Series(~valid | (hour > 24)), None)
    placed = parts["utc"].is_not_null() | parts["east"].is_not_null()
    if not placed.any():
        return Stamps(clock)
    if not placed.all():
        raise InputError(
            f"{text.filter(placed)[0]!r} has an offset from UTC and {text.filter(~placed)[0]!r} "
            "has none. Write all the stamps the same way."
        )
    return Stamps(clock, _moved(clock, -east * HOUR - np.copysign(east_minutes, east) * MINUTE))


def _formatted(text: pl.Series, form: str) -> Stamps:
    if not re.search(r"%[-_0]?[MRTXrcs+]", form):
        text, form = text + " 00", form + " %M"
    read = _dates if "%Y" in form else _parsed
    times = read(text, form)
    # No format reads hour 24, so try what failed as an hour after 23.
    earlier = text.str.replace(r"([ T]|^[0-9]{8})24([:. ]?00?)", "${1}23${2}")
    times = times.fill_null(_moved(read(earlier, form), np.array([HOUR])))
    if not re.search(_OFFSET_DIRECTIVE, form):
        return Stamps(times, times if form.endswith("%s") else None)
    bare = text.str.replace(r"(Z|[+-][0-9]{2}(:?[0-9]{2})?)$", "")
    return Stamps(_formatted(bare, re.sub(_OFFSET_DIRECTIVE, "", form)).clock, times)


def _moved(times: pl.Series, ticks: Array) -> pl.Series:
    return (times.to_physical() + pl.Series(np.round(ticks).astype(np.int64))).cast(TIME)


def _unreadable(text: pl.Series, read: pl.Series, form: str | None) -> InputError:
    return InputError(
        f"{text.filter(read.is_null())[0]!r} cannot be read as a time"
        f"{f' in the format {form}' if form else ''}. Correct it, or give the `timestamp` step a "
        '`format` such as "%d/%m/%y" or "%d.%m.%Y %H:%M".'
    )
