"""A results folder as an R script with .rds objects, or as one workbook."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from eigenspec.engine.progress import progress
from eigenspec.errors import InputError
from eigenspec.results.folder import named
from eigenspec.results.saved import load_fits
lazy from eigenspec.export.rerun import run_again
lazy from eigenspec.export.script import write_r_folder
lazy from eigenspec.export.workbook import write_workbook

__all__ = ["to_r", "to_xlsx"]


def to_r(results: str | Path, out: str | Path | None = None, data: Any = None) -> Path:
    """Write a new folder with `analysis.R` and the objects that it reads, and return its path.

    Args:
        results: A folder that a run wrote.
        out: The new folder. Default: the results folder's name with `-r`.
        data: The run's data, as a path or a frame, if it has moved or was never a file.
    """
    _require("rdata")
    saved, path = load_fits(Path(results)), _destination(results, out, "-r")
    with _new(path) as draft:
        session = run_again(Path(results), saved, data)
        with progress("Writing R objects"):
            write_r_folder(draft, session)
    return path


def to_xlsx(results: str | Path, out: str | Path | None = None) -> Path:
    """Write a new workbook with a sheet for each table, and return its path.

    Args:
        results: A folder that a run wrote.
        out: The new file. Default: the results folder's name with `.xlsx`.
    """
    _require("xlsxwriter")
    saved, path = load_fits(Path(results)), _destination(results, out, ".xlsx")
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"a workbook's name must end in .xlsx, and {path} does not.")
    with _new(path) as draft, progress("Writing the workbook"):
        write_workbook(draft, Path(results), saved)
    return path


def _require(library: str) -> None:
    if not find_spec(library):
        raise InputError(f"this export needs {library}. Install it with: pip install {library}")


def _destination(results: str | Path, out: str | Path | None, ending: str) -> Path:
    folder = named(Path(results))
    return Path(out) if out else folder.with_name(folder.name + ending)


@contextmanager
def _new(path: Path) -> Iterator[Path]:
    """Yield a path to write, which then becomes `path`. Nothing is ever overwritten."""

    def require_free() -> None:
        # Even an earlier export may hold the user's edits by now.
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists, so it was left alone. Move it, or give `--out`.")

    try:
        require_free()
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".eigenspec-", dir=path.parent) as scratch:
            yield Path(scratch, path.name)
            require_free()
            shutil.move(Path(scratch, path.name), path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from None
