"""What the readers share: each rests on an optional library."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from eigenspec.plugin import InputError


@contextmanager
def library(name: str, files: str) -> Iterator[Any]:
    """The library that reads `files`. Whatever it raises becomes a message."""
    try:
        module = import_module(name)
    except ImportError:
        raise InputError(f"reading {files} needs {name}: `pip install {name}`.") from None
    try:
        yield module
    except InputError, MemoryError:
        raise
    # A damaged file can make a parser fail in any way at all.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(
            f"cannot read this as one of the {files} that its suffix promises ({reason}). "
            "If it is a text table, rename it to end in .csv."
        ) from None
