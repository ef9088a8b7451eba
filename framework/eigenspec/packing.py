"""Nested values as JSON plus one block of raw bytes. Unpacking runs no code from either.

Lists and scalars stand for themselves. Everything else is an object with one key, its type.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

# Turns another type into its name and a value that can be packed.
Encoder = Callable[[Any], tuple[str, Any]]

# A thousand fits hold a million values, so those that need no look are passed over by type.
_PLAIN = frozenset({str, int, bool, type(None)})
_SCALARS, _LISTS, _MAPPINGS = (str, int, float), (list, tuple, range), (dict, Mapping)


def _refuse(value: Any) -> tuple[str, Any]:
    raise TypeError(f"cannot store a {type(value).__name__}")


def pack(value: Any, write: Callable[[Any], object], other: Encoder = _refuse) -> Any:
    """The JSON form of `value`. Its arrays' bytes go to `write`, in column-major order."""
    offset = 0

    def packed(value: Any) -> Any:
        nonlocal offset
        if isinstance(value, np.ndarray):
            if value.dtype.kind not in "fiubMmU":
                return {"objects": packed(value.tolist())}
            layout = {"dtype": value.dtype.str, "shape": list(value.shape), "offset": offset}
            filled = np.ma.filled(value) if hasattr(value, "mask") else value
            write(np.ravel(filled, order="F").view(np.uint8).data)
            offset += value.nbytes
            return {"array": layout}
        if isinstance(value, _LISTS):
            plain = _PLAIN.issuperset(map(type, value))
            return list(value) if plain else [packed(item) for item in value]
        if isinstance(value, _MAPPINGS):
            items = value.items()
            return {"dict": {str(k): v if type(v) in _PLAIN else packed(v) for k, v in items}}
        if isinstance(value, np.generic):
            value = np.asarray(value) if value.dtype.kind in "Mm" else value.item()
            return packed(value)
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, _SCALARS):
            return value
        name, content = other(value)
        return {name: packed(content)}

    return packed(value)


def unpack(packed: Any, block: bytes, others: Mapping[str, Callable[[Any], Any]] = {}) -> Any:
    if isinstance(packed, list):
        return [item if type(item) is str else unpack(item, block, others) for item in packed]
    if not isinstance(packed, dict):
        return packed
    [(name, content)] = packed.items()
    if name == "dict":
        return {key: unpack(item, block, others) for key, item in content.items()}
    if name == "float":
        return float(content)
    if name == "objects":
        return np.array(unpack(content, block, others), dtype=object)
    if name == "array":
        count = math.prod(content["shape"])
        flat = np.frombuffer(block, np.dtype(content["dtype"]), count, content["offset"])
        return flat.reshape(content["shape"], order="F")
    return others[name](unpack(content, block, others))
