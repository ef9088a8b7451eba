"""One row for each group: the median over sites at each time, say."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from eigenspec.plugin import (
    ROW,
    Array,
    Changes,
    Columns,
    InputError,
    Labels,
    Model,
    Options,
    Result,
    Rows,
    Step,
    Table,
    as_array,
    counted,
    in_threads,
    listed,
    narrow_columns,
)
from eigenspec_methods.common.frames import by_position, with_whole_keys
from eigenspec_methods.common.runs import opens_run
from eigenspec_methods.timeseries.medians import group_medians

SHORTEST_MERGED_SERIES = 1000


class AggregateOptions(Options):
    columns: Columns = Field(description="The columns to combine. Only these and `by` are kept.")
    by: Labels = Field(description="The columns that identify a row of the result.")
    statistic: Literal["median", "mean", "max", "min"] = Field(
        "median", description="How to combine the values that are present."
    )


def _changes(rows: Rows, options: AggregateOptions) -> Changes:
    if both := {*options.by} & {*options.columns}:
        raise InputError(f"{min(both)!r} is in both `by` and `columns`.", "by")
    if not options.by:
        raise InputError("`by` needs at least one column.", "by")
    return Changes(dict.fromkeys(options.columns, "number"), keeps=options.by, keys=options.by)


def _apply(
    frame: pl.DataFrame, model: Model[AggregateOptions], counts: Counter[Hashable]
) -> pl.DataFrame:
    options = model.options
    names = [*options.by, *options.columns]
    plain = by_position(frame, names)
    keys, values = plain.columns[: len(options.by)], plain.columns[len(options.by) :]
    keyed = with_whole_keys(plain, keys)
    if options.statistic == "median":
        combined = _medians(keyed[keys], keyed[values])
    else:
        combined = _combined(keyed, keys, getattr(pl.all(), options.statistic)())
    counts.update(unkeyed=frame.height - keyed.height, rows=keyed.height, groups=combined.height)
    for name, column in zip(options.columns, values, strict=True):
        counts["values", name] = keyed[column].count()
        counts["empty", name] = combined[column].null_count()
    return pl.DataFrame(dict(zip(names, combined, strict=True)))


def _combined(frame: pl.DataFrame, keys: list[str], of_group: pl.Expr) -> pl.DataFrame:
    """A row for each group, in the order of the keys."""
    # Keys kept as typed are text, but 2 should still come before 10.
    by_value = {
        key: [pl.col(key).cast(float, strict=False)]
        for key in keys
        if frame[key].dtype == pl.String
    }
    order = [part for key in keys for part in (*by_value.get(key, ()), pl.col(key))]
    return frame.group_by(keys).agg(of_group).sort(order)


def _groups(keys: pl.DataFrame) -> tuple[pl.DataFrame, Array, Array]:
    """The distinct keys in order, all their rows end to end, and how many each has."""
    if keys.dtypes == [pl.Datetime] and keys.height:
        ticks = keys.to_series().to_physical().to_numpy()
        # Merging the sites' ordered series is several times quicker than hashing their stamps.
        if np.count_nonzero(ticks[1:] < ticks[:-1]) < len(ticks) / SHORTEST_MERGED_SERIES:
            rows = np.argsort(ticks, kind="stable")
            starts = np.flatnonzero(opens_run(ticks[rows]))
            distinct = keys.to_series()[rows[starts]].to_frame()
            return distinct, rows, np.diff(starts, append=len(rows))
    groups = _combined(keys.with_row_index(ROW), keys.columns, pl.col(ROW))
    lists = groups[ROW]
    rows, sizes = (s.to_numpy().astype(np.intp) for s in (lists.explode(), lists.list.len()))
    return groups.drop(ROW), rows, sizes


def _medians(keys: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    distinct, rows, sizes = _groups(keys)
    medians = group_medians(rows, sizes)

    def of(column: pl.Series) -> pl.Series:
        return pl.Series(column.name, medians(as_array(column)), nan_to_null=True)

    return distinct.hstack(list(in_threads(of, values)))


def _describe(model: Model[AggregateOptions], counts: Counter[Hashable]) -> Result:
    options, groups, unkeyed = model.options, counts["groups"], counts["unkeyed"]
    values, empty = ([counts[key, name] for name in options.columns] for key in ("values", "empty"))
    per_group = [count / max(1, groups - gaps) for count, gaps in zip(values, empty, strict=True)]
    text = (
        f"Took the {options.statistic} of the values present for each {listed(options.by)}, "
        f"giving {counted(groups, 'row')}."
    )
    return Result(
        tables={
            "coverage": Table(
                {"variable": options.columns},
                {"values": values, "values_per_group": per_group, "empty_groups": empty},
                "How many values went in, and how many groups had none.",
            )
        },
        summary={"rows_used": counts["rows"], "rows_dropped": unkeyed},
        finding=text,
        methods=text,
        notes=[f"Left out {counted(unkeyed, 'row')} with no value in `by`."] * bool(unkeyed),
    )


AGGREGATE = Step(
    title="Aggregate",
    options=AggregateOptions,
    changes=_changes,
    apply=_apply,
    describe=_describe,
    whole_table=True,
    narrow=narrow_columns,
    selects_rows=lambda options: True,
)
