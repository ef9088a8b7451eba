"""All that a run learnt, and its use on rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

lazy import polars as pl

from eigenspec.contract.options import DataFile, named_columns
from eigenspec.contract.result import Model, Table
from eigenspec.engine.chunk import Chunk, joined_frames
from eigenspec.engine.dataset import Dataset
from eigenspec.engine.executor import Executor
from eigenspec.engine.rows import Context
from eigenspec.running.files import Files
from eigenspec.running.preparation import Prepared, replay
from eigenspec.running.scoring import Scorer, scorers_of
from eigenspec.spec.document import Document, read_document
from eigenspec.spec.messages import validated
from eigenspec.wording import counted


@dataclass
class Fitted:
    """All that a run learnt. It is enough to score new data, and it is what gets saved."""

    title: str
    seed: int
    data: DataFile
    steps: Sequence[Prepared]
    analyses: Mapping[str, Sequence[Model[Any]]]
    # The names given to an array's columns.
    source_columns: Sequence[str]
    keys: Sequence[str]
    comparisons: Mapping[str, Table] = field(default_factory=dict)
    notes: Sequence[str] = ()
    # The prepared columns that hold times.
    times: Sequence[str] = ()

    @property
    def models(self) -> list[Model[Any]]:
        """The steps' models, then every fit of every analysis."""
        fits = (model for models in self.analyses.values() for model in models)
        return [*(step.model for step in self.steps), *fits]

    def scorers(self, analysis: str) -> dict[str, Scorer]:
        return scorers_of(self.analyses.get(analysis, ()))

    def new_files(self, executor: Executor | None = None) -> Files:
        return Files(executor or Executor(), self.seed, self.data)

    def open_new(self, files: Files, data: Any, columns: Sequence[str] = ()) -> Dataset:
        """An array has all the training data's columns, or else just `columns`."""
        source: Any = self._opened(files, data, columns)
        own = source.options
        # Columns are read as in training, unless the new data says otherwise.
        texts = (
            name for name in self.data.text if name in source.kinds and name not in own.numbers
        )
        source.kinds |= dict.fromkeys(texts, "text")
        source.options = own.model_copy(update={"numbers": (*own.numbers, *self.data.numbers)})
        return source

    def _opened(self, files: Files, data: Any, columns: Sequence[str]) -> Dataset:
        if isinstance(data, str | Path) and Path(data).suffix in (".yaml", ".yml"):
            document = read_document(Path(data))
            section = document.content.get("data") if isinstance(document.content, dict) else None
            return files.open(validated(DataFile, section, document, ("data",), Path(data).parent))
        if isinstance(data, Mapping):
            given = validated(
                DataFile, {"labels": self.data.labels, **data}, Document(None), (), Path()
            )
            return files.open(given)
        width = (0, *getattr(data, "shape", ()))[-1]
        names = (
            columns if len(columns) == width != len(self.source_columns) else self.source_columns
        )
        return files.source(DataFile(labels=self.data.labels), data, names)

    def ids_for(self, source: Any) -> Sequence[str]:
        """The `id` columns that new data declares, or else those of the training data."""
        return source.options.id or self.data.id

    def on_new_data(
        self,
        scorer: Scorer,
        files: Files,
        source: Dataset,
        ids: Sequence[str],
    ) -> Scoring:
        context = files.context
        ids = [name for name in ids if name in source.kinds]
        model = scorer.fits[0][0]
        labels = {*named_columns(model.options, "label"), *model.group}
        context.usage.labels.update(ids, labels.intersection(scorer.reads))
        context.usage.values.update(name for name in scorer.reads if name not in labels)
        select_rows = scorer.table.source is None
        columns = [*scorer.reads, *(name for name in ids if select_rows)]
        dataset, steps = replay(
            source, self.steps, columns, context, self.source_columns, select_rows
        )
        return Scoring(scorer, dataset, ids, context, steps)


@dataclass
class Scoring:
    """A per-row table, ready to be streamed from a dataset."""

    scorer: Scorer
    dataset: Dataset
    ids: Sequence[str]
    context: Context
    steps: Sequence[Prepared] = ()
    # How many lines the last `stream` gave, how many of them hold no score, and from how many
    # prepared rows.
    lines: int = 0
    unscored: int = 0
    rows: int = 0

    @property
    def outcome(self) -> str:
        """What was scored, and what the replayed steps deserve to have said."""
        results = [step.described() for step in self.steps]
        dropped = [
            f"{model.id} removed {counted(count, 'row')}."
            for model in results
            if isinstance(count := model.result.summary["rows_dropped"], int) and count
        ]
        cautions = [caution for model in results for caution in model.result.cautions]
        if self.lines < self.rows:
            reason = "lacked a value" + " or belonged to no fitted group" * self._grouped
            dropped.append(f"{counted(self.rows - self.lines, 'row')} {reason}.")
        unscored = f", {self.unscored:,} of them without scores" * bool(self.unscored)
        return " ".join([f"{counted(self.lines, 'row')}{unscored}.", *dropped, *cautions])

    @property
    def _grouped(self) -> bool:
        return bool(self.scorer.fits[0][0].group)

    @property
    def carried(self) -> list[str]:
        ids = (name for name in self.ids if name in self.dataset.kinds)
        own = self.scorer.table.carries(self.scorer.fits[0][0])
        return list(dict.fromkeys([*self.dataset.keys, *ids, *own]))

    def stream[T](self, finish: Callable[[pl.DataFrame], T]) -> Iterator[T]:
        """`finish` of each chunk's lines, in order. It runs where the chunk was read."""
        score = partial(self.scorer, self.carried)
        columns = list(dict.fromkeys([*self.scorer.reads, *self.carried]))

        # Every line of linear scores has them, but a row may lie outside all of dpca's windows.
        firsts = {name for model, table in self.scorer.fits for name in table.names(model)[:1]}

        def work(chunk: Chunk) -> list[tuple[int, int, int, T]]:
            frame = score(chunk)
            scored = sum(frame.get_column(name).count() for name in firsts)
            unscored = frame.height - scored if firsts else 0
            return [(chunk.size, frame.height, unscored, finish(frame))]

        self.rows = self.lines = self.unscored = 0
        for finished in self.context.passes.executor.scan(
            self.dataset, columns, work, list.__add__,
            f"Writing {self.scorer.name}", self._grouped,
        ):  # fmt: skip
            for rows, lines, unscored, value in finished:
                self.rows, self.lines = self.rows + rows, self.lines + lines
                self.unscored += unscored
                yield value

    def frame(self) -> pl.DataFrame:
        return joined_frames(list(self.stream(lambda frame: frame)))
