"""One analysis, as a Python user sees it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy import polars as pl
lazy from matplotlib.figure import Figure

from eigenspec.contract.result import Model, Scalar, as_label
from eigenspec.engine.chunk import ROW
from eigenspec.errors import InputError
from eigenspec.registry import registry
from eigenspec.report.drawing import available, draw
from eigenspec.report.page import cautions_of, findings_of, part_of, render
from eigenspec.results.tables import read_rows, stacked, table_names
from eigenspec.running.fitted import Fitted, Scoring
from eigenspec.running.scoring import Scorer, for_new_data, scorers_of
from eigenspec.running.session import Session
from eigenspec.running.views import ModelView, live
from eigenspec.validation.verdicts import validate
from eigenspec.wording import choices


class Fit:
    """A fitted analysis or step. Under `by` or `for_each`, `fit[label]` picks one of its fits."""

    def __init__(
        self,
        models: Sequence[Model[Any]],
        fitted: Fitted,
        session: Session | None,
        folder: Path | None,
    ) -> None:
        self.models, self.id = models, models[0].id
        self._fitted, self._session, self._folder = fitted, session, folder

    @cached_property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """pandas frames indexed by their label columns, each made when first asked for."""
        return _Tables(self)

    @property
    def summary(self) -> Mapping[str, Scalar]:
        """Statistics by name. For all groups at once, use `tables["summary"]`."""
        return self._only.result.summary

    @property
    def options(self) -> Any:
        """The options, with defaults filled in and columns resolved."""
        return self._only.options

    @property
    def cautions(self) -> list[str]:
        return [caution for model in self.models for caution in model.result.cautions]

    @property
    def figures(self) -> list[str]:
        """The names that `figure` accepts."""
        view = ModelView(self.models[0], self._session)
        return [figure.name for figure in available(self._declared.figures, view)]

    def figure(self, name: str) -> Figure:
        """Draw one Matplotlib figure."""
        view = ModelView(self._only, self._session)
        figures = {figure.name: figure for figure in available(self._declared.figures, view)}
        if name not in figures:
            raise InputError(f"this fit has no figure {name!r}. {choices(name, figures)}")
        return draw(lambda canvas: figures[name].draw(canvas, view))[0]

    def transform(self, data: Any, table: str | None = None) -> pd.DataFrame:
        """Scores or predictions for new rows, after replaying the preparation.

        Columns are matched by name, and an array's by position. Each input row has a line, under
        its pandas index if it had one, and is empty if it could not be scored. If preparation
        reshapes the rows, or there is a `for_each`, only the scored lines are given.
        """
        scorers = for_new_data(self._scorers)
        name = table or next(iter(scorers), "scores")
        if name not in scorers:
            raise InputError(f"{self.id} gives no {name!r} for new rows. {choices(name, scorers)}")
        files = self._fitted.new_files()
        source: Any = self._fitted.open_new(files, data, scorers[name].reads)
        scoring = self._fitted.on_new_data(scorers[name], files, source, ())
        frame = scoring.frame()
        for by in self.models[0].group.keys() - scoring.dataset.keys:
            frame = frame.drop(f"data.{by}" if f"data.{by}" in frame.columns else by)
        if scoring.dataset.keys == (ROW,) and not self.models[0].variant:
            frame = pl.select(row=pl.int_range(1, source.rows + 1)).join(
                frame, on="row", how="left", maintain_order="left"
            )
        return self._indexed(frame, scoring.dataset.keys, source)

    def validate(self) -> pd.DataFrame:
        """R's verdict on each table. Needs R: see `eigenspec r install`."""
        return validate(live(self._session), [self.id]).table().to_pandas()

    def __getitem__(self, label: Any) -> Fit:
        wanted = [as_label(part) for part in (label if isinstance(label, tuple) else [label])]
        # Labels match from the left, or else a single one may be any of a fit's.
        models = [m for m in self.models if [*m.labels.values()][: len(wanted)] == wanted]
        if len(wanted) == 1 and not models:
            models = [model for model in self.models if wanted[0] in model.labels.values()]
        if not models:
            labels = {value for model in self.models for value in model.labels.values()}
            raise KeyError(
                f"{self.id} has no fit for {label!r}. {choices(str(label), sorted(labels))}"
            )
        return Fit(models, self._fitted, self._session, self._folder)

    def __repr__(self) -> str:
        lines = [f"{title}: {text}" for title, text in findings_of(self.models)]
        lines += [f"Caution: {text}" for text in self._cautions_once]
        return "\n".join([*lines, f"Tables: {', '.join(self.tables)}"])

    def _repr_html_(self) -> str:
        part = part_of(self.models, self._declared.title)
        return render("fit.html", part=part, cautions=self._cautions_once)

    @property
    def _cautions_once(self) -> list[str]:
        return [text for _, text in cautions_of(self.models)]

    @property
    def _only(self) -> Model[Any]:
        if len(self.models) > 1:
            example = tuple(self.models[0].labels.values())
            raise InputError(
                f"{self.id} holds {len(self.models)} fits. Pick one, as in "
                f"fit[{', '.join(map(repr, example))}]."
            )
        return self.models[0]

    @property
    def _declared(self) -> Any:
        kind = "method" if self.id in self._fitted.analyses else "step"
        return registry().load(kind, self.models[0].method)

    @property
    def _scorers(self) -> dict[str, Scorer]:
        return scorers_of(self.models if self.id in self._fitted.analyses else ())

    def _per_row(self) -> Mapping[str, Scoring | Path]:
        if self._session is not None:
            return self._session.scorings(self.id)
        folder = (self._folder or Path()) / self.id
        paths = (
            folder / f"{name}.{form}"
            for name in self._scorers
            for form in ("csv", "parquet", "tif")
        )
        return {path.stem: path for path in paths if path.exists()}

    def _table(self, name: str) -> pd.DataFrame:
        if name in table_names(self.models):
            return stacked(self.models, name).to_pandas()
        if (found := self._per_row().get(name)) is None:
            raise KeyError(f"{self.id} has no table {name!r}. {choices(name, self.tables)}")
        labels = self.models[0].labels
        if isinstance(found, Path):
            table = self._scorers[name].table
            elsewhere = getattr(self.models[0].options, table.source) if table.source else None
            keys = (ROW,) if elsewhere else self._fitted.keys
            ids = [*self._fitted.data.id, *(elsewhere.id if elsewhere else ())]
            frame = read_rows(found, [*ids, *labels, *keys], self._fitted.times)
            for key in labels:
                frame = frame.filter(
                    pl.col(key).cast(pl.String).is_in([m.labels[key] for m in self.models])
                )
            return self._indexed(frame, keys, None)
        scoring = Scoring(self._scorers[name], found.dataset, found.ids, found.context)
        own_rows = found.scorer.table.source is None
        return self._indexed(
            scoring.frame(), found.dataset.keys, live(self._session).source if own_rows else None
        )

    def _indexed(self, frame: pl.DataFrame, keys: Sequence[str], source: Any) -> pd.DataFrame:
        table = frame.to_pandas()
        labels = ["row" if key == ROW else key for key in keys]
        table = table.set_index([key for key in labels if key in table] or ["row"])
        if labels == ["row"] and getattr(source, "index", None) is not None:
            table.index = source.index[table.index - 1]
        variant = list(self.models[0].variant)
        return table.set_index(variant, append=True) if variant else table


class _Tables(Mapping[str, "pd.DataFrame"]):
    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._made: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._made:
            self._made[name] = self._fit._table(name)
        # A copy is free until it is written to, and keeps the fit as it was.
        return self._made[name].copy(deep=False)

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        return iter([*table_names(self._fit.models), *self._fit._per_row()])

    def __len__(self) -> int:
        return sum(1 for _ in self.__iter__())

    def __repr__(self) -> str:
        return f"Tables: {', '.join(self)}"
