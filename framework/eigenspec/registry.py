"""Finds plugins, and imports a method, step or reader when it is first used."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
lazy from importlib.resources import files

import pluggy

from eigenspec import hooks
from eigenspec.errors import InputError
from eigenspec.hooks import API_VERSION, Entry
from eigenspec.wording import choices, listed
lazy from eigenspec.contract import method as contract
lazy from eigenspec.rbridge.methods import r_method

KINDS = ("method", "step", "reader")
BUILTIN = "builtin"
# A name is also the default id, which names a folder.
NAME = re.compile(r"\w[\w-]{0,63}")
# The suffixes that the framework reads without a plugin.
OWN_SUFFIXES = ("csv", "tsv", "txt", "gz", "parquet", "pq", "tif", "tiff")


@dataclass
class Registry:
    entries: dict[str, dict[str, Entry]] = field(default_factory=lambda: {k: {} for k in KINDS})
    # Which plugins claim each (kind, name).
    owners: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    _loaded: dict[tuple[str, str], Any] = field(default_factory=dict)

    def add(self, name: str, plugin: object) -> None:
        """Register a module or object that implements the hooks: all its entries, or none."""
        manager = pluggy.PluginManager("eigenspec")
        manager.add_hookspecs(hooks)
        manager.register(plugin, name)
        manager.check_pending()
        claims = [
            (kind, entry)
            for kind in KINDS
            for entries in getattr(manager.hook, f"eigenspec_{kind}s")()
            for entry in entries
        ]
        if not claims or not all(isinstance(entry, Entry) for _, entry in claims):
            raise TypeError("it needs a function marked @hookimpl that returns a list of Entry")
        for kind, entry in claims:
            self.claim(name, kind, entry)

    def claim(self, plugin: str, kind: str, entry: Entry) -> None:
        skipped = f"its {kind} {entry.name!r} is skipped"
        # A spec, and `eigenspec methods NAME`, know steps and methods by their name alone.
        rival = self.owners.get(({"method": "step", "step": "method"}.get(kind, ""), entry.name))
        own_suffix = kind == "reader" and entry.name in OWN_SUFFIXES and plugin != BUILTIN
        owners = rival or ([BUILTIN] if own_suffix else self.owners.get((kind, entry.name), []))
        if entry.api != API_VERSION:
            self.problems.append(
                f"Plugin {plugin!r} was written for plugin API {entry.api}, but this eigenspec has "
                f"API {API_VERSION}, so {skipped}. Upgrade the older one."
            )
            return
        if not NAME.fullmatch(entry.name):
            self.problems.append(
                f"Plugin {plugin!r} must use only letters, digits, _ and - in names, so {skipped}."
            )
            return
        if owners:
            self.problems.append(
                f"Plugin {plugin!r} claims the {kind} name {entry.name!r}, which "
                f"{'eigenspec' if owners[0] == BUILTIN else repr(owners[0])} already has. "
                "Rename it or uninstall the plugin."
            )
        if not (rival or own_suffix):
            self.owners.setdefault((kind, entry.name), []).append(plugin)
            self.entries[kind].setdefault(entry.name, entry)

    def load(self, kind: str, name: str) -> Any:
        if (kind, name) not in self._loaded:
            self._loaded[kind, name] = self._import(kind, name)
        return self._loaded[kind, name]

    @property
    def loaded_outside(self) -> bool:
        return any(self.owners[key][0] != BUILTIN for key in self._loaded)

    def usable(self, kind: str) -> list[str]:
        """Import every entry, and give the names of those that work. The rest join `problems`."""
        names = []
        for name in self.entries[kind]:
            try:
                self.load(kind, name)
            except InputError as error:
                self.problems += {str(error)} - {*self.problems}
            else:
                names.append(name)
        return names

    def _import(self, kind: str, name: str) -> Any:
        if name not in self.entries[kind]:
            other, section = ("step", "prepare") if kind == "method" else ("method", "analyses")
            if name in self.entries[other]:
                raise InputError(f"{name!r} belongs under `{section}`.", "method")
            words = [f"unknown {kind} {name!r}.", choices(name, self.entries[kind]), *self.problems]
            raise InputError(" ".join(words), "method")
        owners = self.owners[kind, name]
        # A built-in name always means the built-in method, so no plugin can break a working spec.
        if len(owners) > 1 and owners[0] != BUILTIN:
            raise InputError(
                f"plugins {listed(map(repr, owners))} each claim the {kind} name {name!r}. "
                "Uninstall all but one.",
                "method",
            )
        try:
            return _resolve(kind, self.entries[kind][name].target)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the {kind} {name!r} of plugin {owners[0]!r} failed to import: "
                f"{type(error).__name__}: {error}. Mend or reinstall that plugin.",
                "method",
            ) from error


def r_script(target: str) -> Path | None:
    """The file behind the target of a method that is written in R alone."""
    package, _, script = target.partition(":")
    if not script.endswith(".R"):
        return None
    return Path(str(files(package) / script))


def _resolve(kind: str, target: str) -> Any:
    if script := r_script(target):
        found: Any = r_method(script)
    else:
        found = resolve_name(target)
    if not isinstance(found, getattr(contract, kind.title())):
        raise TypeError(f"{target} is not an eigenspec.plugin.{kind.title()}")
    return found


def _plugin_name(point: EntryPoint) -> str:
    """What to call it in messages. No other distribution can pass for the built-in one."""
    impostor = point.name == BUILTIN and point.dist and point.dist.name != "eigenspec"
    return point.module if impostor else point.name


def ran_outside_plugin() -> bool:
    """Such code may count on Python's teardown, to flush a file that it left open."""
    return bool(registry.cache_info().currsize) and registry().loaded_outside


@cache
def registry() -> Registry:
    found = Registry()
    points = [(_plugin_name(point), point) for point in entry_points(group="eigenspec")]
    for name, point in sorted(points, key=lambda pair: (pair[0] != BUILTIN, pair[0])):
        try:
            # A method in R alone has no module to import: its entry point names the script.
            if point.value.endswith(".R"):
                summary = str(point.dist.metadata.json.get("summary", "")) if point.dist else ""
                found.claim(name, "method", Entry(point.name, summary, point.value))
            else:
                found.add(name, point.load())
        except (Exception, SystemExit) as error:
            found.problems.append(
                f"Plugin {name!r} failed to load and is skipped: {type(error).__name__}: {error}"
            )
    return found
