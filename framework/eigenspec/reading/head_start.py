"""Parses text files on idle cores, while the next are inspected and the methods are imported.

Which columns a run reads is not known by then, so it parses those that the spec seems to name.
The first pass takes a file's columns only if they are what it needs: a wrong guess costs only time.
"""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from fnmatch import fnmatchcase
from functools import partial

from eigenspec.engine.chunk import Chunk, Kind
from eigenspec.engine.dataset import Ledger, Part, add_ledger
from eigenspec.engine.threads import own_pool, thread_count
from eigenspec.reading.files import TableFile
from eigenspec.reading.typed import NUMERIC
lazy from eigenspec.reading.arrow import Parsed
lazy from eigenspec.reading.delimited import Delimited

SUFFIXES = (".csv", ".tsv", ".txt")
# A smaller file is parsed sooner than it is handed over.
SMALLEST_FILE = 1 << 18


class HeadStart:
    def __init__(self, words: Collection[str], labels: Collection[str]) -> None:
        """`words` may be columns or globs. `labels` are those that would be read as typed."""
        self._words, self._labels = words, labels
        self._globs = [word for word in words if "*" in word]
        # Until Polars is imported, the main thread has the longer job and needs a core of its own.
        self._pool = own_pool(max(1, thread_count() - ("polars" not in sys.modules)))
        self._jobs: dict[TableFile, tuple[Delimited, Future[Parsed], Ledger]] = {}

    def add(self, file: TableFile) -> None:
        if not (isinstance(file, Delimited) and file.is_one_block):
            return
        if file.size >= SMALLEST_FILE and (kinds := self._guess(file)):
            ledger: Ledger = {}
            self._jobs[file] = file, self._pool.submit(file.parse_whole, kinds, ledger), ledger

    def _guess(self, file: TableFile) -> dict[str, Kind]:
        return {
            name: "text" if name in self._labels else profile.kind
            for name, profile in file.profiles.items()
            if name in self._words
            or (profile.kind in NUMERIC and any(fnmatchcase(name, glob) for glob in self._globs))
        }

    def parts(self, file: TableFile, kinds: Mapping[str, Kind]) -> list[Part]:
        """Nothing, unless the file was added. No more are begun after this."""
        for _, job, _ in self._jobs.values():
            job.cancel()
        if file not in self._jobs:
            return []
        piece = partial(_piece, *self._jobs.pop(file), kinds)
        return [lambda: iter([piece])]


def _piece(
    file: Delimited, job: Future[Parsed], entries: Ledger, kinds: Mapping[str, Kind], ledger: Ledger
) -> Chunk:
    # Whatever went wrong in the job is met again here, and reported in its turn.
    if job.cancelled() or job.exception() or not job.result().holds(kinds, file.plain(kinds)):
        return file.whole_chunk(file.parse_whole(kinds, ledger), kinds, ledger)
    return file.whole_chunk(job.result(), kinds, add_ledger(ledger, entries))
