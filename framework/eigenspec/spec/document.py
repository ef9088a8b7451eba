"""YAML 1.2 on PyYAML's safe parser, remembering the line of every key."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from eigenspec import limits
from eigenspec.errors import InputError

KeyPath = tuple[str | int, ...]

# How many times the largest spec its aliases may make it.
EXPANSION = 10

_TAG = "tag:yaml.org,2002:"
# Digits with a leading zero stay text, since they are more often a code than a number.
_SCALARS: dict[str, tuple[str, Any]] = {
    "null": ("~|null|Null|NULL|", lambda text: None),
    "bool": ("true|True|TRUE|false|False|FALSE", lambda text: text.lower() == "true"),
    "int": ("[-+]?(?:0|[1-9][0-9]{0,30})", int),
    "float": (
        r"[-+]?(?:(?:\.[0-9]+|[0-9]+\.[0-9]*)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
        float,
    ),
    "merge": ("<<", str),
    "str": ("(?s:.*)", str),
}


class _Composer(yaml.CSafeLoader):
    yaml_implicit_resolvers: Any = {  # noqa: RUF012 (PyYAML's own class attribute)
        None: [(_TAG + name, re.compile(rf"(?:{form})\Z")) for name, (form, _) in _SCALARS.items()]
    }


DATA_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".sav", ".dta", ".rds", ".tif")


@dataclass
class Document:
    """A spec's content, and where each piece of it stands."""

    content: Any
    name: str = ""
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def place(self, path: KeyPath) -> str:
        """File and line of the deepest part of `path` that was written."""
        written = (path[:end] for end in range(len(path), -1, -1) if path[:end] in self.lines)
        known = next(written, None)
        return self.name if known is None else f"{self.name}:{self.lines[known]}"


def read_document(path: Path) -> Document:
    if path.suffix.lower() in DATA_SUFFIXES:
        problem = f"this is data, not a spec. `eigenspec init {path}` writes a spec for it."
        raise InputError(problem).at(str(path))
    try:
        with path.open("rb") as file:
            text = file.read(limits.SPEC_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the spec: {error.strerror}.").at(str(path)) from None
    if len(text) > limits.SPEC_BYTES:
        problem = f"a spec may be at most {limits.SPEC_BYTES:,} bytes. Is this the data file?"
        raise InputError(problem).at(str(path))
    document = Document(None, str(path))
    try:
        _check_size(text, path)
        root = yaml.compose(text, _Composer)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise InputError(_explained(error, text)).at(f"{path}:{line + 1}") from None
    except yaml.YAMLError as error:
        problem = f"not readable as text ({str(error).splitlines()[0]}). Save it as UTF-8."
        raise InputError(problem).at(str(path)) from None
    document.content = None if root is None else _Builder(document).build(root, ())
    return document


@dataclass
class _Extent:
    """Of a value with its aliases written out."""

    values: int = 1
    characters: int = 0
    depth: int = 0
    anchor: str | None = None


def _check_size(text: bytes, path: Path) -> None:
    """Measure the spec from the parser's events, before anything is built or expanded."""
    total, anchored = _Extent(0), dict[str, _Extent]()
    # The lists and mappings that have begun and not ended.
    unfinished = [_Extent()]
    for event in yaml.parse(text, _Composer):
        if isinstance(event, yaml.CollectionEndEvent):
            done = unfinished.pop()
            done.depth += 1
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.AliasEvent):
                endless = any(extent.anchor == event.anchor for extent in unfinished)
                known = anchored.get(event.anchor or "", _Extent(depth=endless * limits.SPEC_DEPTH))
                done = replace(known, anchor=None)
            else:
                done = _Extent(1, len(getattr(event, "value", "")), 0, event.anchor)
            total.values += done.values
            total.characters += done.characters
            opens = isinstance(event, yaml.CollectionStartEvent)
            total.depth = len(unfinished) - 1 + done.depth + opens
            if problem := _excess(total):
                raise InputError(problem).at(f"{path}:{getattr(event.start_mark, 'line', 0) + 1}")
            if opens:
                unfinished.append(done)
                continue
        else:
            continue
        if done.anchor:
            anchored[done.anchor] = done
        outer = unfinished[-1]
        outer.values += done.values
        outer.characters += done.characters
        outer.depth = max(outer.depth, done.depth)


def _excess(total: _Extent) -> str:
    if total.depth > limits.SPEC_DEPTH:
        return f"nested more than {limits.SPEC_DEPTH} levels deep, or an alias refers to itself."
    if total.values > limits.SPEC_NODES:
        size = f"{limits.SPEC_NODES:,} values"
    elif total.characters > EXPANSION * limits.SPEC_BYTES:
        size = f"{EXPANSION * limits.SPEC_BYTES:,} characters"
    else:
        return ""
    return f"with its aliases written out, the spec has more than {size}. Use globs, or split it."


def _explained(error: yaml.MarkedYAMLError, text: bytes) -> str:
    problem = ", ".join(filter(None, [error.context, error.problem]))
    # The scanner reads ahead, so it may meet its own limit on depth first.
    if "nesting depth" in problem:
        return _excess(_Extent(depth=limits.SPEC_DEPTH + 1))
    lines, at = text.splitlines(), error.problem_mark.line if error.problem_mark else 0
    if at < len(lines) and re.match(rb" *\t", lines[at]):
        mend = "Indent with spaces, not tabs."
    elif "\u00a0".encode() in b"".join(lines[max(0, at - 1) : at + 1]):
        mend = "There is a no-break space here, as in text from a web page. Retype the spaces."
    elif text.lstrip().startswith(b"```"):
        mend = "Remove the lines of ``` around the spec."
    elif "alias" in problem:
        mend = (
            "An alias needs its &anchor above it. If this is a glob that starts with *, put it "
            'in quotes: "*_avg".'
        )
    elif "escape" in problem or "hexdecimal" in problem:
        mend = "Write a Windows path in single quotes, or with forward slashes."
    elif "single document" in problem:
        mend = "Remove the `---` between them."
    else:
        mend = "Check the indentation and brackets, and quote text that holds : # [ { or %."
        if error.context_mark and error.context_mark.line < at:
            mend = f"That began on line {error.context_mark.line + 1}. {mend}"
    return f"not valid YAML: {problem}. {mend}"


class _Builder:
    def __init__(self, document: Document) -> None:
        self.document = document

    def build(self, node: yaml.Node, path: KeyPath) -> Any:
        self.document.lines[path] = node.start_mark.line + 1
        tag = node.tag.removeprefix(_TAG)
        if isinstance(node, yaml.SequenceNode) and tag == "seq":
            return [self.build(item, (*path, at)) for at, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode) and tag == "map":
            return self._mapping(node, path)
        form, convert = _SCALARS.get(tag, ("", str))
        if not (form and isinstance(node.value, str) and re.fullmatch(form, node.value)):
            raise self._error(node, f"the tag {node.tag!r} is not allowed here. Remove it.")
        return convert(node.value)

    def _mapping(self, node: yaml.MappingNode, path: KeyPath) -> dict[str, Any]:
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(
                    key, "a key must be plain text. Check for a stray bracket or brace."
                )
            if key.value in own:
                first = own[key.value][0].start_mark.line + 1
                raise self._error(
                    key, f"{key.value!r} is given twice (first on line {first}). Keep one."
                )
            own[key.value] = (key, value)
        content: dict[str, Any] = {}
        if "<<" in own:
            key, merged = own.pop("<<")
            for base in (
                reversed(merged.value) if isinstance(merged, yaml.SequenceNode) else [merged]
            ):
                if not isinstance(base, yaml.MappingNode):
                    raise self._error(key, "`<<` merges mappings only, as in `<<: *shared`.")
                content |= self.build(base, path)
            self.document.lines[path] = node.start_mark.line + 1
        for name, (key, value) in own.items():
            content[name] = self.build(value, (*path, name))
            self.document.lines[*path, name] = key.start_mark.line + 1
        return content

    def _error(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(problem).at(f"{self.document.name}:{node.start_mark.line + 1}")
