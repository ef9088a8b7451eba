"""A fitted model with its data, for figures and R references."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

lazy import polars as pl

from eigenspec.contract.options import named_columns
from eigenspec.contract.result import Model, Result
from eigenspec.engine.dataset import Dataset
from eigenspec.engine.rows import MatrixOnly, Rows
from eigenspec.errors import InputError
from eigenspec.running.fitting import rows_for
from eigenspec.running.scoring import Scorer
from eigenspec.running.session import Session


def live(session: Session | None) -> Session:
    if session is None:
        raise InputError(
            "this needs the rows, which a saved run does not hold. Run the spec again."
        )
    return session


@dataclass(frozen=True)
class ModelView:
    model: Model[Any]
    # None for a fit that was loaded from a results folder.
    session: Session | None

    @property
    def options(self) -> Any:
        return self.model.options

    @property
    def result(self) -> Result:
        return self.model.result

    @property
    def has_rows(self) -> bool:
        return self.session is not None and not isinstance(self.session.source, MatrixOnly)

    @property
    def rows(self) -> Rows:
        return self._on(self._dataset)

    @property
    def sample(self) -> Rows:
        return self._on(self._live.sample(self._dataset)[0])

    @property
    def sample_note(self) -> str:
        sample, partial = self._live.sample(self._dataset)
        return f"Drawn from a random sample of {sample.size_hint:,} rows." if partial else ""

    def row_table(self, name: str, beside: Sequence[str] = ()) -> pl.DataFrame:
        scorer = Scorer([self.model], name)
        dataset = self._live.scorings(self.model.id)[name].dataset
        own = () if dataset is self._dataset else [*scorer.reads, *named_columns(self.options)]
        sample, _ = self._live.sample(dataset, own)
        [chunk] = sample.chunks
        frame = scorer(beside, chunk)
        # Keys are text in a written table, but a figure needs its coordinates as numbers.
        numeric = [c for c in beside if c in frame.columns and chunk.series(c).dtype.is_float()]
        return frame.cast(dict.fromkeys(numeric, float))

    @property
    def _live(self) -> Session:
        return live(self.session)

    @property
    def _dataset(self) -> Dataset:
        """A preparation step sees the rows as they were before it."""
        return self._live.planner.inputs.get(self.model.id) or self._live.dataset

    def _on(self, dataset: Dataset) -> Rows:
        rows = rows_for(self.model, dataset, self._live.context)
        return rows.requiring(()) if self.model.id in self._live.planner.inputs else rows
