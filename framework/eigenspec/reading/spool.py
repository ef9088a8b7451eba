"""Parsed chunks kept on disk, so that a large text file is parsed once for all its passes."""

from __future__ import annotations

import pickle
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from functools import partial

from eigenspec.engine.chunk import Chunk
from eigenspec.engine.dataset import Ledger, Part, Piece, numbered_from
from eigenspec.reading.narrowing import Narrowed

# The spool may take at most this share of the free space for temporary files.
SHARE_OF_FREE_SPACE = 0.25


def has_room(cells: int) -> bool:
    return cells * 8 < SHARE_OF_FREE_SPACE * shutil.disk_usage(tempfile.gettempdir()).free


class Spool:
    """The file has no name, so no one else can read it, and not even a kill leaves it behind."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = frozenset(names)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the spool)
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        # Each chunk's offset in the file, and its rows.
        self._stored: dict[tuple[int, int], tuple[int, int]] = {}
        self._failed = False

    def holds(self, names: Sequence[str], rows: int | None) -> bool:
        """Whether a whole pass over these columns is here."""
        stored = sum(size for _, size in self._stored.values())
        return not self._failed and self.names.issuperset(names) and stored == rows

    def recording(self, parts: Sequence[Part]) -> list[Part]:
        def pieces(number: int) -> Iterator[Piece]:
            return (partial(self._record, (number, at), p) for at, p in enumerate(parts[number]()))

        return [partial(pieces, number) for number in range(len(parts))]

    def _record(self, position: tuple[int, int], piece: Piece, ledger: Ledger) -> Chunk:
        chunk = piece(ledger)
        if self._failed:
            return chunk
        block, *labels = chunk.contents
        stored = Narrowed.of(block), *labels
        with self._lock:
            try:
                self._stored[position] = (self._file.seek(0, 2), chunk.size)
                pickle.dump(stored, self._file, protocol=5)
                self._file.flush()
            except OSError:
                # Without room after all, later passes parse the text again.
                self._failed = True
        return chunk

    def replayed(self, numbered: bool) -> list[Part]:
        def pieces() -> Iterator[Piece]:
            rows_before = 0
            for _, (offset, size) in sorted(self._stored.items()):
                yield partial(self._read, offset, rows_before if numbered else None)
                rows_before += size

        return [pieces]

    def _read(self, offset: int, rows_before: int | None, ledger: Ledger) -> Chunk:
        with self._lock:
            self._file.seek(offset)
            narrowed, *labels = pickle.load(self._file)
        chunk = Chunk(narrowed.block(), *labels)
        return chunk if rows_before is None else numbered_from(chunk, rows_before)
