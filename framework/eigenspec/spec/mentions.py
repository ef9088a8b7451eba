"""A guess at the columns that a spec reads, from its words alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from eigenspec.spec.sections import Top


def mentions(top: Top) -> tuple[set[str], set[str]]:
    """The words that may be columns or globs, and those among them that seem to be labels."""
    sections = [*top.prepare, *top.analyses]
    labels = {*top.data.id, *_texts([section.get("by") for section in sections])}
    # An expression names its columns in passing.
    words = {word for text in _texts(sections) for word in (text, *re.findall(r"\w+", text))}
    if any("columns" not in section and "input" not in section for section in top.analyses):
        words.add("*")
    return words | labels, labels


def _texts(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    # A mapping from Python may hold itself.
    elif isinstance(value, dict | list | tuple) and depth < 4:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, depth + 1)
