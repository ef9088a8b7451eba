"""Turns the names, globs and selectors in options into the data's own columns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from eigenspec.contract.options import Options, Role, Selector, roles_of
from eigenspec.engine.chunk import Kind
from eigenspec.errors import InputError
from eigenspec.wording import choices


@dataclass
class Resolver:
    kinds: Mapping[str, Kind]
    # Columns with a role outside the options: ids, keys and `by`.
    reserved: Collection[str] = ()
    kept_by: Callable[[str], Sequence[str]] = lambda source: ()
    # What `columns` means when left out, if the analysis has an `input`.
    scores: Sequence[str] | None = None
    # Before `input` is fitted, a name that is not in the data may yet be one of its scores.
    lenient: bool = False
    # Columns passed over, or used, while they seemed to be empty.
    empty: set[str] = field(default_factory=set)

    def resolve[OptionsT: Options](self, options: OptionsT) -> OptionsT:
        roles = roles_of(type(options))
        values = {name: getattr(options, name) for name in roles}
        # What one option names outright, no glob or default of another takes.
        taken = {*self.reserved}
        for value in values.values():
            if not isinstance(value, Selector):
                taken.update([value] if isinstance(value, str) else value or ())
        resolved: dict[str, Any] = {}
        for option in sorted(roles, key=lambda name: _breadth(name, values[name])):
            value = values[option]
            if isinstance(value, str):
                self.check(value, roles[option], option)
            elif value is not None and (
                value or option == "columns" or isinstance(value, Selector)
            ):
                resolved[option] = self._expand(value, roles[option], option, taken)
                taken.update(resolved[option])
        return options.model_copy(update=resolved)

    def check(self, name: str, role: Role, option: str) -> None:
        kind = self.kinds.get(name)
        if kind is None and not self.lenient:
            if "," in name and all(part.strip() in self.kinds for part in name.split(",")):
                raise InputError(f"write a list of columns in brackets: [{name}].", option)
            if name[:1] in "-!" and name[1:] in self.kinds:
                raise InputError(
                    f"to leave columns out, write {{all_except: [{name[1:]}]}}.", option
                )
            raise InputError(f"no column {name!r}. {choices(name, self.kinds)}", option)
        if role.kind == "number" and kind in ("text", "time"):
            raise InputError(
                f"column {name!r} holds {'text' if kind == 'text' else 'times'}, but `{option}` "
                f"needs numbers. Leave it out, or add `numbers: [{name!r}]` under `data` to see "
                "which value is in the way.",
                option,
            )
        if kind == "empty" and role.kind != "number":
            self.empty.add(name)

    def _expand(
        self, value: Sequence[str], role: Role, option: str, taken: set[str]
    ) -> tuple[str, ...]:
        if isinstance(value, Selector) and value.source:
            value = self.kept_by(value.source)
            if not value and not self.lenient:
                raise InputError("the step that `from` names has no columns to give.", option)
            if not value:
                return ()
        elif isinstance(value, Selector) or not value:
            if not value and self.scores is not None:
                return tuple(self.scores)
            skipped = taken | {name for item in value for name in self._matches(item, option)}
            names = self._fitting([n for n in self.kinds if n not in skipped], role)
            if not names and not self.lenient:
                raise InputError(
                    f"no {'numeric ' * (role.kind == 'number')}column is left for `{option}`.",
                    option,
                )
            return tuple(names)
        names = []
        for item in value:
            if item in self.kinds or not _is_glob(item):
                self.check(item, role, option)
                names.append(item)
                continue
            matches = [n for n in self._matches(item, option) if n not in taken or n in value]
            if not (fitting := self._fitting(matches, role)) and not self.lenient:
                problem = (
                    f"{item!r} matches only columns that are text, empty or have another role."
                )
                raise InputError(problem, option)
            names += fitting
        return tuple(dict.fromkeys(names))

    def _matches(self, item: str, option: str) -> list[str]:
        names = [item] if item in self.kinds else [n for n in self.kinds if fnmatchcase(n, item)]
        if not names and not self.lenient:
            raise InputError(f"no column matches {item!r}. {choices(item, self.kinds)}", option)
        return names

    def _fitting(self, names: list[str], role: Role) -> list[str]:
        self.empty.update(name for name in names if self.kinds[name] == "empty")
        return [name for name in names if role.kind != "number" or self.kinds[name] == "number"]


def _is_glob(name: str) -> bool:
    return any(mark in name for mark in "*?[")


def _breadth(option: str, value: Any) -> tuple[bool, bool]:
    """Options that mean `all the rest` go last; otherwise `columns` has first pick."""
    rest = (isinstance(value, Selector) and not value.source) or value == ()
    return rest and not getattr(value, "source", None), option != "columns"
