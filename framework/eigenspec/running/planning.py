"""Checks a spec against the data's columns, and learns its preparation steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from eigenspec.contract.method import Changes
from eigenspec.contract.options import Options, Role
from eigenspec.contract.result import Model, Result
from eigenspec.engine.chunk import Kind
from eigenspec.engine.dataset import Dataset
from eigenspec.engine.rows import Context, MatrixOnly, Rows
from eigenspec.errors import InputError
from eigenspec.reading.source import FileSource
from eigenspec.running.preparation import Prepared, attach, kinds_after, note_usage, schema_rows
from eigenspec.spec.columns import Resolver
from eigenspec.spec.loader import Section, Spec

LABEL = Role("label")


@dataclass
class Planner:
    spec: Spec
    source: Dataset
    context: Context
    # Each step's resolved `columns`, for `{from: ID}`.
    kept: dict[str, Sequence[str]] = field(default_factory=dict)
    # Columns that no default took because they hold nothing.
    empty: set[str] = field(default_factory=set)
    # The dataset that each step was learnt on.
    inputs: dict[str, Dataset] = field(default_factory=dict)

    def check(self) -> list[tuple[Section, Options, Changes]]:
        """Plan from the header, as far as the columns can be known without reading rows."""
        if isinstance(self.source, MatrixOnly):
            for section in [
                *self.spec.prepare,
                *(s for s in self.spec.analyses if s.by or s.input),
            ]:
                with section.place.blamed(section.id):
                    self.source.parts(())
        self.context.usage.labels.update(self.spec.data.id)
        planned = self._ahead(self.spec.prepare, self.source)
        if isinstance(self.source, FileSource) and self.source.settle(self.empty):
            self.empty.clear()
            planned = self._ahead(self.spec.prepare, self.source)
        return planned

    def prepare(self) -> tuple[Dataset, list[Prepared]]:
        dataset, planned = self.source, self.check()
        steps: list[Prepared] = []
        while planned:
            section, options, changes = planned.pop(0)
            self.inputs[section.id] = dataset
            model = Model(section.id, section.method, options, Result(), self.spec.seed)
            prepared = Prepared(model, changes, {}, section.place)
            prepared.kinds = {n: dataset.kinds[n] for n in prepared.reads if n in dataset.kinds}
            if section.declared.learn:
                rows = Rows(dataset, self.context, tuple(prepared.kinds))
                with section.place.blamed(section.id):
                    prepared.model = replace(model, result=section.declared.learn(rows, options))
            dataset = attach(dataset, prepared, self.context)
            steps.append(prepared)
            if changes.open_ended:
                self._note_kept(section, options, prepared.changes)
                planned = self._ahead(self.spec.prepare[len(steps) :], dataset)
        return dataset, steps

    def _ahead(
        self, sections: Sequence[Section], dataset: Dataset
    ) -> list[tuple[Section, Options, Changes]]:
        kinds: Mapping[str, Kind] = dataset.kinds
        keys = dataset.keys
        planned = []
        for section in sections:
            with section.place.blamed(section.id):
                resolver = self._resolver(kinds, keys)
                options = resolver.resolve(section.variants[0][1])
                changes = section.declared.changes(schema_rows(kinds, self.context), options)
                if changes.keeps is not None and changes.keys is None:
                    changes = replace(changes, keeps=[*changes.keeps, *keys, *self.spec.data.id])
                for name in changes.reads:
                    resolver.check(name, LABEL, "")
            note_usage(self.context, options, changes)
            self._note_kept(section, options, changes)
            planned.append((section, options, changes))
            if changes.open_ended:
                return planned
            kinds = kinds_after(kinds, changes)
            keys = keys if changes.keys is None else tuple(changes.keys)
        for section in self.spec.analyses:
            self._check_analysis(section, kinds, keys)
        return planned

    def _note_kept(self, section: Section, options: Options, changes: Changes) -> None:
        """`{from: ID}` means a step's `columns`, or without that option the numbers it adds."""
        added = [name for name, kind in changes.writes.items() if kind == "number"]
        self.kept[section.id] = getattr(options, "columns", added)

    def _check_analysis(self, section: Section, kinds: Mapping[str, Kind], keys: Any) -> None:
        resolver = self._resolver(kinds, [*keys, *filter(None, [section.by])])
        # An analysis of scores alone has no columns to give until its input is fitted.
        unknown = {other.id for other in self.spec.analyses if not self.kept.get(other.id)}
        if section.input or unknown.intersection(section.sources):
            resolver.scores, resolver.lenient = (), True
        with section.place.blamed(section.id):
            if section.by:
                self._resolver(kinds, ()).check(section.by, LABEL, "by")
                self.context.usage.labels.add(section.by)
                self.context.usage.grouped = True
            kept: dict[str, None] = {}
            for _, written in section.variants:
                options = resolver.resolve(written)
                note_usage(self.context, options)
                kept |= dict.fromkeys(getattr(options, "columns", ()))
            if section.by in kept:
                raise InputError(f"{section.by!r} is both `by` and one of `columns`.", "by")
        self.kept[section.id] = [name for name in kept if name in kinds]

    def _resolver(self, kinds: Mapping[str, Kind], reserved: Any) -> Resolver:
        return Resolver(
            kinds, {*self.spec.data.id, *reserved}, self.kept.__getitem__, empty=self.empty
        )
