"""Long rows to one column per variable."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

import numpy as np
import polars as pl
from pydantic import Field

from eigenspec.plugin import (
    Changes,
    Chunk,
    Column,
    InputError,
    Label,
    Labels,
    Model,
    Options,
    Result,
    Rows,
    Step,
    as_labels,
    counted,
    in_label_order,
    listed,
    require_memory,
)

LINE = "\x1fline"


class PivotOptions(Options):
    index: Labels = Field(description="The columns that identify a row of the wide table.")
    names: Label = Field(description="The column whose values become column names.")
    values: Column = Field(description="The column that fills them.")


def _changes(rows: Rows, options: PivotOptions) -> Changes:
    if not options.index:
        raise InputError("`index` needs at least one column.", "index")
    if len({*options.index, options.names, options.values}) < len(options.index) + 2:
        raise InputError("`index`, `names` and `values` must be different columns.")
    return Changes(keeps=options.index, keys=options.index, open_ended=True)


def _apply(
    frame: pl.DataFrame, model: Model[PivotOptions], counts: Counter[Hashable]
) -> pl.DataFrame:
    options = model.options
    index = list(options.index)
    cell = [*index, options.names]
    long = pl.DataFrame([frame[name] for name in [*cell, options.values]]).drop_nulls(cell)
    names = in_label_order(as_labels(long[options.names].unique()))
    if clash := {*names} & {*index}:
        raise InputError(
            f"{clash.pop()!r} is both in `index` and a value of {options.names!r}.", "names"
        )
    wide = long[:, index].unique(maintain_order=True)
    require_memory(wide.height * len(names), "the pivoted table", "Check `index` and `names`.")
    lines = long[:, index].join(wide.with_row_index(LINE), on=index, maintain_order="left")[LINE]
    places = Chunk(rest=long).codes(options.names, names) * wide.height + lines.to_numpy()
    if (repeated := np.bincount(places)[places] > 1).any():
        where = listed(f"{name} = {as_labels(long[name])[int(repeated.argmax())]}" for name in cell)
        raise InputError(
            f"more than one row has {where}. Add the column that tells them apart to `index`, or "
            "combine them first with `aggregate`.",
            "index",
        )
    values = np.full((len(names), wide.height), np.nan)
    values.ravel()[places] = long[options.values].to_numpy()
    counts.update(unkeyed=frame.height - long.height, rows=wide.height, columns=len(names))
    columns = zip(names, values, strict=True)
    return wide.hstack([pl.Series(name, column, nan_to_null=True) for name, column in columns])


def _describe(model: Model[PivotOptions], counts: Counter[Hashable]) -> Result:
    options, unkeyed = model.options, counts["unkeyed"]
    text = (
        f"Spread {options.values} over {counted(counts['columns'], 'column')} by {options.names}, "
        f"giving {counted(counts['rows'], 'row')}, one per {listed(options.index)}."
    )
    caution = f"Left out {counted(unkeyed, 'row')} with no value in `index` or `names`."
    return Result(
        summary={"rows_dropped": unkeyed},
        finding=text,
        methods=text,
        cautions=[caution] * bool(unkeyed),
    )


PIVOT = Step(
    title="Pivot",
    options=PivotOptions,
    changes=_changes,
    apply=_apply,
    describe=_describe,
    whole_table=True,
)
