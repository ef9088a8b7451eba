"""pandas, Polars and NumPy inputs as datasets, copied only where their layout demands it."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
lazy import polars as pl

from eigenspec.contract.options import DataFile
from eigenspec.engine.chunk import ROW, Array, Chunk, Kind
from eigenspec.engine.dataset import Dataset, InMemory, Ledger, Part, numbered_from
from eigenspec.engine.rows import Usage
from eigenspec.errors import InputError
from eigenspec.reading.codes import Extremes, blanked
from eigenspec.reading.numbers import BadCellError
from eigenspec.reading.source import declared_kinds
from eigenspec.reading.typed import profile_frame, simplified, split_frame

# A Polars frame up to this size is copied into a block once. A larger one, a slice at a time.
COPIED_CELLS = 1 << 22
SLICE_CELLS = 1 << 19


def is_pandas(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def is_polars(data: object) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(data, polars.DataFrame | polars.LazyFrame)


class FrameSource(Dataset):
    def __init__(
        self, data: Any, options: DataFile, usage: Usage, names: Sequence[str] | None = None
    ) -> None:
        """An array's columns are called `names`, or x1, x2, ..."""
        self.options, self.usage = options, usage
        # The caller's own row labels, to put back on per-row tables.
        self.index = data.index if is_pandas(data) else None
        self._frame: Any = None
        self._kept: InMemory | None = None
        # Columns in which no pass need look for missing-value codes again.
        self._screened: set[str] = set()
        if is_polars(data):
            self._from_polars(data.collect() if hasattr(data, "collect") else data)
        elif self.index is None:
            self._hold(_as_matrix(data), names)
        else:
            self._from_pandas(data)
        self.kinds = declared_kinds(self.kinds, options)
        self.rows = self.size_hint

    def _from_polars(self, data: Any) -> None:
        self._frame = simplified(data)
        profiles, self._notation = profile_frame(self._frame, self.options, whole=True)
        self.kinds = {name: profile.kind for name, profile in profiles.items()}
        self.size_hint = self._frame.height

    def _from_pandas(self, data: Any) -> None:
        names = [str(name) for name in data.columns.tolist()]
        if len(set(names)) < len(names):
            name = Counter(names).most_common(1)[0][0]
            raise InputError(f"more than one column is called {name!r}. Rename all but one.")
        dtypes = data.dtypes.tolist()
        floats = all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in set(dtypes))
        if floats and "" not in names:
            block = data.to_numpy(dtype=float)
            self._hold(block, names)
            for at in np.flatnonzero(np.isnan(block[:1])):
                self.kinds[names[at]] = "empty" if np.isnan(block[:, at]).all() else "number"
            return
        columns = [_polars_series(column) for _, column in data.items()]
        self._from_polars(pl.DataFrame(dict(zip(names, columns, strict=True))))

    def _hold(self, block: Array, names: Sequence[str] | None) -> None:
        if names is not None and len(names) != block.shape[1]:
            raise InputError(f"the array has {block.shape[1]} columns; the fit had {len(names)}.")
        names = names or [f"x{number}" for number in range(1, block.shape[1] + 1)]
        self.kinds, self.size_hint = dict.fromkeys(names, "number"), len(block)
        self._kept = InMemory([Chunk(blanked(block, names, self.options), names)], self.kinds)

    def parts(self, columns: Sequence[str], grouped: bool = False) -> list[Part]:
        [part] = self._parts(columns, grouped)
        unseen = [n for n in columns if n not in self._screened and self._delivered(n) == "number"]
        if not unseen:
            return [part]

        def screening(piece: Any, ledger: Ledger) -> Chunk:
            chunk = piece(ledger)
            ledger[id(self)] = Extremes.of(chunk.matrix(unseen), unseen)
            return chunk

        return [lambda: (partial(screening, piece) for piece in part())]

    def _delivered(self, name: str) -> Kind:
        label = name in self.usage.labels and name not in self.usage.values
        return "code" if label else self.kinds.get(name, "code")

    def _parts(self, columns: Sequence[str], grouped: bool) -> list[Part]:
        names = [name for name in columns if name != ROW]
        if self._kept is None or not all(name in self._kept.kinds for name in names):
            wanted = self.usage.wanted
            kept = list(dict.fromkeys([*names, *(name for name in self.kinds if name in wanted)]))
            if self.size_hint * len(kept) > COPIED_CELLS:
                length = max(1024, SLICE_CELLS * (16 if grouped else 1) // max(1, len(names)))
                read = partial(self._slice, names, ROW in columns, length)
                return [lambda: (partial(read, at) for at in range(0, self.size_hint, length))]
            chunk = self._slice(kept, False, self.size_hint, 0, {})
            self._kept = InMemory([chunk], {name: self.kinds[name] for name in kept})
        return self._kept.parts(columns, grouped)

    def _slice(
        self, names: Sequence[str], numbered: bool, length: int, start: int, ledger: Ledger
    ) -> Chunk:
        kinds = {name: self._delivered(name) for name in names}
        try:
            block, numeric, rest, _ = split_frame(
                self._frame.slice(start, length), kinds, self._notation, self.options
            )
        except BadCellError as error:
            raise InputError(str(error)).at(f"row {start + error.row + 1}") from None
        chunk = Chunk(blanked(block, numeric, self.options), numeric, rest)
        return numbered_from(chunk, start) if numbered else chunk

    def audit(self, ledger: Ledger) -> None:
        if extremes := ledger.get(id(self)):
            if suspects := extremes.suspects(self.options):
                raise InputError(
                    f"column {suspects[0].column!r} holds "
                    f"{suspects[0].problem(suspects, self.options)} In Python, `data` is a "
                    'mapping, as in {"path": frame, "missing": [-999]}.'
                )
            self._screened.update(extremes.names)


def _polars_series(column: Any) -> Any:
    kind = column.dtype.kind
    if isinstance(column.dtype, np.dtype) and kind in "biuf":
        return pl.Series(column.to_numpy())
    return pl.from_pandas(
        column if kind in "biufmM" or column.dtype == "str" else column.astype("str")
    )


def _as_matrix(data: Any) -> Any:
    try:
        block = np.ma.filled(data.astype(float), np.nan) if np.ma.isMA(data) else np.asarray(data)
        block = block.astype(
            float, casting="unsafe" if block.dtype.kind != "c" else "safe", copy=False
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the data must be a path, a pandas or Polars frame, or an array of numbers ({error})."
        ) from None
    if block.ndim != 2:
        raise InputError(
            f"the array must be rows by columns, not of shape {block.shape}. "
            "For one row, use `array.reshape(1, -1)`."
        )
    return block
