"""Columns from another file, matched by key. Every row of the data is kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Annotated, Any

import polars as pl
from pydantic import BeforeValidator, Field

from eigenspec.plugin import (
    Changes,
    DataFile,
    InputError,
    Model,
    Options,
    Result,
    Rows,
    Step,
    Table,
    as_keys,
    choices,
    counted,
    listed,
)

KEY, MATCH, ROWS = "\x1fkey", "\x1fmatch", "\x1frows"
# A column that both tables have comes across under this suffix.
SUFFIX = "_joined"
MOST_LISTED = 1000


def _same_on_both_sides(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    return {str(name): name for name in names} if isinstance(names, list) else value


class JoinOptions(Options):
    with_: DataFile = Field(alias="with", description="The file to take columns from.")
    keys: Annotated[
        dict[str, str],
        Field(min_length=1),
        BeforeValidator(
            _same_on_both_sides, json_schema_input_type=dict[str, str] | list[str] | str
        ),
    ] = Field(description="`{left: right}` pairs of columns, or names that both tables share.")


def _key(frame: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    parts = [as_keys(frame[name]) for name in names]
    joined = pl.select(pl.concat_str(parts, separator=" | ")).to_series() if parts[1:] else parts[0]
    return joined.alias(KEY)


def _brought(rows: Rows, other: Rows, options: JoinOptions) -> dict[str, str]:
    """Each column's name in the other file, and here."""
    names = [name for name in other.kinds if name not in options.keys.values()]
    brought: dict[str, str] = {}
    for name in names:
        brought[name] = name
        while brought[name] in rows.kinds or (brought[name] != name and brought[name] in names):
            brought[name] += SUFFIX
    return brought


def _changes(rows: Rows, options: JoinOptions) -> Changes:
    other = rows.open(options.with_)
    for name in options.keys.values():
        if name not in other.kinds:
            raise InputError(
                f"the joined file has no column {name!r}. {choices(name, other.kinds)}", "keys"
            )
    writes = {here: other.kinds[there] for there, here in _brought(rows, other, options).items()}
    return Changes(writes, list(options.keys), labels=[*options.keys, *options.keys.values()])


def _learn(rows: Rows, options: JoinOptions) -> Result:
    other, wanted, keys = rows.open(options.with_), rows.wanted, list(options.keys.values())
    names = {
        there: here for there, here in _brought(rows, other, options).items() if here in wanted
    }
    frame = other.frame([*keys, *names])
    table = pl.DataFrame(
        [_key(frame, keys), *(frame[n].alias(names[n]) for n in names)]
    ).drop_nulls(KEY)
    if len(repeated := table[KEY].filter(table[KEY].is_duplicated())):
        raise InputError(
            f"the key {repeated[0]!r} occurs more than once in {listed(keys)} of the joined file, "
            "which would multiply rows. Remove the repeats, or add the key that tells them apart.",
            "keys",
        )
    return Result(state={"table": table})


def _apply(
    frame: pl.DataFrame, model: Model[JoinOptions], counts: Counter[Hashable]
) -> pl.DataFrame:
    table, keys = model.result.state["table"], list(model.options.keys)
    # Keys repeat, so only the distinct ones are turned into text and looked up.
    given = pl.DataFrame([frame[name].alias(f"{KEY}{at}") for at, name in enumerate(keys)])
    distinct = given.unique()
    found = distinct.with_columns(_key(distinct, given.columns)).join(
        table.select(KEY).with_row_index(MATCH), on=KEY, how="left"
    )
    matches = given.join(found.drop(KEY), on=given.columns, how="left", maintain_order="left")[
        MATCH
    ]
    counts.update(seen=frame.height, unmatched=matches.null_count())
    if matches.has_nulls():
        lost = given.filter(matches.is_null()).group_by(given.columns).len(ROWS)
        lost = pl.DataFrame([_key(lost, given.columns), lost[ROWS]]).sort(KEY)
        for key, count in lost.head(MOST_LISTED).iter_rows():
            counts[KEY, key or "(missing)"] += count
    return frame.with_columns([column[matches] for column in table.drop(KEY)])


def _describe(model: Model[JoinOptions], counts: Counter[Hashable]) -> Result:
    found = sorted((key[1], count) for key, count in counts.items() if isinstance(key, tuple))
    keys, lost = [key for key, _ in found[:MOST_LISTED]], counts["unmatched"]
    joined = (
        f"Joined {listed(p.name for p in model.options.with_.path)} on {listed(model.options.keys)}"
    )
    unmatched = Table(
        {"key": keys}, {"rows": [n for _, n in found[:MOST_LISTED]]}, "Keys with no match."
    )
    caution = f"No match, and so no joined values, for {counted(lost, 'row')}: {listed(keys, 5)}."
    return Result(
        tables={"unmatched": unmatched},
        summary={"rows_unmatched": lost},
        finding=f"{joined}; {counts['seen'] - lost:,} of {counted(counts['seen'], 'row')} matched.",
        methods=f"{joined}, keeping every row of the data.",
        cautions=[caution] if lost else [],
    )


JOIN = Step(
    title="Join a file",
    options=JoinOptions,
    changes=_changes,
    learn=_learn,
    apply=_apply,
    describe=_describe,
)
