"""Runs each fit's R reference and gives every table a verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, get_args

import numpy as np

from eigenspec.contract.checks import Check, Verdict
from eigenspec.contract.result import Model, Table
from eigenspec.engine.progress import progress
from eigenspec.errors import InputError, RUnavailableError
from eigenspec.limits import R_SECONDS
from eigenspec.registry import registry
from eigenspec.running.session import Session
from eigenspec.running.views import ModelView
lazy from eigenspec.rbridge.client import shared_r


@dataclass
class Validation:
    checks: list[tuple[Model[Any], Check]] = field(default_factory=list)
    # Of R and its packages.
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(check.verdict for _, check in self.checks)
        return {verdict: found[verdict] for verdict in get_args(Verdict) if found[verdict]}

    @property
    def exit_status(self) -> int:
        return 1 if "differs" in self.counts else 3 if "unavailable" in self.counts else 0

    def table(self) -> Table:
        checks = [check for _, check in self.checks]
        return Table(
            {"step": [model.title for model, _ in self.checks], "table": [c.table for c in checks]},
            {
                "verdict": [check.verdict for check in checks],
                "difference": np.array([check.difference for check in checks], float),
                "tolerance": np.array([check.tolerance for check in checks], float),
                "note": [check.note or None for check in checks],
            },
        )


def validate(
    session: Session, ids: Sequence[str] = (), time_limit: float = R_SECONDS
) -> Validation:
    fitted, validation = session.fitted, Validation()
    groups = [("step", [step.model]) for step in fitted.steps]
    groups += [("method", list(models)) for models in fitted.analyses.values()]
    with progress("Asking R", len(fitted.models), " fits") as advance:
        for kind, models in groups:
            if ids and models[0].id not in ids:
                continue
            reference = registry().load(kind, models[0].method).reference
            views = [ModelView(model, session) for model in models if not model.skipped]
            inputs = session.context.passes.together(
                [partial(_inputs, reference, v) for v in views]
            )
            per_row = list(session.scorings(models[0].id))
            for view, given in zip(views, inputs, strict=True):
                advance(0, view.model.title)
                tables = [*view.result.tables, *per_row, *(["summary"] if kind == "method" else [])]
                found = _checks(reference, view, given, tables, validation.versions, time_limit)
                validation.checks += [(view.model, check) for check in found]
                advance(1)
    return validation


def _inputs(reference: Any, view: ModelView) -> Mapping[str, Any] | InputError | None:
    try:
        return reference.inputs(view) if reference and reference.when(view.model) else None
    except InputError as error:
        return error


def _checks(
    reference: Any,
    view: ModelView,
    inputs: Mapping[str, Any] | InputError | None,
    tables: list[str],
    versions: dict[str, str],
    time_limit: float,
) -> list[Check]:
    checks: list[Check] = []
    if inputs is not None:
        try:
            if isinstance(inputs, InputError):
                raise RUnavailableError(f"The rows could not be sent to R: {inputs}")
            reply = shared_r().call(reference.script, inputs, reference.packages, time_limit)
        except RUnavailableError as error:
            return [Check(table, "unavailable", note=str(error)) for table in tables]
        versions.update(reply.versions)
        checks = list(reference.check(view, reply.value))
        if reply.warnings and checks:
            warned = f"{checks[0].note} R warned: {'; '.join(reply.warnings[:3])}".strip()
            checks[0] = replace(checks[0], note=warned)
    # A check may name one part of a table, as in `summary: kmo`.
    checked = {check.table.partition(":")[0] for check in checks}
    return checks + [Check(table, "no reference") for table in tables if table not in checked]
