"""Opens the files and frames that a run reads."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from eigenspec.contract.options import DataFile
from eigenspec.engine.dataset import Dataset
from eigenspec.engine.executor import Executor
from eigenspec.engine.passes import Passes
from eigenspec.engine.rows import Context, Usage
from eigenspec.errors import InputError
from eigenspec.reading.frames import FrameSource
from eigenspec.reading.head_start import SUFFIXES, HeadStart
from eigenspec.reading.source import FileSource
from eigenspec.running.fingerprints import Fingerprints
from eigenspec.spec.mentions import mentions
from eigenspec.spec.sections import Top


def as_paths(data: Any) -> tuple[Path, ...]:
    """Nothing, unless `data` is a path or a list of them."""
    items = data if isinstance(data, list | tuple) else [data]
    named = items and all(isinstance(item, str | Path) for item in items)
    return DataFile.model_validate(items).path if named else ()


class Files:
    """The files that a run has opened, each once."""

    def __init__(self, executor: Executor, seed: int, data: DataFile) -> None:
        self._data = data
        self.opened: dict[DataFile, FileSource] = {}
        self.fingerprints = Fingerprints()
        usage = Usage()
        # A method would make a cycle with the context, and the rows would outlive their run.
        self.open = partial(_open, self.opened, self.fingerprints, data, usage, executor)
        self.context = Context(Passes(executor), seed, self.open, usage)

    @property
    def paths(self) -> list[Path]:
        return [file.path for source in self.opened.values() for file in source.files]

    def open_early(self, data: Any, top: Top) -> None:
        """Begin on the run's text files. If one is at fault, `source` says so in its turn."""
        with suppress(InputError):
            paths = top.data.path if data is None else as_paths(data)
            if paths and all(path.suffix.lower() in SUFFIXES for path in paths):
                options = top.data if data is None else top.data.model_copy(update={"path": paths})
                usage, executor = self.context.usage, self.context.passes.executor
                head_start = HeadStart(*mentions(top))
                self.opened[options] = FileSource(options, usage, executor, head_start)

    def source(self, options: DataFile, data: Any, names: Sequence[str] | None = None) -> Dataset:
        """`data` is a frame, an array, a path to read with `options`, or None for their path."""
        if paths := as_paths(data):
            options = options.model_copy(update={"path": paths})
        elif data is not None:
            return FrameSource(data, _with_codes(options, self._data), self.context.usage, names)
        return self.open(options)


def _open(
    opened: dict[DataFile, FileSource],
    fingerprints: Fingerprints,
    data: DataFile,
    usage: Usage,
    executor: Executor,
    file: DataFile,
) -> FileSource:
    if file not in opened:
        opened[file] = FileSource(_with_codes(file, data), usage, executor)
        fingerprints.note(each.path for each in opened[file].files)
    return opened[file]


def _with_codes(file: DataFile, data: DataFile) -> DataFile:
    """What `data` says of missing-value codes holds for every file of the run."""
    if file is data or not (data.missing or data.real or data.missing_in):
        return file
    codes = {
        key: tuple(dict.fromkeys([*getattr(data, key), *getattr(file, key)]))
        for key in ("missing", "missing_in", "real")
    }
    return file.model_copy(update=codes)
