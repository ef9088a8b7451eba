"""Differences and lags, by the clock."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence, Set
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, WithJsonSchema

from eigenspec.plugin import (
    Array,
    Changes,
    InputError,
    Model,
    Result,
    Rows,
    Step,
    Table,
    listed,
    narrow_columns,
)
from eigenspec_methods.timeseries.series import SeriesOptions, Timeline, repeated_note, timeline
from eigenspec_methods.timeseries.spans import LENGTH_SCHEMA, Length, span_for

HOW_FAR = "`1d` is the same clock time a day before. With a numeric `time`, a plain number."


class DifferenceOptions(SeriesOptions):
    lag: Length = Field(description=f"How far back the value to subtract lies. {HOW_FAR}")


class LagOptions(SeriesOptions):
    lag: Annotated[
        tuple[Length, ...],
        BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
        WithJsonSchema(
            {"anyOf": [*LENGTH_SCHEMA["anyOf"], {"type": "array", "items": LENGTH_SCHEMA}]}
        ),
    ] = Field(min_length=1, description=f"How far back, or a list of such lags. {HOW_FAR}")

    @property
    def names(self) -> dict[tuple[str, str | int], str]:
        """The new column for each column and lag."""
        return {(column, lag): f"{column}_lag_{lag}" for lag in self.lag for column in self.columns}


def _sources(line: Timeline, lag: str | int, height: int) -> Array:
    """For each row, the one that lies `lag` before it, or −1."""
    source = np.full(height, -1)
    # With no rows, a column of text does not show whether it holds times.
    if not height:
        return source
    span = span_for(lag, line.dated, "lag")
    for run in line.runs:
        ticks, rows = line.ticks[run], line.rows[run]
        wanted = span.before(ticks)
        at = np.searchsorted(ticks, wanted)
        source[rows] = np.where(ticks[at] == wanted, rows[at], -1)
    return source


def _earlier(
    frame: pl.DataFrame,
    options: SeriesOptions,
    lags: Sequence[str | int],
    counts: Counter[Hashable],
) -> Iterator[tuple[str, str | int, pl.Series]]:
    """Each column's values at each lag: null where the series has no row at that time."""
    line = timeline(frame, options.time, options.by)
    counts["repeated"] = line.repeated
    for lag in dict.fromkeys(lags):
        source = _sources(line, lag, frame.height)
        counts["unmatched", lag] = int((source < 0).all())
        picked = pl.Series(source).set(pl.Series(source < 0), None)
        for column in options.columns:
            yield column, lag, frame[column].gather(picked)


def _written(
    frame: pl.DataFrame, columns: list[pl.Series], counts: Counter[Hashable]
) -> pl.DataFrame:
    for column in columns:
        counts["values", column.name] = column.count()
        counts["missing", column.name] = column.null_count()
    return frame.with_columns(columns)


def _result(
    text: str, names: Sequence[str], lags: Sequence[str | int], counts: Counter[Hashable]
) -> Result:
    tallies = {key: [counts[key, name] for name in names] for key in ("values", "missing")}
    caption = "A value is missing where one that it needs is, or where that time has no row."
    return Result(
        tables={"coverage": Table({"variable": list(names)}, tallies, caption)},
        finding=text,
        methods=text,
        cautions=[
            f"No row has another exactly {lag} before it, so the result is empty. Check `lag`."
            for lag in lags
            if counts["unmatched", lag]
        ],
        notes=repeated_note(counts["repeated"]),
    )


def _difference(
    frame: pl.DataFrame, model: Model[DifferenceOptions], counts: Counter[Hashable]
) -> pl.DataFrame:
    earlier = _earlier(frame, model.options, [model.options.lag], counts)
    return _written(frame, [frame[column] - values for column, _, values in earlier], counts)


def _describe_difference(model: Model[DifferenceOptions], counts: Counter[Hashable]) -> Result:
    options = model.options
    text = f"Replaced {listed(options.columns)} by the change since {options.lag} before."
    return _result(text, options.columns, [options.lag], counts)


def _lag_changes(rows: Rows, options: LagOptions) -> Changes:
    if taken := [name for name in options.names.values() if name in rows.kinds]:
        raise InputError(f"there is a column {taken[0]!r} already. Rename it, or drop it.", "lag")
    return Changes(writes=dict.fromkeys(options.names.values(), "number"))


def _lag(frame: pl.DataFrame, model: Model[LagOptions], counts: Counter[Hashable]) -> pl.DataFrame:
    names, earlier = model.options.names, _earlier(frame, model.options, model.options.lag, counts)
    return _written(frame, [values.alias(names[c, lag]) for c, lag, values in earlier], counts)


def _describe_lag(model: Model[LagOptions], counts: Counter[Hashable]) -> Result:
    options = model.options
    text = f"Added the values of {listed(options.columns)} from {listed(options.lag)} before."
    return _result(text, list(options.names.values()), options.lag, counts)


def _narrow_lag(model: Model[LagOptions], needed: Set[str]) -> LagOptions:
    names = model.options.names
    return narrow_columns(model, {column for column, lag in names if names[column, lag] in needed})


DIFFERENCE = Step(
    title="Difference",
    options=DifferenceOptions,
    changes=lambda rows, options: Changes(writes=dict.fromkeys(options.columns, "number")),
    apply=_difference,
    describe=_describe_difference,
    whole_table=True,
    narrow=narrow_columns,
)

LAG = Step(
    title="Lag",
    options=LagOptions,
    changes=_lag_changes,
    apply=_lag,
    describe=_describe_lag,
    whole_table=True,
    narrow=_narrow_lag,
)
