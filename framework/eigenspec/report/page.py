"""Gathers what a run found into one offline HTML file."""

from __future__ import annotations

import base64
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
lazy from jinja2 import Environment, FileSystemLoader, StrictUndefined

from eigenspec.contract.checks import Check
from eigenspec.contract.result import Model, Table
from eigenspec.engine.progress import progress
from eigenspec.engine.rows import MatrixOnly
from eigenspec.report.drawing import Drawn, available, chosen, draw_and_save
from eigenspec.report.formatting import Shown, number, show
from eigenspec.results.provenance import versions
from eigenspec.results.tables import stacked, table_names
from eigenspec.running.session import Session, comparisons_of, fitted_models
from eigenspec.running.views import ModelView
from eigenspec.spec.loader import Section
from eigenspec.wording import counted, listed

# How many of an analysis's fits are drawn: by default, and when the spec lists `figures`.
DRAWN_BY_DEFAULT = 3
DRAWN_ON_REQUEST = 60
MOST_FINDINGS = 12
# In the order in which a reader needs them.
VERDICTS = ("differs", "unavailable", "known difference", "agrees", "no reference")


@dataclass
class Part:
    """The report's section for one step, analysis or comparison."""

    id: str
    title: str
    findings: list[tuple[str, str]] = field(default_factory=list)
    statistics: list[tuple[str, str]] = field(default_factory=list)
    figures: list[Drawn] = field(default_factory=list)
    tables: list[Shown] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    methods: str = ""
    reference: str = ""
    checks: list[tuple[str, Check]] = field(default_factory=list)


def cautions_of(models: Sequence[Model[Any]]) -> list[tuple[str, str]]:
    """Each distinct caution, with the fits that it concerns."""
    titles: dict[tuple[str, str], list[str]] = {}
    for model in models:
        summary: Any = model.result.summary
        cautions = list(model.result.cautions)
        # Rows that lack every column, like the sea in a raster, say nothing about any one.
        gaps = list(model.missing.values())
        uneven = len(gaps) == 1 or (gaps and min(gaps) < 0.99 * max(gaps))
        if uneven and summary["rows_dropped"] > summary["rows_used"]:
            worst = max(model.missing, key=model.missing.__getitem__)
            cautions.append(f"Over half of the rows were dropped for gaps, most often in {worst}.")
        if (source := model.input) and (dropped := _weights_left_behind(model, source)):
            cautions.append(f"{source.id} has `{dropped}`, but this has none. Add it if it should.")
        for caution in cautions:
            titles.setdefault((model.id, caution), []).append(model.title)
    return [(listed(names, 3), caution) for (_, caution), names in titles.items()]


def _weights_left_behind(model: Model[Any], source: Model[Any]) -> str:
    """The option, as written, that weights an analysis's input and could weight it too."""
    for key in ("weights", "frequencies"):
        if (column := getattr(source.options, key, None)) and not getattr(model.options, key, True):
            return f"{key}: {column}"
    return ""


def findings_of(models: Sequence[Model[Any]]) -> list[tuple[str, str]]:
    findings = [(model.title, model.result.finding) for model in models if model.result.finding]
    if len(findings) > MOST_FINDINGS:
        more = f"{counted(len(findings) - MOST_FINDINGS, 'more fit')} are in the tables."
        findings[MOST_FINDINGS:] = [(models[0].id, more)]
    return findings


def check_lines(checks: Sequence[tuple[Model[Any], Check]]) -> list[tuple[str, Check]]:
    """The gravest first. Tables that went uncompared for the same reason share a line."""
    lines: dict[tuple[str, Check], list[str]] = {}
    for model, check in sorted(checks, key=lambda pair: VERDICTS.index(pair[1].verdict)):
        alike = replace(check, table="") if check.difference is None else check
        lines.setdefault((", ".join(model.labels.values()), alike), []).append(check.table)
    shown, note = [], ""
    for (label, check), tables in lines.items():
        repeated, note = check.note and check.note == note, check.note
        brief = "As above." if repeated else note
        shown.append((label, replace(check, table=", ".join(tables), note=brief)))
    return shown


def render(template: str, **content: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["words"] = lambda name: name.replace("_", " ")
    return environment.get_template(template).render(content)


def part_of(models: Sequence[Model[Any]], title: str) -> Part:
    """Everything about an analysis but its figures."""
    first = next((model for model in models if not model.skipped), models[0])
    part = Part(first.id, title, findings_of(models), methods=first.result.methods)
    part.tables = [show(name, stacked(models, name)) for name in table_names(models)[:-1]]
    part.notes = list(dict.fromkeys(note for model in models for note in model.result.notes))[:20]
    if first.labels:
        part.tables.insert(0, show("summary", _summaries(models)))
        part.methods += f" This describes {first.title}; the other fits follow the same steps."
    else:
        part.statistics = [(key, number(value, key)) for key, value in first.result.summary.items()]
    return part


def _summaries(models: Sequence[Model[Any]]) -> Table:
    keys = dict.fromkeys(key for model in models for key in model.result.summary)
    labels = [model.labels for model in models]
    return Table(
        {key: [one[key] for one in labels] for key in labels[0]},
        {key: np.array([m.result.summary.get(key, np.nan) for m in models]) for key in keys},
        "The fits side by side.",
        prominent=True,
    )


class Report:
    def __init__(
        self, session: Session, folder: Path, checks: Sequence[tuple[Model[Any], Check]]
    ) -> None:
        self.session, self.folder, self.checks = session, folder, checks
        self.faults: list[tuple[str, str]] = []

    def write(self, r_versions: dict[str, str]) -> None:
        spec, fitted = self.session.spec, self.session.fitted
        sections = [*spec.prepare, *spec.analyses]
        parts = []
        with progress("Drawing", len(sections), " steps") as advance:
            for section in sections:
                advance(0, section.id)
                parts.append(self._part(section, [m for m in fitted.models if m.id == section.id]))
                advance(1)
        comparisons = list(self._comparisons())
        declared = {section.id: section.declared for section in sections}
        page = render(
            "report.html",
            title=spec.title,
            seed=spec.seed,
            data=[*self._data(), *fitted.notes],
            rows=show("rows", self._rows_used()),
            steps=parts[: len(spec.prepare)],
            analyses=parts[len(spec.prepare) :],
            comparisons=comparisons,
            cautions=[*cautions_of(fitted.models), *self.faults],
            verdicts={
                verdict: ids
                for verdict in VERDICTS
                if (ids := [model.id for model, check in self.checks if check.verdict == verdict])
            },
            citations=sorted({text for m in fitted.models for text in declared[m.id].cited(m)}),
            versions=versions() | r_versions,
        )
        (self.folder / "report.html").write_text(page, "utf-8")

    def _part(self, section: Section, models: list[Model[Any]]) -> Part:
        part = part_of(models, section.declared.title)
        if section.declared.reference or section in self.session.spec.analyses:
            part.checks = check_lines([p for p in self.checks if p[0].id == section.id])[:60]
        part.reference = section.declared.reference.call if section.declared.reference else ""
        most = DRAWN_BY_DEFAULT if section.figures is None else DRAWN_ON_REQUEST
        for at, model in enumerate(models[:most], 1):
            view = ModelView(model, self.session)
            # A level's name is the user's text, so only its harmless characters go into a path.
            label = re.sub(r"[^\w-]+", "_", "-".join(model.labels.values()))[:40]
            for figure in chosen(available(section.declared.figures, view), section.figures):
                name = f"{figure.name}-{at}-{label}" if model.labels else figure.name
                part.figures += self._drawn(partial(_paint, figure.draw, view), section.id, name)
        # A figure and its fuller version are the same when there is nothing more to show.
        part.figures = list({(one.svg, one.caption): one for one in part.figures}.values())
        if part.figures and len(models) > most:
            more = f" With `figures: default`, up to {DRAWN_ON_REQUEST} are." * (
                most < DRAWN_ON_REQUEST
            )
            part.notes.append(f"The first {most} of {len(models):,} fits are drawn.{more}")
        return part

    def _drawn(self, paint: Callable[[Any], str], owner: str, name: str) -> list[Drawn]:
        stem = self.folder / owner / "figures" / name
        try:
            return [draw_and_save(paint, stem, self.session.spec.output.figures)]
        except OSError:
            raise
        except Exception as error:  # A fault in one figure must not cost the results.
            self.faults.append((owner, f"The figure {name} could not be drawn: {error!r}."))
            return []

    def _comparisons(self) -> Iterator[Part]:
        fitted = self.session.fitted
        declared, models = comparisons_of(fitted.analyses), fitted_models(fitted.analyses)
        for name, table in fitted.comparisons.items():
            part = Part(name, name.replace("_", " ").capitalize(), tables=[show(name, table)])
            if draw := declared[name].draw:
                part.figures = self._drawn(lambda canvas: draw(canvas, models), "comparisons", name)
            yield part

    def _data(self) -> Iterator[str]:
        source: Any = self.session.source
        if isinstance(source, MatrixOnly):
            size = (
                f"{counted(len(source.kinds), 'variable')} from {counted(source.size_hint, 'row')}"
            )
            yield f"A {source.form} matrix of {size}."
        elif source.rows is not None:
            yield f"{counted(source.rows, 'row')} and {counted(len(source.kinds), 'column')}."
        for opened in self.session.files.opened.values():
            names: dict[str, list[str]] = {}
            for file in opened.files:
                names.setdefault("; ".join(file.notes), []).append(file.path.name)
            for how, files in names.items():
                yield f"Read {listed(files, 3)} as: {how}."
            if opened.footers:
                footers = map(repr, dict.fromkeys(opened.footers))
                yield f"Left out as a footer: {listed(footers, 3)}."
            if opened.options.missing:
                yield f"Also counted as missing: {listed(opened.options.missing)}."

    def _rows_used(self) -> Table:
        analyses = self.session.fitted.analyses

        def total(models: Sequence[Model[Any]], key: str) -> int:
            # Variants see the same rows again, so only the groups of the first add up.
            counts: Any = (m.result.summary[key] for m in models if m.variant == models[0].variant)
            return int(sum(counts))

        def gaps(models: Sequence[Model[Any]]) -> str:
            counts: Counter[str] = Counter()
            for model in models:
                counts.update(model.missing if model.variant == models[0].variant else {})
            return listed((f"{name} ({count:,})" for name, count in counts.most_common()), 20)

        first_with: dict[str, str] = {}
        missing = []
        for name, models in analyses.items():
            first = first_with.setdefault(text := gaps(models), name)
            missing.append(f"as for {first}" if text and first != name else text or "none")
        return Table(
            {"analysis": list(analyses)},
            {
                "rows used": [total(models, "rows_used") for models in analyses.values()],
                "rows dropped": [total(models, "rows_dropped") for models in analyses.values()],
                "missing values": missing,
            },
            "A row is dropped from an analysis if it lacks a value that the analysis needs.",
            prominent=True,
        )


def _paint(draw: Callable[[Any, ModelView], str], view: ModelView, canvas: Any) -> str:
    caption = draw(canvas, view)
    return f"{view.model.title}. {caption}" if view.model.labels else caption
