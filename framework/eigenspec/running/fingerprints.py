"""Hashes of a run's input files, and whether any has changed since the run read it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from eigenspec.errors import InputError

# Hashing all of a larger file would take as long as analysing it, so it is sampled.
WHOLLY_HASHED_BYTES = 1 << 25
SAMPLES, SAMPLE_BYTES = 128, 1 << 16
# Each read waits for Python's lock, so they are far longer than `hashlib.file_digest` makes them.
HASHED_AT_ONCE = 1 << 22

# A file's size, and when it was last written. None if it is gone.
Stamp = tuple[int, int] | None


class Fingerprints:
    def __init__(self) -> None:
        self._stamps: dict[Path, Stamp] = {}
        self._jobs: dict[Path, Future[dict[str, Any]]] = {}
        # Of what was read, and so good for any later save.
        self._taken: dict[Path, dict[str, Any]] = {}

    def note(self, paths: Iterable[Path]) -> None:
        """These files are read now. If one changes, its hash may not be of what was analysed."""
        self._stamps |= {path: _stamp(path) for path in paths if path not in self._stamps}

    @contextmanager
    def taking(self, paths: Iterable[Path]) -> Iterator[None]:
        """While the block runs, another thread hashes those that are not under way or done."""
        pool = ThreadPoolExecutor(1)
        new = [path for path in paths if path not in self._jobs and path not in self._taken]
        self.note(new)
        try:
            self._jobs |= {path: pool.submit(_fingerprint, path) for path in new}
            yield
        finally:
            pool.shutdown(cancel_futures=True)
            for path in new:
                job = self._jobs.pop(path, None)
                if job and not (job.cancelled() or job.exception() or self._changed(path)):
                    self._taken[path] = job.result()

    def of(self, path: Path) -> dict[str, Any]:
        try:
            entry = self._taken.get(path) or self._jobs[path].result()
        except OSError as error:
            raise InputError(
                f"cannot read {error.filename} for its fingerprint: {error.strerror}. Put it "
                "back, and save again."
            ) from None
        return entry | {"changed_since_read": True} if self._changed(path) else entry

    def _changed(self, path: Path) -> bool:
        return _stamp(path) != self._stamps[path]


def _stamp(path: Path) -> Stamp:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


def _fingerprint(path: Path) -> dict[str, Any]:
    size = path.stat().st_size
    key, digest = "sha256", hashlib.sha256()
    with path.open("rb") as file:
        if size <= WHOLLY_HASHED_BYTES:
            while block := file.read(HASHED_AT_ONCE):
                digest.update(block)
        else:
            key = "sampled_sha256"
            for number in range(SAMPLES):
                file.seek((size - SAMPLE_BYTES) * number // (SAMPLES - 1))
                digest.update(file.read(SAMPLE_BYTES))
    return {"path": str(path), "bytes": size, key: digest.hexdigest()}
