"""Finds labels, such as the sections 1.1 and 1.10, that would merge if read as numbers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

lazy import polars as pl

from eigenspec.errors import InputError
from eigenspec.limits import BY_LEVELS

_PADDED = re.compile(r"(.*[.,][0-9]*[1-9])0*")


@dataclass(frozen=True)
class Spellings:
    """A column's distinct cells, each with a file that has it, while they could be groups."""

    cells: Mapping[str, Path]

    @classmethod
    def of(cls, column: pl.Series, path: Path) -> Spellings:
        distinct = column.unique().drop_nulls().head(BY_LEVELS).str.strip_chars()
        return cls(dict.fromkeys(distinct, path))

    def __add__(self, other: Spellings) -> Spellings:
        return self if len(self.cells) >= BY_LEVELS else Spellings({**other.cells, **self.cells})

    def refuse_rivals(self, name: str) -> None:
        """Two that differ only in zeros at the end. 2 and 2.0 are not taken for such a pair."""
        shortest: dict[str, str] = {}
        for cell, path in sorted(self.cells.items()):
            match = _PADDED.fullmatch(cell)
            if match and (rival := shortest.setdefault(match[1], cell)) != cell:
                elsewhere = f" (in {self.cells[rival].name})" * (self.cells[rival] != path)
                raise InputError(
                    f"column {name!r} holds both {rival}{elsewhere} and {cell}. Under `data`, add "
                    f"`text: {[name]}` if they are different labels, or `numbers: {[name]}` if "
                    "they are the same."
                ).at(str(path))
