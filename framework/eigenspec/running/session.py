"""Carries a spec out on its data."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from eigenspec.contract.options import DataFile
from eigenspec.contract.result import Model, Table
from eigenspec.engine.dataset import Dataset, InMemory
from eigenspec.engine.executor import Executor
from eigenspec.engine.rows import MatrixOnly, Rows
from eigenspec.engine.sampling import sample_rows
from eigenspec.errors import InputError
from eigenspec.reading.matrices import read_matrix
from eigenspec.registry import registry
from eigenspec.running.files import Files, as_paths
from eigenspec.running.fitted import Fitted, Scoring
from eigenspec.running.fitting import Fitter
from eigenspec.running.planning import Planner
from eigenspec.running.scoring import Scorer
from eigenspec.spec.loader import Place, Spec
from eigenspec.wording import listed


class Session:
    """A spec with its data. Creating one reads headers only."""

    def __init__(self, spec: Spec, data: Any = None, files: Files | None = None) -> None:
        self.spec, self.files = spec, files or Files(Executor(), spec.seed, spec.data)
        self.context = self.files.context
        self.context.ids = spec.data.id
        self.seconds: dict[str, float] = {}
        self._samples: dict[Dataset, tuple[InMemory, bool]] = {}
        self._elsewhere: dict[tuple[str, str], Scoring] = {}
        with Place(spec.document, ("data",)).blamed():
            self.source = self._open(data)
        self.planner = Planner(self.spec, self.source, self.context)
        self.files.fingerprints.note(self.paths_read)

    @property
    def paths_read(self) -> list[Path]:
        """The spec, and the files that are open so far."""
        name = self.spec.document.name
        return [*([Path(name).absolute()] if name else []), *self.files.paths]

    def _open(self, data: Any) -> Dataset:
        options = self.spec.data
        if data is not None:
            # The record of the run must name what was read, not what the spec first said.
            paths = as_paths(data)
            form = options.matrix_form
            given = {form: paths[0]} if form and paths else {} if form else {"path": paths}
            self.spec = replace(self.spec, data=options.model_copy(update=given))
        if form := options.matrix_form:
            table = self.files.source(options, getattr(options, form) if data is None else data)
            return read_matrix(table, form, options.rows or 0)
        if data is None and not options.path:
            raise InputError("`data` is missing: name a file, a glob or a list of files.")
        return self.files.source(options, data)

    def fit(self, for_figures: bool = False) -> Fitted:
        """With `for_figures`, the first pass also keeps the sample of rows that they draw."""
        started = time.perf_counter()
        self.dataset, steps = self.planner.prepare()
        fitter = Fitter(self.spec, self.dataset, self.context, self.planner.kept)
        rider = for_figures and not isinstance(self.dataset, MatrixOnly)
        analyses = fitter.fit([partial(self._ride, self.dataset)] if rider else [])
        for step in steps:
            step.model = step.described()
        empty = sorted(self.planner.empty - self.context.usage.wanted)
        notes = [
            *fitter.notes,
            *([f"Left out for holding no value: {listed(empty)}."] if empty else []),
        ]
        if coded := getattr(self.source, "codes_as_numbers", ()):
            notes.append(
                f"{listed(coded)}: analysed as numeric codes, though the file gives them labels. "
                "That suits a scale, but not unordered categories."
            )
        data = self.spec.data
        if (labelled := getattr(self.source, "labelled", None)) is not None:
            data = data.model_copy(update={"labels": labelled})
        self.fitted = Fitted(
            self.spec.title, self.spec.seed, data, steps, analyses,
            list(self.source.kinds), self.dataset.keys, _compare(analyses), notes,
            [name for name, kind in self.dataset.kinds.items() if kind == "time"],
        )  # fmt: skip
        for analysis in analyses if any(s.declared.row_tables for s in self.spec.analyses) else ():
            self.scorings(analysis)
        self.seconds["fit"] = time.perf_counter() - started
        return self.fitted

    def _ride(self, dataset: Dataset) -> None:
        if dataset.size_hint:
            self.sample(dataset)

    def sample(self, dataset: Dataset, columns: Sequence[str] = ()) -> tuple[InMemory, bool]:
        """Some of a dataset's rows in memory, and whether any were left out."""
        if dataset not in self._samples:
            usage = self.context.usage
            wanted = {*columns} or usage.wanted
            names = tuple(name for name in dataset.kinds if name in wanted or name in dataset.keys)
            self._samples[dataset] = sample_rows(Rows(dataset, self.context, names))
        return self._samples[dataset]

    def scorings(self, analysis: str) -> dict[str, Scoring]:
        """The per-row tables that an analysis has for this run's data."""
        found = {}
        for name, scorer in self.fitted.scorers(analysis).items():
            if scorer.table.source is None:
                if not isinstance(self.dataset, MatrixOnly):
                    found[name] = Scoring(scorer, self.dataset, self.spec.data.id, self.context)
            elif file := getattr(scorer.fits[0][0].options, scorer.table.source):
                if (analysis, name) not in self._elsewhere:
                    self._elsewhere[analysis, name] = self._score_elsewhere(analysis, scorer, file)
                found[name] = self._elsewhere[analysis, name]
        return found

    def _score_elsewhere(self, analysis: str, scorer: Scorer, file: DataFile) -> Scoring:
        place = next(section.place for section in self.spec.analyses if section.id == analysis)
        files = self.fitted.new_files(self.context.passes.executor)
        with place.blamed(f"{analysis}: {scorer.table.source}"):
            if scorer.table.source in scorer.fits[0][0].variant:
                raise InputError("list the files as one `path`, not under `for_each`.", "for_each")
            source = self.files.opened[file] = files.open(file)
            return self.fitted.on_new_data(scorer, files, source, self.fitted.ids_for(source))


def comparisons_of(analyses: Mapping[str, Sequence[Model[Any]]]) -> dict[str, Any]:
    methods = (registry().load("method", models[0].method) for models in analyses.values())
    return {comparison.name: comparison for method in methods for comparison in method.comparisons}


def fitted_models(analyses: Mapping[str, Sequence[Model[Any]]]) -> list[Model[Any]]:
    return [model for models in analyses.values() for model in models if not model.skipped]


def _compare(analyses: Mapping[str, Sequence[Model[Any]]]) -> dict[str, Table]:
    models = fitted_models(analyses)
    tables = {name: found.table(models) for name, found in comparisons_of(analyses).items()}
    return {name: table for name, table in tables.items() if table is not None}
