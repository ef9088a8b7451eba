"""Long rows to one column per variable."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

import numpy as np
import polars as pl
from pydantic import Field

from eigenspec.plugin import (
    Array,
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
from eigenspec_methods.common.frames import by_position, with_whole_keys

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
    plain = by_position(frame, [*cell, options.values])
    *index_at, names_at, values_at = plain.columns
    long = with_whole_keys(plain, [*index_at, names_at])
    rows_of = Chunk(rest=long).positions_by(names_at)
    names = in_label_order(rows_of)
    if clash := {*names} & {*index}:
        raise InputError(
            f"{clash.pop()!r} is both in `index` and a value of {options.names!r}.", "names"
        )
    keys, lines = _lines(long[index_at])
    require_memory(keys.height * len(names), "the pivoted table", "Check `index` and `names`.")
    given = long[values_at].to_numpy()
    values, sources = np.full((len(names), keys.height), np.nan), np.empty(keys.height, np.intp)
    for name, column in zip(names, values, strict=True):
        rows = rows_of[name]
        own = lines[rows]
        column[own], sources[own] = given[rows], rows
        if len(overwritten := rows[sources[own] != rows]):
            raise _repeated(long.slice(int(overwritten[0]), 1), cell)
    counts.update(unkeyed=frame.height - long.height, rows=keys.height, columns=len(names))
    spread = (pl.Series(n, v, nan_to_null=True) for n, v in zip(names, values, strict=True))
    return pl.DataFrame([*map(pl.Series.alias, keys, index, strict=True), *spread])


def _lines(keys: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
    """The distinct keys in order of appearance, and each row's position among them."""
    first = keys.with_row_index(LINE).select(pl.col(LINE).first().over(keys.columns))
    first_rows = first.to_series().to_numpy()
    opening = np.flatnonzero(first_rows == np.arange(keys.height, dtype=first_rows.dtype))
    line_of = np.empty(keys.height, np.intp)
    line_of[opening] = np.arange(len(opening))
    return keys[opening], line_of[first_rows]


def _repeated(row: pl.DataFrame, cell: list[str]) -> InputError:
    where = listed(f"{name} = {as_labels(row.to_series(at))[0]}" for at, name in enumerate(cell))
    return InputError(
        f"more than one row has {where}. Add the column that tells them apart to `index`, or "
        "combine them first with `aggregate`.",
        "index",
    )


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
