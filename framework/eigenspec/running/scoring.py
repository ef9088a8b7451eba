"""Per-row tables, computed a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import polars as pl

from eigenspec.contract.method import RowTable
from eigenspec.contract.result import Model, end_to_end
from eigenspec.engine.chunk import ROW, Array, Chunk
from eigenspec.engine.labels import as_keys, as_labels
from eigenspec.registry import registry


def _projection(model: Model[Any]) -> Any:
    return model.result.projection


SCORES: RowTable[Any] = RowTable(
    "scores",
    compute=lambda model, chunk: _projection(model)(chunk),
    reads=lambda model: _projection(model).columns,
    when=lambda model: bool(model.result.projection and _projection(model).names),
    names=lambda model: _projection(model).names,
)


def _input_table(model: Model[Any]) -> RowTable[Any]:
    return SCORES if model.result.projection else row_tables(model).get("scores", SCORES)


def score_names(model: Model[Any]) -> Sequence[str]:
    """The columns that a later `input` sees."""
    table = _input_table(model)
    return table.names(model) if table.when(model) else ()


def _computed(
    table: RowTable[Any], model: Model[Any], chunk: Chunk
) -> tuple[Array | slice, Mapping[str, Any]]:
    """Which rows have all that the table requires, and its columns for them."""
    required = (table.required or table.reads)(model)
    rows = (_AddScores(model.input)(chunk) if model.input else chunk).packed(required)
    complete, _ = rows.gaps(required)
    if complete is None:
        return slice(None), table.compute(model, rows)
    return complete, table.compute(model, rows.take(complete))


def row_tables(model: Model[Any]) -> dict[str, RowTable[Any]]:
    if model.skipped:
        return {}
    own = {table.name: table for table in registry().load("method", model.method).row_tables}
    return {name: table for name, table in ({"scores": SCORES} | own).items() if table.when(model)}


@dataclass(frozen=True)
class _AddScores:
    model: Any

    def __call__(self, chunk: Chunk) -> Chunk:
        model = self.model
        if model.result.projection:
            # A gap in a row carries through to its linear scores.
            chunk = _AddScores(model.input)(chunk) if model.input else chunk
            return chunk.with_columns(model.result.projection(chunk))
        scored, values = _computed(_input_table(model), model, chunk)
        scores = {name: np.full(chunk.size, np.nan) for name in score_names(model)}
        for name, column in scores.items():
            column[scored] = values[name]
        return chunk.with_columns(scores)

    def __hash__(self) -> int:
        return id(self.model)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _AddScores) and other.model is self.model


def with_input(
    model: Model[Any], columns: Sequence[str]
) -> tuple[tuple[str, ...], Callable[[Chunk], Chunk] | None]:
    """The data's columns behind `columns`, and the function that adds `input`'s scores to them."""
    if model.input is None:
        return tuple(dict.fromkeys([*columns, *model.group])), None
    scores = score_names(model.input)
    behind, _ = with_input(model.input, _input_table(model.input).reads(model.input))
    own = [name for name in columns if name not in scores]
    return tuple(dict.fromkeys([*own, *behind, *model.group])), _AddScores(model.input)


class Scorer:
    """One per-row table of an analysis, across all its groups and variants."""

    def __init__(self, models: Sequence[Model[Any]], name: str) -> None:
        self.fits = [(m, tables[name]) for m in models if name in (tables := row_tables(m))]
        self.name, self.table = name, self.fits[0][1]
        reads = (with_input(model, table.reads(model))[0] for model, table in self.fits)
        self.reads = list(dict.fromkeys(name for names in reads for name in names))

    def __call__(self, carried: Sequence[str], chunk: Chunk) -> pl.DataFrame:
        """The carried columns, the fit's labels, then the table's own, in the rows' order."""
        by = next(iter(self.fits[0][0].group), None)
        groups = self._groups(chunk, by) if by else {}
        otherwise = (np.arange(0), chunk.take(slice(0))) if by else (np.arange(chunk.size), chunk)
        positions, values = [], []
        for model, table in self.fits:
            at, rows = groups.get(model.group[by], otherwise) if by else otherwise
            scored, computed = _computed(table, model, rows)
            positions.append(at[scored])
            values.append(computed)
        sizes = [len(at) for at in positions]
        labels = [
            pl.Series(key, [model.labels[key] for model, _ in self.fits])[
                np.repeat(np.arange(len(sizes)), sizes)
            ]
            for key in self.fits[0][0].labels
            if key not in carried or key != by
        ]
        own = [
            pl.Series(name, end_to_end([v.get(name) for v in values], sizes), nan_to_null=True)
            for name in dict.fromkeys(name for v in values for name in v)
        ]
        at = np.concatenate(positions)
        front = [_as_key(chunk.series(name))[at] for name in carried]
        frame = pl.DataFrame(_distinctly_named(front, labels, own))
        return frame[np.argsort(at, kind="stable")] if len(self.fits) > 1 else frame

    def _groups(self, chunk: Chunk, by: str) -> dict[str, tuple[Array, Chunk]]:
        """New data may spell a level another way, as 7 for 07."""
        groups, levels = chunk.split(by), list({model.group[by] for model, _ in self.fits})
        if not (unknown := list(groups.keys() - levels)):
            return groups
        known = dict(zip(as_keys(pl.Series(levels)), levels, strict=True))
        spelt = zip(unknown, as_keys(pl.Series(unknown)), strict=True)
        labels = as_labels(chunk.series(by)).replace(
            {old: known.get(key, old) for old, key in spelt}
        )
        return chunk.with_columns({by: labels}).split(by)


def scorers_of(models: Sequence[Model[Any]]) -> dict[str, Scorer]:
    names = dict.fromkeys(name for model in models for name in row_tables(model))
    return {name: Scorer(models, name) for name in names}


def for_new_data(scorers: Mapping[str, Scorer]) -> dict[str, Scorer]:
    """The main table comes first: predictions at other sites, if the method has them."""
    usable = [scorer for scorer in scorers.values() if scorer.table.on_new_data]
    return {scorer.name: scorer for scorer in sorted(usable, key=lambda s: not s.table.source)}


def _as_key(series: pl.Series) -> pl.Series:
    """Whole numbers in a key or id are written without a decimal point."""
    return as_labels(series) if series.dtype.is_float() and series.name != ROW else series


def _distinctly_named(
    front: list[pl.Series], labels: list[pl.Series], own: list[pl.Series]
) -> list[pl.Series]:
    """A data column that shares a name with one of ours gives way, as `data.NAME`."""
    ours = {"row", *(series.name for series in own)}
    labels = [s.alias(f"data.{s.name}") if s.name in ours else s for s in labels]
    ours.update(series.name for series in labels)
    front = [s.alias(f"data.{s.name}") if s.name in ours else s for s in front]
    return [*(s.alias("row") if s.name == ROW else s for s in front), *labels, *own]
