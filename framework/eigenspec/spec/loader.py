"""Checks everything about a spec that does not depend on the data."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from eigenspec import limits
from eigenspec.contract.options import Options, Selector
from eigenspec.errors import InputError
from eigenspec.registry import registry
from eigenspec.spec.document import Document, KeyPath, read_document
from eigenspec.spec.messages import keys_of, validated
from eigenspec.spec.sections import AnalysisKeys, Data, Output, StepKeys, Top
from eigenspec.wording import choices


@dataclass(frozen=True)
class Place:
    """Where a section stands in the spec, so that an error can point at its line."""

    document: Document = field(default_factory=lambda: Document(None))
    path: KeyPath = ()

    @contextmanager
    def blamed(self, title: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            line = self.document.place((*self.path, error.option or ""))
            error.at(": ".join(filter(None, [line, title])))
            raise


@dataclass(frozen=True)
class Section:
    """One preparation step or analysis."""

    id: str
    method: str
    # The `Step` or `Method`.
    declared: Any
    # Each combination of `for_each` values with its options; just one without `for_each`.
    variants: Sequence[tuple[Mapping[str, Any], Options]]
    figures: Sequence[str] | None = None
    input: str | None = None
    by: str | None = None
    place: Place = field(default_factory=Place)

    @property
    def sources(self) -> list[str]:
        """The earlier steps that it refers to."""
        values = (value for _, options in self.variants for value in vars(options).values())
        named = [value.source for value in values if isinstance(value, Selector)]
        return list(dict.fromkeys(filter(None, [self.input, *named])))


@dataclass(frozen=True)
class Spec:
    title: str
    seed: int
    data: Data
    prepare: Sequence[Section]
    analyses: Sequence[Section]
    output: Output
    document: Document


class Outline(NamedTuple):
    """A spec whose steps and analyses are not yet checked, nor their methods imported."""

    top: Top
    title: str
    document: Document
    folder: Path

    def checked(self) -> Spec:
        top, sections = self.top, list[Section]()
        for key, kind in (("prepare", "step"), ("analyses", "method")):
            for at, item in enumerate(getattr(top, key)):
                place = Place(self.document, (key, at))
                sections.append(_section(item, kind, place, self.folder, sections))
        steps, analyses = sections[: len(top.prepare)], sections[len(top.prepare) :]
        return Spec(self.title, top.seed, top.data, steps, analyses, top.output, self.document)


def load_spec(spec: str | Path | Mapping[str, Any]) -> Spec:
    return read_outline(spec).checked()


def read_outline(spec: str | Path | Mapping[str, Any]) -> Outline:
    """Paths in a file are relative to it; in a mapping, to the working folder."""
    if isinstance(spec, Mapping):
        document, folder, title = Document(dict(spec)), Path(), "Analysis"
    else:
        path = Path(spec)
        document, folder, title = read_document(path), path.parent, path.stem
    if not isinstance(document.content, dict):
        problem = (
            "a spec is a mapping with `data` and `analyses`. `eigenspec init DATA` writes one."
        )
        raise InputError(problem).at(document.name)
    # A key left blank, as when all its steps are commented out, is as good as absent.
    content = {key: value for key, value in document.content.items() if value is not None}
    top = validated(Top, content, document, (), folder)
    return Outline(top, top.title or title, document, folder)


def _section(
    item: dict[str, Any], kind: str, place: Place, folder: Path, earlier: list[Section]
) -> Section:
    document, path = place.document, place.path
    shape = StepKeys if kind == "step" else AnalysisKeys
    common = shape.model_fields
    keys: Any = validated(
        shape, {k: v for k, v in item.items() if k in common}, document, path, folder
    )
    given = {key: value for key, value in item.items() if key not in common}
    with place.blamed():
        declared = registry().load(kind, keys.method)
        variants = [
            (variant, validated(declared.options, given | variant, document, path, folder, common))
            for variant in _variants(getattr(keys, "for_each", {}), given, declared.options)
        ]
        section = Section(
            keys.id or _free_id(keys.method, kind, earlier),
            keys.method,
            declared,
            variants,
            keys.figures,
            getattr(keys, "input", None),
            getattr(keys, "by", None),
            place,
        )
        _check_references(section, earlier)
    return section


def _free_id(method: str, kind: str, earlier: list[Section]) -> str:
    """Repeated steps number themselves. Analyses are referred to, so they need an `id`."""
    repeats = sum(section.method == method for section in earlier) if kind == "step" else 0
    taken = any(section.id == method for section in earlier)
    return f"{method}-{repeats + 1}" if repeats and taken else method


def _variants(
    for_each: Mapping[str, list[Any]], given: Mapping[str, Any], options: type[Options]
) -> list[dict[str, Any]]:
    for key, values in for_each.items():
        if key not in keys_of(options):
            raise InputError(
                f"unknown option {key!r}. {choices(key, keys_of(options))}", "for_each"
            )
        if key in given:
            raise InputError(f"`{key}` is set both alone and under `for_each`. Keep one.", key)
        if len({repr(value) for value in values}) < len(values):
            raise InputError(f"a value of `{key}` is listed twice. Keep one.", "for_each")
    if (fits := math.prod(map(len, for_each.values()))) > limits.FOR_EACH_FITS:
        problem = f"`for_each` asks for {fits:,} fits, and the limit is {limits.FOR_EACH_FITS}."
        raise InputError(f"{problem} Split it over several analyses.", "for_each")
    return [dict(zip(for_each, values, strict=True)) for values in product(*for_each.values())]


def _check_references(section: Section, earlier: list[Section]) -> None:
    ids = [other.id for other in earlier]
    if section.id.casefold() == "comparisons":
        raise InputError(
            "the results folder uses the name `comparisons`. Choose another `id`.", "id"
        )
    # Folder names ignore case on some systems.
    if section.id.casefold() in map(str.casefold, ids):
        raise InputError(f"two steps are called {section.id!r}. Give this one its own `id`.", "id")
    analyses = [other.id for other in earlier if other.place.path[0] == "analyses"]
    for source in section.sources:
        allowed, option = (analyses, "input") if source == section.input else (ids, "columns")
        if source not in allowed:
            raise InputError(
                f"no earlier step is called {source!r}. {choices(source, allowed)}", option
            )
    figures = [
        "default",
        "all",
        "none",
        "maps",
        *(figure.name for figure in section.declared.figures),
    ]
    for name in section.figures or ():
        if name not in figures:
            raise InputError(f"unknown figure {name!r}. {choices(name, figures)}", "figures")
