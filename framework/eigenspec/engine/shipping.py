"""Pickles functions and their data for Dask's workers."""

import io
from types import LazyImportType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A closure takes along the globals that it names, and a lazy import cannot be pickled.
        if isinstance(value, LazyImportType):
            return _same, (value.resolve(),)
        return super().reducer_override(value)


def _same(value: Any) -> Any:
    return value


def dumps(value: Any) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file).dump(value)
        return file.getvalue()
