"""Puts each series on its regular grid and fills its short gaps."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from eigenspec.plugin import (
    Array,
    Changes,
    InputError,
    Kind,
    Model,
    Result,
    Rows,
    Step,
    Table,
    as_labels,
    counted,
    in_threads,
    listed,
    narrow_columns,
    require_memory,
)
from eigenspec_methods.timeseries.pchip import fill_short_gaps
from eigenspec_methods.timeseries.series import (
    SeriesOptions,
    Timeline,
    repeated_note,
    row_named,
    timeline,
)
from eigenspec_methods.timeseries.spans import Length, Span, commonest_step, span_for

# A shorter series is too short to show a spacing of its own.
FEWEST_FOR_OWN_STEP = 12
MEASURES = ("stamps", "missing", "filled")


class FillOptions(SeriesOptions):
    max_gap: int = Field(
        4, ge=0, strict=True, description="The most steps in a row to fill. Longer gaps stay whole."
    )
    step: Length | None = Field(
        None, description="The grid's spacing, such as `1h`. Default: each series' commonest."
    )


def _changes(rows: Rows, options: FillOptions) -> Changes:
    writes: dict[str, Kind] = dict.fromkeys(options.columns, "number")
    if rows.kinds[options.time] == "text":
        writes[options.time] = "time"
    return Changes(writes=writes, keys=options.keys)


def _grids(frame: pl.DataFrame, line: Timeline, options: FillOptions) -> list[tuple[Span, Array]]:
    """Each series' step, and its rows' positions on that grid."""
    stated = span_for(options.step, line.dated, "step") if options.step else None
    shared = cache(lambda: stated or commonest_step(line.ticks, np.diff(line.series) == 0))

    def grid(run: slice) -> tuple[Span, Array]:
        ticks = line.ticks[run]
        own = not stated and len(ticks) >= FEWEST_FOR_OWN_STEP
        if own and (positions := (step := commonest_step(ticks)).positions(ticks)) is not None:
            return step, positions
        if (positions := (common := shared()).positions(ticks)) is not None:
            return common, positions
        phase = ticks % common.typical_ticks
        stray = int(np.argmax(phase != np.sort(phase)[len(phase) // 2]))
        where = row_named(frame, options.by, int(line.rows[run][stray]), ticks[stray], line.dated)
        raise InputError(
            f"the row with {where} is off its series' grid of {common.text(line.dated)}. Give a "
            "`step` that every stamp lies on, or round the times with `derive` and combine them "
            "with `aggregate`.",
            "step",
        )

    return [grid(run) for run in line.runs]


def _apply(
    frame: pl.DataFrame, model: Model[FillOptions], counts: Counter[Hashable]
) -> pl.DataFrame:
    options = model.options
    line = timeline(frame, options.time, options.by)
    counts["repeated"], counts["dropped"] = line.repeated, frame.height - len(line.rows)
    if not len(line.rows):
        raise InputError(f"no row has a value in {listed(options.keys)}.", "time")
    grids, runs = _grids(frame, line, options), line.runs
    sizes = np.array([positions[-1] + 1 for _, positions in grids])
    require_memory(
        sizes.sum(dtype=float) * frame.width,
        f"a grid of {counted(sizes.sum(dtype=float), 'stamp')}",
        "Look for a stray time far from the rest, or give a longer `step`.",
    )
    starts = np.cumsum(sizes) - sizes
    series = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
    labels = [frame[name].gather(line.rows[[run.start for run in runs]]) for name in options.by]
    counts["added"] = len(series) - len(line.rows)
    counts.update(("step", step.text(line.dated)) for step, _ in grids)
    ticks = line.ticks
    if counts["added"]:
        source, ticks = np.full(len(series), -1), np.empty(len(series), np.int64)
        for run, start, size, (step, positions) in zip(runs, starts, sizes, grids, strict=True):
            source[start + positions] = line.rows[run]
            ticks[start : start + size] = step.grid(line.ticks[run], np.arange(size))
        picked = pl.Series(source).set(pl.Series(source < 0), None)
        frame = pl.DataFrame([column.gather(picked) for column in frame])
        frame = frame.with_columns(column.gather(series) for column in labels)
    elif counts["dropped"] or (line.rows[1:] < line.rows[:-1]).any():
        frame = frame[line.rows]
    written = [pl.Series(options.time, ticks).cast(pl.Datetime("us") if line.dated else float)]
    names = list(zip(*map(as_labels, labels), strict=True)) or [()]
    fill = partial(_filled, series, min(options.max_gap, len(series)))
    for column, *found in in_threads(fill, map(frame.get_column, options.columns)):
        written.append(column)
        for measure, tallies in zip(MEASURES, (sizes, *found), strict=True):
            for name, tally in zip(names, tallies.tolist(), strict=True):
                counts[measure, name, column.name] = tally
    return frame.with_columns(written)


def _filled(series: Array, longest: int, column: pl.Series) -> tuple[pl.Series, Array, Array]:
    """With how many values each series lacked, and how many of them were filled."""
    # Polars would take a name such as `^s$` for a pattern.
    values = column.alias("").rechunk()
    if not math.isfinite(values.sum()):
        if values.is_infinite().any():
            raise InputError(
                f"column {column.name!r} holds inf. Correct it, or filter such rows out."
            )
        values = values.fill_nan(None)
    missing = values.is_null().arg_true().to_numpy().astype(np.intp)
    at, filling = fill_short_gaps(values, missing, series, longest)
    values.scatter(at, pl.Series(filling, nan_to_null=True))
    lacked, filled = (np.bincount(series[rows], minlength=series[-1] + 1) for rows in (missing, at))
    return values.alias(column.name), lacked, filled


def _gap_table(labels: dict[str, Any], tallies: Array, caption: str, prominent: bool) -> Table:
    stamps, missing, filled = tallies.T
    values = {"stamps": stamps, "missing": missing, "filled": filled,
              "remaining": missing - filled, "percent_missing": 100 * missing / stamps}  # fmt: skip
    return Table(labels, values, caption, prominent)


def _describe(model: Model[FillOptions], counts: Counter[Hashable]) -> Result:
    options = model.options
    keys = [key for key in counts if isinstance(key, tuple)]
    steps = listed(key[1] for key in keys if key[0] == "step")
    series = list(dict.fromkeys(key[1] for key in keys if key[0] == "stamps"))
    cells = [(name, column) for name in series for column in options.columns]
    found = [counts[measure, *cell] for cell in cells for measure in MEASURES]
    tallies = np.array(found, int).reshape(len(series), len(options.columns), len(MEASURES))
    labels = {
        f"data.{by}" if by == "variable" else by: [name[at] for name, _ in cells]
        for at, by in enumerate(options.by)
    }
    meaning = "Missing counts absent stamps as well as empty cells."
    tables = {
        "gaps": _gap_table(
            labels | {"variable": [column for _, column in cells]},
            tallies.reshape(-1, len(MEASURES)),
            f"Missing and filled values in each series. {meaning}",
            not options.by,
        )
    }
    if options.by:
        caption = f"Missing and filled values over all series. {meaning}"
        tables["totals"] = _gap_table(
            {"variable": options.columns}, tallies.sum(axis=0), caption, True
        )
    stamps, missing, filled = tallies.sum(axis=(0, 1)).tolist()
    undated = counts["dropped"] - counts["repeated"]
    return Result(
        tables=tables,
        summary={
            "rows_used": int(tallies[:, :1, 0].sum()) - counts["added"],
            "rows_dropped": counts["dropped"],
            "rows_added": counts["added"],
            "series": len(series),
            "missing": missing,
            "filled": filled,
        },
        finding=f"{missing:,} of {counted(stamps, 'value')} in {len(series):,} series were "
        f"missing; {filled:,} lay in short gaps and were filled.",
        methods=f"Each series was put on a regular grid of {steps}. In {listed(options.columns)}, "
        f"inner gaps of at most {counted(options.max_gap, 'step')} were filled by monotone cubic "
        "Hermite interpolation (PCHIP), which stays between the values on either side. Longer "
        "gaps were left whole.",
        notes=repeated_note(counts["repeated"])
        + [f"Left out {counted(undated, 'row')} with no {' or '.join(options.keys)}."]
        * bool(undated),
    )


FILL_GAPS = Step(
    title="Fill gaps",
    options=FillOptions,
    changes=_changes,
    apply=_apply,
    describe=_describe,
    whole_table=True,
    narrow=narrow_columns,
)
