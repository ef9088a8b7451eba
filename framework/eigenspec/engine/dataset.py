"""A dataset is a recipe for chunks. Nothing is read until a pass runs it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from eigenspec.engine.chunk import ROW, Chunk, Kind

# What readers and steps count on the way. Entries from different chunks are joined with `+`.
Ledger = dict[Hashable, Any]

# A piece is one chunk's worth of work for a thread. A part is a run of pieces for one machine.
Piece = Callable[[Ledger], Chunk]
Part = Callable[[], Iterator[Piece]]

# A chunk of this many numbers stays in the cache while a statistic works on it.
CHUNK_CELLS = 1 << 19
FEWEST_CHUNK_ROWS = 1024
FEWEST_UNCUT_ROWS = 1 << 13
# Every group costs some time in every chunk, so a grouped pass takes this many at once.
GROUPED_CHUNKS = 32


def add_ledger(total: Ledger, entries: Ledger) -> Ledger:
    for key, entry in entries.items():
        total[key] = total[key] + entry if key in total else entry
    return total


class Dataset(ABC):
    kinds: dict[str, Kind]
    # What identifies a row in per-row tables.
    keys: tuple[str, ...] = (ROW,)
    # An estimate of the rows before any filter, for progress and for choosing an algorithm.
    size_hint: int
    # Whether another machine can read the parts for itself.
    portable = False
    # Whether asking for the parts reads the rows into memory, so that no piece has work to do.
    kept = False
    # The dataset that a preparation step made this one from.
    upstream: Dataset | None = None

    @abstractmethod
    def parts(self, columns: Sequence[str], grouped: bool = False) -> list[Part]:
        """The rows in order, with at least `columns`. A grouped pass prefers long chunks."""

    @property
    def origin(self) -> Dataset:
        """The source that the rows first came from."""
        return self.upstream.origin if self.upstream else self

    def audit(self, ledger: Ledger) -> None:  # noqa: B027 (most datasets count nothing)
        """Take in what a complete pass counted. May raise InputError."""


class InMemory(Dataset):
    """Its chunks are not joined beforehand, since that would hold the table twice."""

    def __init__(
        self, chunks: Sequence[Chunk], kinds: Mapping[str, Kind], keys: tuple[str, ...] = (ROW,)
    ) -> None:
        self.chunks, self.kinds, self.keys = chunks, dict(kinds), keys
        self._starts = [0, *accumulate(chunk.size for chunk in chunks)]
        self.size_hint = self._starts.pop()

    def parts(self, columns: Sequence[str], grouped: bool = False) -> list[Part]:
        def piece(start: int, stop: int, ledger: Ledger) -> Chunk:
            return self.between(start, stop, columns)

        edges = [*self._cuts(len(columns), grouped), self.size_hint]
        return [lambda: (partial(piece, start, stop) for start, stop in pairwise(edges))]

    def _cuts(self, width: int, grouped: bool) -> Sequence[int]:
        cells, rows = CHUNK_CELLS * (GROUPED_CHUNKS if grouped else 1), max(1, self.size_hint)
        longest = max(FEWEST_CHUNK_ROWS, cells // max(1, width))
        # Cutting across chunks copies them, so those of a fair length stay as they are.
        fair = len(self.chunks) > 1 and rows >= len(self.chunks) * FEWEST_UNCUT_ROWS
        if fair and not grouped and max(chunk.size for chunk in self.chunks) <= 2 * longest:
            return sorted({*self._starts} - {rows})
        # An even number of equal chunks keeps threads equally busy.
        length = rows if rows <= longest else math.ceil(rows / (2 * math.ceil(rows / longest / 2)))
        return range(0, rows, length)

    def between(self, start: int, stop: int, columns: Sequence[str]) -> Chunk:
        first = bisect_right(self._starts, start) - 1
        held = slice(first, max(first + 1, bisect_left(self._starts, stop)))
        pairs = zip(self.chunks[held], self._starts[held], strict=True)
        chunk = Chunk.concat([one.take(slice(max(0, start - at), stop - at)) for one, at in pairs])
        return numbered_from(chunk, start) if ROW in columns and ROW not in chunk.names else chunk


def numbered_from(chunk: Chunk, rows_before: int) -> Chunk:
    return chunk.with_columns({ROW: np.arange(rows_before + 1, rows_before + chunk.size + 1)})


class Mapped(Dataset):
    """Another dataset with a row-wise function applied to each chunk."""

    upstream: Dataset

    def __init__(
        self,
        upstream: Dataset,
        function: Callable[[Chunk, Ledger], Chunk],
        reads: Sequence[str],
        kinds: Mapping[str, Kind],
        on_audit: Callable[[Ledger], None],
    ) -> None:
        self.upstream, self.function, self.reads = upstream, function, reads
        self.kinds, self.keys, self.on_audit = dict(kinds), upstream.keys, on_audit
        self.size_hint, self.portable = upstream.size_hint, upstream.portable

    def parts(self, columns: Sequence[str], grouped: bool = False) -> list[Part]:
        asked = dict.fromkeys([*columns, *self.reads])
        needed = [name for name in asked if name in self.upstream.kinds or name == ROW]
        parts = self.upstream.parts(needed, grouped)
        return [partial(_mapped_part, part, self.function) for part in parts]

    def audit(self, ledger: Ledger) -> None:
        self.upstream.audit(ledger)
        self.on_audit(ledger)


def _mapped_part(part: Part, function: Callable[[Chunk, Ledger], Chunk]) -> Iterator[Piece]:
    def mapped(piece: Piece, ledger: Ledger) -> Chunk:
        return function(piece(ledger), ledger)

    return (partial(mapped, piece) for piece in part())
