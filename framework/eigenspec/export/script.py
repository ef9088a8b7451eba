"""Writes analysis.R from what each method's plugin declares, with the files that it reads."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from eigenspec.contract.conventions import numbered
from eigenspec.contract.directions import r_inputs
from eigenspec.contract.exports import RExport, RObject, r_code, r_literal
from eigenspec.contract.options import named_columns
from eigenspec.engine.chunk import ROW, as_numbers
from eigenspec.engine.labels import as_labels
from eigenspec.engine.rows import MatrixOnly, Rows
from eigenspec.export.rds import data_frame, write_rds
from eigenspec.export.tables import stored_tables
from eigenspec.registry import r_script, registry
from eigenspec.running.session import Session
from eigenspec.running.views import ModelView
from eigenspec.wording import listed

NOT_REPEATED = "NOT repeated, for want of an R counterpart:"
OPENING = """\
Written by `eigenspec export`. It needs R, and not eigenspec. Run it from this folder, or with
source("analysis.R", chdir = TRUE). It leaves each fit in the list `results`.

eigenspec's own numbers are in tables.rds, with any tests and intervals that are not repeated here.
R may give components other signs, and factors another order. A number of components that eigenspec
chose by a rule appears here as that number."""
PREPARED = """\
This script does not repeat the reading and preparation. It starts from prepared.rds, the rows as
eigenspec read and prepared them"""


def export_of(method: str) -> RExport | None:
    """What the `export.py` beside a method's module declares for it."""
    module = registry().entries["method"][method].target.partition(":")[0]
    package = import_module(module).__package__
    if not (package and find_spec(f"{package}.export")):
        return None
    return getattr(import_module(f"{package}.export"), "EXPORTS", {}).get(method)


def write_r_folder(folder: Path, session: Session) -> None:
    fitted, script = session.fitted, _Script(folder)
    parts = [_comment(fitted.title), "#", _comment(OPENING), ""]
    if isinstance(source := session.source, MatrixOnly):
        names = list(source.kinds)
        write_rds(folder / "prepared.rds", RObject.matrix(source.moments.covariance, names, names))
        parts.append(f"# The {source.form} matrix, as eigenspec read it.")
    else:
        write_rds(folder / "prepared.rds", data_frame(_prepared(session)))
        parts += [_comment(PREPARED + (", by these steps:" if fitted.steps else "."))]
        for step in fitted.steps:
            told = step.model.result.methods or step.model.result.finding
            parts.append(_comment(f"{step.model.id}: {told}", "#   - ", "#     "))
    parts += ['prepared <- readRDS("prepared.rds")', "results <- list()"]
    for models in fitted.analyses.values():
        parts += script.analysis([ModelView(model, session) for model in models])
    tables: dict[str, dict[str, Any]] = {}
    for owner, name, _, frame in stored_tables(fitted):
        tables.setdefault(owner, {})[name] = data_frame(frame)
    write_rds(folder / "tables.rds", tables)
    (folder / "analysis.R").write_text("\n".join(parts) + "\n", "utf-8")


@dataclass
class _Script:
    folder: Path
    # The name that each reference script's function has been given.
    functions: dict[Path, str] = field(default_factory=dict)
    defined: set[Path] = field(default_factory=set)

    def analysis(self, views: Sequence[ModelView]) -> Iterator[str]:
        first = views[0].model
        declared, export = registry().load("method", first.method), export_of(first.method)
        yield f"\n{_comment(f'{first.id}: {declared.title}')} ----"
        objects: dict[str, Any] = {}
        for number, view in enumerate(views, 1):
            model = view.model
            label = ", ".join(model.labels.values())
            # Two fits' labels can read the same, when a level holds a comma.
            label += f" ({number})" * (label in objects)
            objects[label] = None
            if model.skipped:
                yield "\n" + _comment(model.skipped)
                continue
            yield ""
            if number == 1:
                yield _comment(f"What eigenspec did in {model.title}: {model.result.methods}")
            target = "results" + "".join(f"[[{r_literal(k)}]]" for k in (model.id, label) if k)
            stem = f"inputs/{model.id}" + f".{number}" * (len(views) > 1)
            if export and (code := export.code_for(view)):
                if export.definitions and export.definitions not in self.defined:
                    self.defined.add(export.definitions)
                    yield "\n" + export.definitions.read_text("utf-8")
                rows = self._rows(view, export.columns(view), stem)
                body = textwrap.indent(f"{rows}\n{code}", "  ")
                yield f"{target} <- local({{\n{body}\n}})"
            elif script := r_script(registry().entries["method"][model.method].target):
                yield from self._in_r_alone(script, view, target, stem)
            else:
                yield from self._by_reference(declared.reference, view, target, stem)
            objects[label] = export.object(view) if export and export.object else None
        if objects := {label: made for label, made in objects.items() if made}:
            name = first.id + ".fit" * (first.id.casefold() in ("prepared", "tables")) + ".rds"
            write_rds(self.folder / name, objects if first.labels else objects[""])
            yield f"# eigenspec's own fit, with its signs: readRDS({r_literal(name)})"

    def _rows(self, view: ModelView, columns: Sequence[str], stem: str) -> str:
        """R that sets `data` to the fit's complete rows."""
        model = view.model
        if view.rows.matrix_form:
            return r_code("columns <- {{names}}\ndata <- prepared[columns, columns]", names=columns)
        if model.input:
            frame = view.rows.requiring(columns).frame(columns)
            write_rds(self.folder / f"{stem}.rds", data_frame(frame))
            said = _comment(f"The prepared rows, with eigenspec's scores from {model.input.title}.")
            return f"{said}\ndata <- readRDS({r_literal(f'{stem}.rds')})"
        rows = "".join(
            r_code("prepared[[{{by}}]] %in% {{level}}", by=by, level=level) + ", "
            for by, level in model.group.items()
        )
        pick = f"{rows}{r_literal(columns)}{', drop = FALSE' * bool(rows)}"
        return f"data <- na.omit(prepared[{pick}])"

    def _in_r_alone(self, script: Path, view: ModelView, target: str, stem: str) -> Iterator[str]:
        if script not in self.functions:
            name = self.functions[script] = f"method_{len(self.functions) + 1}"
            yield f"{name} <- local({{\n{script.read_text('utf-8').strip()}\nfit\n}})"
        inputs, count = r_inputs(view.rows, view.options), len(view.options.columns)
        inputs["x"] = RObject.matrix(inputs["x"], None, numbered("x", count))
        write_rds(self.folder / f"{stem}.rds", inputs)
        yield f"set.seed({view.model.seed})"
        yield f"{target} <- {self.functions[script]}(readRDS({r_literal(f'{stem}.rds')}))"

    def _by_reference(
        self, reference: Any, view: ModelView, target: str, stem: str
    ) -> Iterator[str]:
        if reference is None or not reference.when(view.model):
            yield _comment(f"{NOT_REPEATED} {view.model.title}")
            return
        if reference.script not in self.functions:
            name = self.functions[reference.script] = f"reference_{len(self.functions) + 1}"
            yield _comment(
                f"The function that `eigenspec validate` runs ({reference.call}). Its input holds "
                "the fit's rows as numbers, without names, and its options."
                + f" It needs {listed(reference.packages)} installed."
                * bool(reference.packages)
            )
            source = reference.script.read_text("utf-8").strip()
            yield f"{name} <- local({{\n{source}\nreference\n}})"
        given = reference.inputs(view).items()
        write_rds(self.folder / f"{stem}.rds", {k: self._own(reference, v) for k, v in given})
        inputs = f"readRDS({r_literal(f'{stem}.rds')})"
        yield f"{target} <- {self.functions[reference.script]}({inputs})"

    def _own(self, reference: Any, value: Any) -> Any:
        """An input that names another of the plugin's scripts now names a copy in the export."""
        plugin = reference.script.parents[1]
        if not (isinstance(value, str) and value.endswith(".R") and plugin in Path(value).parents):
            return value
        copy = Path("inputs", Path(value).resolve().relative_to(plugin.resolve()))
        (self.folder / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(value, self.folder / copy)
        return copy.as_posix()


def _prepared(session: Session) -> pl.DataFrame:
    """The keys, the ids, and every column that an analysis uses."""
    models = [model for fits in session.fitted.analyses.values() for model in fits]
    dataset = session.dataset
    groups = {by for model in models for by in model.group}
    numbers = {name for model in models for name in named_columns(model.options, "number")}
    used = {*session.spec.data.id, *groups, *(n for m in models for n in named_columns(m.options))}
    names = list(dict.fromkeys([*dataset.keys, *(name for name in dataset.kinds if name in used)]))
    frame = Rows(dataset, session.context, tuple(names)).frame(names)
    frame = frame.with_columns(as_numbers(frame[name]) for name in names if name in numbers)
    frame = frame.with_columns(as_labels(frame[by]) for by in groups - numbers)
    return frame.rename({ROW: "row" if "row" not in names else ".row"}, strict=False)


def _comment(text: str, first: str = "# ", rest: str = "# ") -> str:
    """Whatever the text holds, every line is a comment."""
    printable = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    return "\n#\n".join(
        textwrap.fill(paragraph, 98, initial_indent=first, subsequent_indent=rest)
        for paragraph in printable.split("\n\n")
    )
