"""Fits the analyses: every level of `by`, every value of `for_each`, in shared passes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from eigenspec import limits
from eigenspec.contract.options import Options, named_columns, roles_of
from eigenspec.contract.result import Model, Result
from eigenspec.engine.dataset import Dataset
from eigenspec.engine.passes import Selection
from eigenspec.engine.rows import Context, Rows
from eigenspec.errors import InputError
from eigenspec.running.scoring import score_names, with_input
from eigenspec.spec.columns import Resolver
from eigenspec.spec.loader import Section, Spec
from eigenspec.wording import counted


def rows_for(model: Model[Any], dataset: Dataset, context: Context) -> Rows:
    """The rows that a model is, or was, fitted on."""
    named = named_columns(model.options)
    columns, extend = with_input(model, named)
    by, level = next(iter(model.group.items()), (None, None))
    added = tuple(score_names(model.input)) if model.input else ()
    return Rows(dataset, context, columns, Selection(named, by, level, extend), added, model.input)


@dataclass
class Fitter:
    spec: Spec
    dataset: Dataset
    context: Context
    # The columns of each preparation step, for `{from: ID}`.
    kept: Mapping[str, Sequence[str]]
    models: dict[str, list[Model[Any]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _levels: dict[str, list[str]] = field(default_factory=dict)

    def fit(self, riders: Sequence[Any] = ()) -> dict[str, list[Model[Any]]]:
        """`riders` are other jobs that should share the first pass."""
        waiting = list(self.spec.analyses)
        while waiting:
            unfitted = {section.id for section in waiting}
            ready = [section for section in waiting if unfitted.isdisjoint(section.sources)]
            jobs = [partial(self._fit, s, *draft) for s in ready for draft in self._drafts(s)]
            for model in self.context.passes.together([*jobs, *riders])[: len(jobs)]:
                self.models.setdefault(model.id, []).append(model)
            waiting, riders = [section for section in waiting if section.id not in self.models], ()
        return {section.id: self.models[section.id] for section in self.spec.analyses}

    def _drafts(self, section: Section) -> Iterator[tuple[Model[Any], dict[str, Model[Any]]]]:
        """An unfitted model for each fit, with the fit of each earlier analysis that it uses."""
        sources = [self.models[source] for source in section.sources if source in self.models]
        with section.place.blamed(section.id):
            groups = self._groups(section, sources)
            by_level = [_by_level(models) for models in sources]
            for variant, options in section.variants:
                for group in groups:
                    draft = Model(
                        section.id,
                        section.method,
                        options,
                        Result(),
                        self.spec.seed,
                        group,
                        variant,
                    )
                    candidates = [fits.get(_level(draft)) or fits[None] for fits in by_level]
                    yield from _paired(draft, candidates, {})

    def _groups(self, section: Section, sources: list[list[Model[Any]]]) -> list[dict[str, str]]:
        inherited = {by: models[0].id for models in sources for by in models[0].group}
        by = section.by or next(iter(inherited), None)
        for other, source in inherited.items():
            if other != by:
                raise InputError(f"{source!r} is fitted by {other!r}, so this must be too.", "by")
        if by is None:
            return [{}]
        if by not in self._levels:
            rows = Rows(self.dataset, self.context, (by,), Selection((by,)))
            self._levels[by] = list(rows.levels(by))
            if lacking := rows.tallies[0].missing[by]:
                self.notes.append(f"{counted(lacking, 'row')} with no {by} belong to no group.")
        if len(self._levels[by]) > limits.BY_LEVELS:
            raise InputError(
                f"{by!r} has {len(self._levels[by]):,} levels, and the limit for `by` is "
                f"{limits.BY_LEVELS:,}. Group them with `derive`, or filter some out.",
                "by",
            )
        return [{by: level} for level in self._levels[by]]

    def _fit(self, section: Section, draft: Model[Any], used: dict[str, Model[Any]]) -> Model[Any]:
        draft = replace(draft, input=used.get(section.input or ""))
        for earlier in used.values():
            if earlier.skipped or (earlier is draft.input and not score_names(earlier)):
                reason = (
                    f"Skipped, because {earlier.title} gives no scores that an analysis can use."
                )
                counts = {"rows_used": 0, "rows_dropped": 0}
                result = Result(summary=counts, finding=reason, cautions=[reason])
                return replace(draft, result=result, skipped=reason)
        with section.place.blamed(draft.title):
            draft = replace(draft, options=self._resolve(draft, used))
            rows = rows_for(draft, self.dataset, self.context)
            result = section.declared.fit(rows, draft.options)
            if not rows.tallies:
                rows.count()
        tally = rows.tallies[0]
        used_rows = result.summary.get("rows_used", tally.used)
        summary = {"rows_used": used_rows, "rows_dropped": tally.seen - used_rows, **result.summary}
        return replace(draft, result=replace(result, summary=summary), missing=dict(tally.missing))

    def _resolve(self, draft: Model[Any], used: dict[str, Model[Any]]) -> Options:
        def kept_by(source: str) -> Sequence[str]:
            if source not in used:
                return self.kept[source]
            kept = used[source].result.kept
            return used[source].options.columns if kept is None else kept

        kinds, scores = self.dataset.kinds, None
        if draft.input:
            scores = score_names(draft.input)
            kinds = kinds | dict.fromkeys(scores, "number")
        reserved = {*self.spec.data.id, *self.dataset.keys, *draft.group}
        return Resolver(kinds, reserved, kept_by, scores).resolve(draft.options)


def _level(model: Model[Any]) -> str | None:
    return next(iter(model.group.values()), None)


def _by_level(models: list[Model[Any]]) -> dict[str | None, list[Model[Any]]]:
    fits: dict[str | None, list[Model[Any]]] = {}
    for model in models:
        fits.setdefault(_level(model), []).append(model)
    return fits


def _paired(
    draft: Model[Any], candidates: list[list[Model[Any]]], used: dict[str, Model[Any]]
) -> Iterator[tuple[Model[Any], dict[str, Model[Any]]]]:
    """Match earlier fits on shared `for_each` options and responses; fan out over the rest."""
    if not candidates:
        yield draft, used
        return
    options: Options = draft.options
    roles = roles_of(type(options))
    fixed = {key: value for key in roles if isinstance(value := getattr(draft.options, key), str)}
    fixed |= draft.variant
    matching = [
        model
        for model in candidates[0]
        if all(str(fixed.get(key, value)) == str(value) for key, value in model.variant.items())
    ]
    if not matching:
        wanted = {key: fixed[key] for key in candidates[0][0].variant if key in fixed}
        raise InputError(
            f"{candidates[0][0].id!r} has no fit for {wanted}. Add it to its `for_each`.", "input"
        )
    for model in matching:
        wider = replace(draft, variant={**model.variant, **draft.variant})
        yield from _paired(wider, candidates[1:], {**used, model.id: model})
