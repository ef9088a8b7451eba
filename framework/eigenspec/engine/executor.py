"""Runs work over a dataset's chunks on this machine's cores."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
lazy import polars as pl

from eigenspec.engine.chunk import Chunk, joined_frames
from eigenspec.engine.dataset import Dataset, InMemory, Ledger, Part, Piece, add_ledger
from eigenspec.engine.progress import progress
from eigenspec.engine.threads import in_threads
from eigenspec.limits import require_memory

TOO_MANY_ROWS = "Put a `filter` or `sample` step first."

# glibc returns each chunk's freed arrays to the system, and faults them in again for the next,
# until it has seen a larger block freed. See M_MMAP_THRESHOLD in mallopt(3).
np.empty(31 << 20, np.uint8)


class Partial[T](NamedTuple):
    """What some consecutive chunks gave."""

    value: T
    ledger: Ledger
    rows: int


def run_piece[T](work: Callable[[Chunk], T], piece: Piece) -> Partial[T]:
    ledger: Ledger = {}
    chunk = piece(ledger)
    return Partial(work(chunk), ledger, chunk.size)


class Executor:
    # Whether files are cut into parts for other machines, instead of being kept in memory.
    distributed = False

    def scan[T](
        self,
        dataset: Dataset,
        columns: Sequence[str],
        work: Callable[[Chunk], T],
        merge: Callable[[T, T], T],
        label: str = "Reading",
        grouped: bool = False,
    ) -> Iterator[T]:
        """One pass: `work` of each chunk, in order. Neighbours may come already merged."""
        parts = dataset.parts(columns, grouped)
        ledger: Ledger = {}
        with progress(label, dataset.size_hint, " rows") as advance:
            for result in self._partials(parts, work, merge, dataset.portable):
                add_ledger(ledger, result.ledger)
                advance(result.rows)
                yield result.value
        dataset.audit(ledger)

    def _partials[T](
        self,
        parts: list[Part],
        work: Callable[[Chunk], T],
        merge: Callable[[T, T], T],
        portable: bool,
    ) -> Iterator[Partial[T]]:
        return in_threads(partial(run_piece, work), (piece for part in parts for piece in part()))

    def collect(self, dataset: Dataset, columns: Sequence[str], purpose: str) -> pl.DataFrame:
        """All the rows in one frame, which shares the chunks' memory."""
        if isinstance(dataset, InMemory):
            require_memory(dataset.size_hint * len(columns), purpose, TOO_MANY_ROWS)
            return dataset.between(0, dataset.size_hint, columns).frame(columns)
        if dataset.kept:
            # Threads would only pass Python's lock back and forth.
            pieces = (piece for part in dataset.parts(columns) for piece in part())
            return joined_frames([piece({}).frame(columns) for piece in pieces])
        frames = self.gathered(dataset, columns, purpose, lambda chunk: chunk.frame(columns))
        return joined_frames(frames)

    def gathered[T](
        self, dataset: Dataset, columns: Sequence[str], purpose: str, form: Callable[[Chunk], T]
    ) -> list[T]:
        """`form` of each chunk, refused as soon as the rows outgrow memory."""
        held: list[tuple[int, T]] = []
        cells = 0
        for some in self.scan(dataset, columns, lambda c: [(c.size, form(c))], list.__add__):
            held += some
            cells += sum(rows for rows, _ in some) * len(columns)
            require_memory(cells, purpose, TOO_MANY_ROWS)
        return [value for _, value in held]

    def map[Item, T](
        self, function: Callable[[Item], T], items: Sequence[Item], label: str
    ) -> Iterator[T]:
        """Independent jobs, such as folds, resamples or batches of windows."""
        with progress(label, len(items), "") as advance:
            for result in self._mapped(function, items):
                advance(1)
                yield result

    def _mapped[Item, T](self, function: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
        return in_threads(function, items)
