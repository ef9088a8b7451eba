"""Puts rows in order of series and time. Everything that works by time starts here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from operator import and_
from typing import Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from eigenspec.plugin import (
    AnyColumn,
    Array,
    Columns,
    InputError,
    Labels,
    Options,
    as_labels,
    counted,
    listed,
)
from eigenspec_methods.common.frames import by_position
from eigenspec_methods.common.runs import opens_run
from eigenspec_methods.timeseries.parsing import ISO, TIME, Stamps, from_text
from eigenspec_methods.timeseries.zones import repeats

TIME_COLUMN = "The column of times: from `timestamp`, ISO 8601 text, or whole numbers."
BY_COLUMNS = "The columns that tell series apart: the site, and in long layout the pollutant."
ADD_ZONE = "If the clocks went back then, give the `timestamp` step the data's `zone`."
MENDS = f"If they are repeated readings, combine them with an `aggregate` step. {ADD_ZONE}"


class SeriesOptions(Options):
    columns: Columns = Field(description="The columns of values.")
    time: AnyColumn = Field(description=TIME_COLUMN)
    by: Labels = Field((), description=BY_COLUMNS)

    @property
    def keys(self) -> list[str]:
        return [*self.by, self.time]

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        lists = (names for names in (self.columns, self.by) if type(names) is tuple)
        named = [self.time, *(name for names in lists for name in set(names))]
        if len(set(named)) < len(named):
            raise ValueError("`columns`, `time` and `by` must be different columns")
        return self


def runs_of(values: Array) -> list[slice]:
    """The runs of equal neighbours."""
    return [slice(a, b) for a, b in pairwise([*np.flatnonzero(opens_run(values)), len(values)])]


@dataclass(frozen=True)
class Timeline:
    """The rows that have a place in time, in order of series and then time."""

    rows: Array
    series: Array
    ticks: Array
    # Whether the ticks are times, and not a numeric column's own values.
    dated: bool
    # Rows left out for lying in the second pass of a repeated hour.
    repeated: int

    @cached_property
    def runs(self) -> list[slice]:
        """Where each series lies."""
        return runs_of(self.series)

    def labels(self, ticks: Array) -> Array:
        return ticks.view("datetime64[us]") if self.dated else ticks


def stamps_in(column: pl.Series) -> Stamps:
    """A `time` column's values. Those of a numeric one stay Int64."""
    if column.dtype in (pl.Datetime, pl.Date):
        return Stamps.of(column)
    numbers = (
        column
        if column.dtype.is_numeric()
        else column.cast(pl.String).cast(pl.Float64, strict=False)
    )
    if numbers.null_count() == column.null_count():
        whole = numbers.cast(pl.Int64, strict=False)
        if (broken := whole.ne_missing(numbers)).any():
            raise InputError(
                f"`time` must hold times or whole numbers, but {column.name!r} holds "
                f"{numbers.filter(broken)[0]:g}. Scale and round it with `derive`.",
                "time",
            )
        return Stamps(whole)
    try:
        return from_text(column.cast(pl.String), ISO)
    except InputError as error:
        raise InputError(
            f"column {column.name!r} is not in ISO 8601 form, so add a `timestamp` step to read "
            f"it: {error}",
            "time",
        ) from None


def series_codes(frame: pl.DataFrame, by: Sequence[str]) -> Array:
    """A number for each row's series, in the order of their labels."""
    if not by or not frame.height:
        return np.zeros(frame.height, np.uint32)
    labels = by_position(frame, by)
    # Files usually keep a series together, so only the first row of each run need be ranked.
    opens = np.zeros(frame.height, bool)
    for label in labels:
        lengths = label.rle().struct["len"].to_numpy()
        opens[np.cumsum(lengths) - lengths] = True
    starts = np.flatnonzero(opens)
    ranks = labels[starts].select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy()
    return np.repeat(ranks, np.diff(starts, append=frame.height))


def timeline(
    frame: pl.DataFrame, time: str, by: Sequence[str] = (), mends: str = MENDS
) -> Timeline:
    """Refuses a stamp that a series has twice. Rows that lack a time or a series are left out."""
    stamps, series = stamps_in(frame[time]), series_codes(frame, by)
    repeated, dated = repeats(stamps, series), stamps.clock.dtype == TIME
    rows, clock = np.arange(frame.height), stamps.clock.to_physical()
    keys = [clock, *(frame[name] for name in by)]
    if repeated.any() or any(key.has_nulls() for key in keys):
        usable = reduce(and_, (key.is_not_null() for key in keys), ~repeated)
        rows, clock = rows[usable.to_numpy()], clock.filter(usable)
        series = series[rows]
    ticks = clock.to_numpy()
    rising = (series[1:] == series[:-1]) & (ticks[1:] > ticks[:-1]) | (series[1:] > series[:-1])
    if not rising.all():
        order = np.lexsort((ticks, series))
        rows, series, ticks = rows[order], series[order], ticks[order]
        twice = np.flatnonzero((series[1:] == series[:-1]) & (ticks[1:] == ticks[:-1]))
        if len(twice):
            row, at = int(rows[twice[0]]), ticks[twice[0]]
            raise InputError(
                f"more than one row has {row_named(frame, by, row, at, dated)} "
                f"({counted(len(twice), 'repeat')} in all). If they are different sites or "
                f"pollutants, add that column to `by`. {mends}",
                "time",
            )
    return Timeline(rows, series, ticks, dated, int(repeated.sum()))


def written(tick: int) -> str:
    """A time in ISO 8601, to the second."""
    return str(np.datetime64(int(tick), "us").astype("datetime64[s]"))


def row_named(frame: pl.DataFrame, by: Sequence[str], row: int, tick: int, dated: bool) -> str:
    """For a message: `the time 2024-03-01 07:00:00 and site = a`."""
    time = written(tick).replace("T", " ") if dated else tick
    series = (f"{name} = {as_labels(frame[name][row : row + 1])[0]}" for name in by)
    return listed([f"the time {time}", *series])


def repeated_note(count: int) -> list[str]:
    text = f"Left out {counted(count, 'row')} in the second pass of an hour that the clocks repeat."
    return [text] * bool(count)
