"""Chains preparation steps onto a dataset, when fitting and again on new data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

lazy import polars as pl

from eigenspec.contract.method import Changes, Step
from eigenspec.contract.options import DataFile, named_columns
from eigenspec.contract.result import Model
from eigenspec.engine.chunk import ROW, Chunk, Kind, as_numbers, kind_of
from eigenspec.engine.dataset import Dataset, InMemory, Ledger, Mapped
from eigenspec.engine.rows import Context, Rows
from eigenspec.errors import InputError
from eigenspec.registry import registry
from eigenspec.spec.loader import Place
from eigenspec.wording import choices, listed

ROWS_IN, ROWS_OUT = "\x1fin", "\x1fout"


class LacksColumnsError(InputError):
    """New data does not have what a table needs."""


@dataclass
class Prepared:
    """A learnt step, with what is needed to repeat it."""

    model: Model[Any]
    changes: Changes
    # The kinds of the columns that it read.
    kinds: Mapping[str, Kind]
    place: Place = field(default_factory=Place)
    counts: Counter[Hashable] = field(default_factory=Counter)

    @property
    def step(self) -> Step[Any]:
        return registry().load("step", self.model.method)

    @property
    def reads(self) -> list[str]:
        numbered = [ROW] if self.changes.numbered else []
        return [*named_columns(self.model.options), *self.changes.reads, *numbered]

    def described(self) -> Model[Any]:
        """The model with the result that its counts give."""
        counts = self.counts.copy()
        rows_in, rows_out = counts.pop(ROWS_IN, 0), counts.pop(ROWS_OUT, 0)
        result = self.step.describe(self.model, counts)
        reshaped = self.changes.keys is not None
        rows = {
            "rows_used": rows_in if reshaped else rows_out,
            "rows_dropped": 0 if reshaped else rows_in - rows_out,
            **({"rows_after": rows_out} if reshaped else {}),
        }
        summary = {**rows, **result.summary}
        return replace(
            self.model, result=replace(result, summary=summary, state=self.model.result.state)
        )


def schema_rows(kinds: Mapping[str, Kind], context: Context) -> Rows:
    """Rows of which only the columns are known."""
    return Rows(InMemory([Chunk()], kinds), context, ())


def kinds_after(kinds: Mapping[str, Kind], changes: Changes) -> dict[str, Kind]:
    keeps = kinds if changes.keeps is None else [name for name in changes.keeps if name in kinds]
    return {**{name: kinds[name] for name in keeps}, **changes.writes}


def attach(dataset: Dataset, prepared: Prepared, context: Context) -> Dataset:
    """The dataset after the step. A row-wise step runs only as each pass goes by."""
    model, changes = prepared.model, prepared.changes
    apply = partial(_apply, prepared.step, model, prepared.place)
    kinds = kinds_after(dataset.kinds, changes)
    if not prepared.step.whole_table:

        def audit(ledger: Ledger) -> None:
            prepared.counts = ledger.get(("step", model.id), Counter())

        return Mapped(
            dataset, partial(_apply_to_chunk, apply, model.id), prepared.reads, kinds, audit
        )

    wanted = context.usage.wanted
    carried = [name for name in kinds if name in wanted and name in dataset.kinds]
    keys = dataset.keys if changes.keys is None else tuple(changes.keys)
    names = list(
        dict.fromkeys([*prepared.reads, *carried, *(keys if changes.keys is None else ())])
    )
    with prepared.place.blamed(model.id):
        frame = context.passes.executor.collect(dataset, names, f"the {model.method} step")
    frame = apply(frame, prepared.counts)
    if changes.keys is not None:
        frame = frame.drop(ROW, strict=False)
    if changes.open_ended:
        found = {name: kind_of(dtype) for name, dtype in frame.schema.items() if name not in kinds}
        prepared.changes = replace(changes, writes={**changes.writes, **found})
        # New data may lack a column that the training data gave.
        kinds = {name: kind for name, kind in (kinds | found).items() if name in frame.columns}
    table = InMemory([Chunk(rest=frame)], kinds, keys)
    table.upstream = dataset
    return table


def _apply(
    step: Step[Any], model: Model[Any], place: Place, frame: pl.DataFrame, counts: Counter[Hashable]
) -> pl.DataFrame:
    with place.blamed(model.id):
        given = map(frame.get_column, named_columns(model.options, "number"))
        numbers = [as_numbers(column) for column in given if column.dtype != pl.Float64]
        after = step.apply(frame.with_columns(numbers) if numbers else frame, model, counts)
    counts.update({ROWS_IN: frame.height, ROWS_OUT: after.height})
    return after


def _apply_to_chunk(apply: Any, step_id: str, chunk: Chunk, ledger: Ledger) -> Chunk:
    return Chunk(rest=apply(chunk.frame(), ledger.setdefault(("step", step_id), Counter())))


def replay(
    source: Dataset,
    steps: Sequence[Prepared],
    columns: Sequence[str],
    context: Context,
    trained_on: Collection[str],
    select_rows: bool = True,
) -> tuple[Dataset, list[Prepared]]:
    """New data after just the steps that `columns` depend on, and those steps.

    Without `select_rows`, as for sites to predict at, every row is kept.
    """
    needed = dict.fromkeys(columns)
    chosen: list[Prepared] = []
    for learnt in reversed(steps):
        step, options = learnt.step, learnt.model.options
        useful = {name for name in learnt.changes.writes if name in needed}
        if _is_supplied(learnt, useful, source, trained_on, select_rows):
            continue
        if not (useful or (select_rows and step.selects_rows(options))):
            continue
        again = Prepared(learnt.model, learnt.changes, learnt.kinds)
        if step.narrow:
            again.model = replace(learnt.model, options=step.narrow(learnt.model, useful))
            again.changes = step.changes(schema_rows(learnt.kinds, context), again.model.options)
        needed = {name: None for name in needed if name not in again.changes.writes}
        needed |= dict.fromkeys(again.reads)
        note_usage(context, again.model.options, again.changes)
        chosen.insert(0, again)
    _require(source, needed)
    dataset, written = source, set[str]()
    for again in chosen:
        _require(dataset, again.reads)
        # A few rows may look like numbers in a column that was text.
        texts = {name for name, kind in again.kinds.items() if kind in ("text", "code")} - written
        source.kinds |= {
            name: "code" for name in texts if source.kinds.get(name) in ("number", "empty")
        }
        written.update(again.changes.writes)
        dataset = attach(dataset, again, context)
    _require(dataset, columns)
    return dataset, chosen


def _is_supplied(
    learnt: Prepared,
    useful: set[str],
    source: Dataset,
    trained_on: Collection[str],
    select_rows: bool,
) -> bool:
    """Whether new data already has what a step gave the training data."""
    given = {name for name in useful if name in source.kinds}
    if any(isinstance(value, DataFile) for value in vars(learnt.model.options).values()):
        # New sites come with covariates of their own; the joined file describes the old ones.
        return any(name not in trained_on for name in given)
    # They also come one to a row, where the monitors' rows had to be combined.
    return not select_rows and learnt.changes.keys is not None and useful <= given & {*learnt.reads}


def note_usage(context: Context, options: Any, changes: Changes = Changes()) -> None:  # noqa: B008
    context.usage.labels.update(named_columns(options, "label"), changes.labels)
    context.usage.values.update(named_columns(options, "number", "any"))
    context.usage.others.update(changes.reads)


def _require(dataset: Dataset, columns: Any) -> None:
    if absent := [name for name in columns if name not in dataset.kinds and name != ROW]:
        present = choices(absent[0], dataset.kinds).replace("Allowed", "It has")
        raise LacksColumnsError(
            f"the new data lacks the {'column' if len(absent) == 1 else 'columns'} "
            f"{listed(map(repr, absent))}, which the fit needs. {present}"
        )
