"""A whole run: its fits by id, and how it is written to a folder."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

lazy import pandas as pd

from eigenspec.api.fits import Fit
from eigenspec.engine.threads import in_threads
from eigenspec.errors import InputError
from eigenspec.limits import R_SECONDS
from eigenspec.report.page import Report, cautions_of
from eigenspec.results.provenance import input_paths, recorded, resolved_spec
from eigenspec.results.saved import save_fits
from eigenspec.results.tables import stacked, table_names, write_rows, write_table
from eigenspec.running.fitted import Fitted
from eigenspec.running.preparation import LacksColumnsError
from eigenspec.running.scoring import for_new_data
from eigenspec.running.session import Session
from eigenspec.running.views import live
from eigenspec.validation.verdicts import Validation, validate
from eigenspec.wording import choices


class Run(Mapping[str, Fit]):
    """Maps the id of each preparation step and analysis to its fit."""

    def __init__(
        self, fitted: Fitted, session: Session | None = None, folder: Path | None = None
    ) -> None:
        self.fitted, self.session, self.folder = fitted, session, folder
        self.validation: Validation | None = None
        self._models = {**{step.model.id: [step.model] for step in fitted.steps}, **fitted.analyses}
        self._drawing_faults: list[tuple[str, str]] = []

    def __getitem__(self, step: str) -> Fit:
        if step not in self._models:
            raise KeyError(f"no step is called {step!r}. {choices(str(step), self._models)}")
        return Fit(self._models[step], self.fitted, self.session, self.folder)

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    @property
    def comparisons(self) -> dict[str, pd.DataFrame]:
        """The tables that set analyses side by side."""
        return {name: table.to_pandas() for name, table in self.fitted.comparisons.items()}

    @property
    def cautions(self) -> list[tuple[str, str]]:
        """Each caution, after the fits that it concerns."""
        return [*cautions_of(self.fitted.models), *self._drawing_faults]

    def validate(self, time_limit: float = R_SECONDS) -> pd.DataFrame:
        """R's verdict on each table. A later `save` puts them in the folder and the report."""
        self.validation = validate(live(self.session), time_limit=time_limit)
        return self.validation.table().to_pandas()

    def save(self, out: str | Path, *, report: bool = True) -> None:
        """Write the results folder, whole or not at all."""
        session, started = live(self.session), time.perf_counter()
        inputs = input_paths(session)
        record: dict[str, Any] = {"spec": resolved_spec(session), "seconds": session.seconds}
        with recorded(Path(out), inputs, session.files.fingerprints, record) as folder:
            for _ in in_threads(call, self._writers(folder)):
                pass
            for step in self._models if session.spec.output.rows != "none" else ():
                for name, scoring in session.scorings(step).items():
                    write_rows(folder / step / name, scoring, session.spec.output.rows)
            validation = self.validation or Validation()
            if self.validation is not None:
                write_table(folder / "validation.csv", validation.table())
                record["versions"] |= validation.versions
            session.seconds["tables"] = time.perf_counter() - started
            if report:
                page = Report(session, folder, validation.checks)
                page.write(validation.versions)
                self._drawing_faults = page.faults
                session.seconds["report"] = (
                    time.perf_counter() - started - session.seconds["tables"]
                )
            record |= {"passes": session.context.passes.count, "cautions": self.cautions}

    def _writers(self, folder: Path) -> Iterator[Callable[[], None]]:
        """The jobs that write the fits and their tables, which can run side by side."""
        yield partial(save_fits, folder, self.fitted)
        tables = [
            (models, name) for models in self._models.values() for name in table_names(models)
        ]
        # The longest go first, so that none is left to finish alone.
        tables.sort(key=lambda pair: -len(pair[0][0].result.tables.get(pair[1], ())))
        for models, name in tables:
            yield partial(write_table, folder / models[0].id / f"{name}.csv", stacked(models, name))
        for name, table in self.fitted.comparisons.items():
            yield partial(write_table, folder / "comparisons" / f"{name}.csv", table)

    def apply(self, data: Any, out: str | Path, *, rows: str | None = None) -> dict[Path, str]:
        """Write the per-row tables for new data. Returns each file with a line about it."""
        files = self.fitted.new_files()
        source = self.fitted.open_new(files, data)
        ids, scorings = self.fitted.ids_for(source), {}
        for step in self.fitted.analyses:
            for at, (name, scorer) in enumerate(for_new_data(self.fitted.scorers(step)).items()):
                # Beyond its main table, an analysis gives what the new columns allow.
                with suppress(LacksColumnsError) if at else nullcontext():
                    scoring = self.fitted.on_new_data(scorer, files, source, ids)
                    scorings[f"{step}/{name}"] = scoring
        if not scorings:
            raise InputError("none of this run's analyses can score new rows.")
        files.context.usage.repeated = len(scorings) > 1
        record = {"applied": str(self.folder or "")}
        with recorded(Path(out), files.paths, files.fingerprints, record, self.folder) as folder:
            written = {write_rows(folder / stem, s, rows): s for stem, s in scorings.items()}
            if not any(scoring.lines for scoring in written.values()):
                raise InputError(f"no row could be scored. {next(iter(written.values())).outcome}")
        return {out / path.relative_to(folder): s.outcome for path, s in written.items()}

    def __repr__(self) -> str:
        return "\n".join([self.fitted.title, *(repr(self[step]) for step in self.fitted.analyses)])

    def _repr_html_(self) -> str:
        return "".join(self[step]._repr_html_() for step in self.fitted.analyses)
