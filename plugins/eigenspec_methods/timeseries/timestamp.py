"""One column of clock times, from text or parts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

import polars as pl
from pydantic import Field, field_validator

from eigenspec.plugin import (
    AnyColumns,
    Changes,
    InputError,
    Labels,
    Model,
    Options,
    Result,
    Rows,
    Step,
    counted,
    listed,
)
from eigenspec_methods.common.wording import sentences
from eigenspec_methods.timeseries import parsing
from eigenspec_methods.timeseries.parsing import Stamps
from eigenspec_methods.timeseries.periods import Periods, may_keep_a_schedule
from eigenspec_methods.timeseries.repeated_hour import second_passes
from eigenspec_methods.timeseries.series import (
    ADD_ZONE,
    BY_COLUMNS,
    repeated_note,
    series_codes,
    timeline,
    written,
)
from eigenspec_methods.timeseries.spans import Length, Span
from eigenspec_methods.timeseries.zones import (
    Zone,
    clock_in,
    first_reached,
    instants_of,
    keeps_one_offset,
    passes,
    repeats,
)


class TimestampOptions(Options):
    columns: AnyColumns = Field(
        description="One column of stamps; a date and a time or hour; or the parts, in the order "
        "year, month, day, hour, minute, second."
    )
    name: str = Field("time", alias="as", min_length=1, description="The column to write.")
    format: str | None = Field(
        None,
        description="How the date is written, such as `%d/%m/%Y`, or the whole stamp, with the "
        "columns joined by spaces. Default: the one common format that fits every date.",
    )
    zone: Zone | None = Field(
        None, description="The zone that the data are in, such as `Europe/London` or `UTC-6`."
    )
    to_zone: Zone | None = Field(None, description="The zone to put the times in.")
    ending: Length | None = Field(
        None,
        description="For stamps that mark the end of a period, its length, such as `1h`. "
        "They are moved to its start.",
    )
    by: Labels = Field((), description=BY_COLUMNS)

    @field_validator("ending")
    @classmethod
    def _fixed_length(cls, value: str | int | None) -> str | int | None:
        if value is not None and (isinstance(value, int) or Span.of(value).months):
            raise ValueError("expected a fixed length of time, such as 1h or 15min")
        return value

    @property
    def length(self) -> timedelta:
        return timedelta(microseconds=Span.of(self.ending or 0).ticks)


def _is_text(columns: Sequence[pl.Series]) -> bool:
    return not (parsing.are_parts(columns) or (len(columns) == 1 and _is_time(columns[0])))


def _is_time(column: pl.Series) -> bool:
    return column.dtype in (pl.Datetime, pl.Date)


def _learn(rows: Rows, options: TimestampOptions) -> Result:
    """What the stamps show is settled here, so that new data are read alike however few."""
    kinds = [rows.kinds[name] for name in options.columns]
    form = options.format
    if not form and not (len(kinds) > 3 and set(kinds) == {"number"}):
        columns = rows.frame(options.columns).get_columns()
        if _is_text(columns):
            form = parsing.date_format(parsing.as_text(columns))
    state: dict[str, Any] = {"format": form}
    if options.length and may_keep_a_schedule(options.length):
        periods = _periods(_stamps(rows.frame(options.columns), options, form), options)
        state["schedule"] = periods and periods.schedule()
    return Result(state=state)


def _read(columns: Sequence[pl.Series], form: str | None) -> Stamps:
    if _is_time(columns[0]):
        if len(columns) == 1:
            return Stamps.of(columns[0])
        form = parsing.ISO
    elif not form and parsing.are_parts(columns):
        return parsing.from_parts(columns)
    text = parsing.as_text(columns, form)
    return parsing.from_text(text, form or parsing.date_format(text))


def _stamps(frame: pl.DataFrame, options: TimestampOptions, form: str | None) -> Stamps:
    stamps = _read([frame[name] for name in options.columns], form)
    if stamps.instants is None and options.zone and keeps_one_offset(options.zone):
        return Stamps(stamps.clock, instants_of(stamps.clock, options.zone))
    return stamps


def _periods(stamps: Stamps, options: TimestampOptions) -> Periods | None:
    """If the stamps end periods, at instants that are known."""
    if stamps.instants is None or not options.length:
        return None
    zones = [zone for zone in (options.zone, stamps.zone, options.to_zone) if zone]
    return Periods(stamps.clock, stamps.instants, options.length, list(dict.fromkeys(zones)))


def _refuse_repeats(frame: pl.DataFrame, options: TimestampOptions, *checking: str) -> None:
    """`checking` are the options that keep repeated readings from reaching `aggregate`."""
    mends = (
        f"If they are repeated readings, take {listed(f'`{key}`' for key in checking)} off this "
        "step, and combine them with an `aggregate` step after it."
    )
    later = "That merges a repeated hour too, and a second `timestamp` step can then set the zone."
    mends = sentences(mends, later * ("zone" in checking), ADD_ZONE * (not options.zone))
    timeline(frame, options.name, options.by, mends)


class Placed(NamedTuple):
    instants: pl.Series
    # The dates of the repeated hours whose rows were placed by a guess.
    guesses: Sequence[str] = ()


def _placed(clock: pl.Series, zone: str, frame: pl.DataFrame, options: TimestampOptions) -> Placed:
    """The instants of local times. In a repeated hour, the file's order says which came first."""
    first, second, twofold = passes(clock, zone)
    if not twofold.any():
        return Placed(first)
    series = series_codes(frame, options.by)
    # A longer period goes back on its own clock, and so starts alike from either pass.
    moved = options.to_zone or (options.length and not may_keep_a_schedule(options.length))
    again, guesses = second_passes(clock, twofold, series, bool(moved))
    instants = second.zip_with(again, first)
    # Without this, the rows of a second site would pass for the second pass of the hour.
    shown = instants.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    given = (key for key in ("by", "zone", "to_zone") if getattr(options, key))
    _refuse_repeats(frame.with_columns(shown.alias(options.name)), options, *given)
    keys = pl.DataFrame({"series": series, "clock": clock})
    if (extra := keys.filter(again).is_duplicated()).any():
        raise InputError(
            f"more than two rows have the time {clock.filter(again).filter(extra)[0]}. Add the "
            "column that tells them apart to `by`.",
            "by",
        )
    return Placed(instants, guesses)


def _starts(clock: pl.Series, zone: str, frame: pl.DataFrame, options: TimestampOptions) -> Placed:
    """The instants at which periods start, given those starts on the clock.

    Where the clocks change, some networks number the hours by their start plus one, and others
    write what the clock showed at the end. Only one reading gives every row a time of its own.
    """
    if not (length := options.length):
        return _placed(clock, zone, frame, options)
    ends, series = clock + length, series_codes(frame, options.by)
    placed_ends = cache(lambda: _placed(ends, zone, frame, options))
    with suppress(InputError):
        if may_keep_a_schedule(length):
            instants = placed_ends().instants.fill_null(first_reached(ends, zone))
            if (starts := Periods(ends, instants, length, [zone]).local_starts(series)) is not None:
                return placed_ends()._replace(instants=starts)
    with suppress(InputError):
        placed = _placed(clock, zone, frame, options)
        if placed.instants.null_count() == clock.null_count():
            again, _ = second_passes(ends, passes(ends, zone)[2], series)
            # Numbered by its start, a period in the second pass would start in that pass too.
            if passes(clock.filter(again), zone)[2].all():
                return placed
    return placed_ends()._replace(instants=placed_ends().instants - length)


def _apply(
    frame: pl.DataFrame, model: Model[TimestampOptions], counts: Counter[Hashable]
) -> pl.DataFrame:
    options, state, length = model.options, model.result.state, model.options.length
    stamps = _stamps(frame, options, state["format"])
    target = options.to_zone or options.zone or stamps.zone
    if periods := _periods(stamps, options):
        stamps = periods.starts(state.get("schedule"), series_codes(frame, options.by))
    elif length:
        stamps = Stamps(stamps.clock - length)
    if stamps.instants is None and options.zone:
        instants, guesses = _starts(stamps.clock, options.zone, frame, options)
        counts.update(("guess", date) for date in guesses)
        skipped = stamps.clock.filter(instants.is_null()).drop_nulls()
        if len(skipped) and options.to_zone:
            raise InputError(
                f"the clocks of {options.zone} skipped {skipped[0]}, yet it is in the data. If the "
                "data keep standard time all year, give `zone` as an offset such as UTC-6. If "
                "stamps mark the end of each hour, add `ending: 1h`.",
                "zone",
            )
        counts["skipped"] = len(skipped)
        stamps = Stamps(stamps.clock, instants)
    elif stamps.instants is None and options.to_zone and stamps.clock.count():
        raise InputError("`to_zone` needs `zone`: the zone that the data are in.", "to_zone")
    if stamps.instants is not None and target:
        clock = clock_in(stamps.instants, target).fill_null(stamps.clock)
        stamps = Stamps(clock, stamps.instants, target)
    frame = frame.with_columns(stamps.clock.alias(options.name))
    if stamps.instants is not None:
        repeated = repeats(stamps, series_codes(frame, options.by))
        frame, counts["repeated"] = frame.filter(~repeated), int(repeated.sum())
    if options.by:
        _refuse_repeats(frame, options, "by")
    ticks = frame[options.name].drop_nulls().to_physical().to_numpy()
    counts["undated"] = frame.height - len(ticks)
    if len(ticks):
        counts["first"], counts["last"] = int(ticks.min()), int(ticks.max())
    return frame


def _describe(model: Model[TimestampOptions], counts: Counter[Hashable]) -> Result:
    options, form = model.options, model.result.state["format"]
    first, last = (written(counts[end]) if end in counts else None for end in ("first", "last"))
    zone = options.to_zone or options.zone
    methods = sentences(
        f"Times were read from {listed(options.columns)}{f' as {form}' if form else ''}.",
        f"Stamps were moved back {options.ending}, to the start of their period."
        * bool(options.ending),
        f"They are on the local clock of {zone}." * bool(zone),
        *repeated_note(counts["repeated"]),
    )
    skipped = (
        f"Kept {counted(counts['skipped'], 'row')} in an hour that the clocks of {zone} skipped. "
        "If the data keep standard time all year, give that offset as `zone`."
    )
    dates = sorted(key[1] for key in counts if isinstance(key, tuple))
    guessed = (
        f"In the hour that the clocks repeated on {listed(dates, 5)}, rows are absent or out of "
        "order, so they do not show which came first. The first row with each stamp was taken as "
        "the earlier, and may be an hour out. Stamps with their offset from UTC would settle it."
    )
    return Result(
        summary={
            "first": first,
            "last": last,
            "rows_without_time": counts["undated"],
            "rows_in_repeated_hour": counts["repeated"],
        },
        finding=f"{options.name} runs from {str(first).replace('T', ' ')} to "
        f"{str(last).replace('T', ' ')}."
        if first
        else "No row has a time.",
        methods=methods,
        cautions=[skipped] * bool(counts["skipped"]) + [guessed] * bool(dates),
        notes=repeated_note(counts["repeated"]),
    )


TIMESTAMP = Step(
    title="Timestamp",
    options=TimestampOptions,
    changes=lambda rows, options: Changes(writes={options.name: "time"}),
    learn=_learn,
    apply=_apply,
    describe=_describe,
    whole_table=True,
)
