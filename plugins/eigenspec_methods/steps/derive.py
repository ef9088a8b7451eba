"""New columns from row-wise expressions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Set

import polars as pl
from pydantic import Field

from eigenspec.plugin import Changes, InputError, Kind, Model, Options, Result, Rows, Step, listed
from eigenspec_methods.steps.expressions import Expression, parse


class DeriveOptions(Options):
    columns: dict[str, str] = Field(
        min_length=1,
        description="New names with their row-wise SQL expressions. Later ones may use earlier.",
    )


def _parsed(rows: Rows, options: DeriveOptions) -> Iterator[tuple[str, Expression, Kind]]:
    kinds = dict(rows.kinds)
    for name, text in options.columns.items():
        try:
            expression = parse(text, kinds)
        except InputError as error:
            raise InputError(f"in {name!r}: {error}", "columns") from None
        kinds[name] = expression.kind
        yield name, expression, kinds[name]


def _changes(rows: Rows, options: DeriveOptions) -> Changes:
    writes: dict[str, Kind] = {}
    reads: list[str] = []
    for name, expression, kind in _parsed(rows, options):
        reads += [column for column in expression.columns if column not in writes]
        writes[name] = kind
    return Changes(writes=writes, reads=list(dict.fromkeys(reads)))


def _learn(rows: Rows, options: DeriveOptions) -> Result:
    return Result(
        state={name: expression.columns for name, expression, _ in _parsed(rows, options)}
    )


def _narrow(model: Model[DeriveOptions], needed: Set[str]) -> DeriveOptions:
    wanted = set(needed)
    for name in reversed(model.options.columns):
        if name in wanted:
            wanted.update(model.result.state[name])
    return DeriveOptions(
        columns={n: text for n, text in model.options.columns.items() if n in wanted}
    )


def _apply(
    frame: pl.DataFrame, model: Model[DeriveOptions], counts: Counter[Hashable]
) -> pl.DataFrame:
    for name, text in model.options.columns.items():
        expression = parse(text, model.result.state[name])
        numeric = expression.kind == "number"
        values = expression.evaluate(frame, "number" if numeric else expression.value.type).alias(
            name
        )
        if numeric and len(undefined := (~values.is_finite()).arg_true()):
            problem = f"{name!r} = {text} gives {values[undefined[0]]}"
            if not expression.columns:
                raise InputError(f"{problem} in every row. Correct it, or write NULL.", "columns")
            inputs = [f"{c} is {frame[c][undefined[0]]!r}" for c in expression.columns]
            raise InputError(
                f"{problem} where {listed(inputs)}. "
                "Filter such rows out first, or make them missing with CASE WHEN or NULLIF.",
                "columns",
            )
        frame = frame.with_columns(values)
    return frame


def _describe(model: Model[DeriveOptions], counts: Counter[Hashable]) -> Result:
    columns = model.options.columns
    formulas = "; ".join(f"{name} = {text}" for name, text in columns.items())
    return Result(finding=f"Computed {listed(columns)}.", methods=f"Derived columns: {formulas}.")


DERIVE = Step(
    title="Derive columns",
    options=DeriveOptions,
    changes=_changes,
    learn=_learn,
    apply=_apply,
    describe=_describe,
    narrow=_narrow,
)
