"""A results folder appears whole or not at all, and replaces only an earlier results folder."""

from __future__ import annotations

import ctypes
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from eigenspec.errors import InputError

RECORD = "run.json"
FORMAT = "eigenspec results"
LOCK_WAIT_SECONDS = 600


def read_record(folder: Path) -> dict[str, Any] | None:
    """The folder's run.json, or None if it is not a results folder."""
    with suppress(OSError, ValueError, RecursionError):
        record = json.loads((folder / RECORD).read_bytes())
        if isinstance(record, dict) and record.get("format") == FORMAT:
            return record
    return None


def named(folder: Path) -> Path:
    """The folder by a path that ends in its name, as `.` and `..` do not."""
    return folder.resolve() if folder.name in ("", "..") else folder


def check_destination(folder: Path, inputs: Iterable[Path], applying: bool = False) -> None:
    folder = folder.resolve()
    for path in (path.resolve() for path in inputs):
        if folder in (path, *path.parents):
            raise InputError(f"{folder} holds the input {path.name}. Choose another `--out`.")
    if folder in (Path.cwd(), *Path.cwd().parents):
        raise InputError(
            f"{folder} is the working folder, or holds it. Name a new folder as `--out`."
        )
    occupied = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    if occupied and read_record(folder) is None:
        raise InputError(
            f"{folder} exists and is not an eigenspec results folder, so it was left alone. "
            "Choose another `--out`."
        )
    if occupied and applying and "applied" not in (read_record(folder) or {}):
        raise InputError(
            f"{folder} holds a run's results, which would be lost. Choose another `--out`."
        )


@contextmanager
def replacing(folder: Path, inputs: Iterable[Path], record: dict[str, Any]) -> Iterator[Path]:
    """Yield an empty folder to fill; on success it takes `folder`'s place, with `record`."""
    folder = folder.resolve()
    draft, aside, lock = (
        folder.with_name(f".{folder.name}.{end}") for end in ("new", "old", "lock")
    )
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Runs into one folder take turns, so whatever lies at `draft` was left by a killed one.
        with FileLock(lock, timeout=LOCK_WAIT_SECONDS):
            if aside.exists() and not folder.exists():
                aside.rename(folder)
            check_destination(folder, inputs, "applied" in record)
            try:
                for leftover in (draft, aside):
                    shutil.rmtree(leftover, ignore_errors=True)
                draft.mkdir()
                yield draft
                record = {"format": FORMAT, **record, "files": _files(draft)}
                (draft / RECORD).write_text(json.dumps(record, indent=1, default=str), "utf-8")
                _keep_foreign_files(folder, draft)
                _swap(draft, folder, aside)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"cannot write {folder}: {error.strerror or error}. Any earlier results there are "
            "untouched. Make room, or choose another `--out`."
        ) from None


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _keep_foreign_files(folder: Path, draft: Path) -> None:
    """Whatever the user put among the old results moves to the new."""
    ours = {RECORD, *(read_record(folder) or {}).get("files", ())}
    for name in set(_files(folder)) - ours:
        if (draft / name).exists():
            raise InputError(
                f"{folder / name} is not eigenspec's and would be overwritten. Move it."
            )
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, draft / name, follow_symlinks=False)


def _swap(draft: Path, folder: Path, aside: Path) -> None:
    if not folder.exists():
        draft.rename(folder)
    elif not _exchange(draft, folder):
        # A kill between these two leaves the old results aside, and the next run restores them.
        folder.rename(aside)
        draft.rename(folder)
        shutil.rmtree(aside)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system can."""
    if sys.platform == "win32":
        return False
    library, a, b = ctypes.CDLL(None), os.fsencode(first), os.fsencode(second)
    working_folder, exchange = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS
    if hasattr(library, "renameat2"):
        return library.renameat2(working_folder, a, working_folder, b, exchange) == 0
    return hasattr(library, "renamex_np") and library.renamex_np(a, b, exchange) == 0
