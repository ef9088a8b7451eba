"""Finds labels, such as the sections 1.1 and 1.10, that would merge if read as numbers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from eigenspec.limits import BY_LEVELS

if TYPE_CHECKING:
    import polars as pl

_PADDED = re.compile(r"(.*[.,][0-9]*[1-9])0*")


@dataclass(frozen=True)
class Spellings:
    """A column's distinct cells, while they are few enough to be groups."""

    cells: frozenset[str]

    @classmethod
    def of(cls, column: pl.Series) -> Spellings:
        return cls(frozenset(column.unique().drop_nulls().head(BY_LEVELS).str.strip_chars()))

    def __add__(self, other: Spellings) -> Spellings:
        return self if len(self.cells) >= BY_LEVELS else Spellings(self.cells | other.cells)

    def rivals(self) -> tuple[str, str] | None:
        """Two that differ only in zeros at the end. 2 and 2.0 are not taken for such a pair."""
        shortest: dict[str, str] = {}
        for cell in sorted(self.cells):
            if (match := _PADDED.fullmatch(cell)) and shortest.setdefault(match[1], cell) != cell:
                return shortest[match[1]], cell
        return None
