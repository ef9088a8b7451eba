"""What a fit returns. It holds no training rows, and all of it can be saved without pickle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy import pandas as pd

from eigenspec.contract.options import Options
from eigenspec.engine.chunk import Array, Chunk

Scalar = float | int | bool | str | None


@dataclass(frozen=True)
class Table:
    """Label columns, then value columns: lists, or arrays of numbers, text or datetime64.

    The report shows a table under its caption, folded away unless it is `prominent`.
    """

    labels: Mapping[str, Any]
    values: Mapping[str, Any]
    caption: str = ""
    prominent: bool = False

    @classmethod
    def matrix(
        cls,
        label: str,
        rows: Sequence[Any],
        columns: Sequence[str],
        values: Array,
        caption: str = "",
        prominent: bool = False,
    ) -> Table:
        return cls({label: rows}, dict(zip(columns, values.T, strict=True)), caption, prominent)

    def __len__(self) -> int:
        return len(next(iter((self.labels or self.values).values())))

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self.values[name] if name in self.values else self.labels[name])

    @property
    def array(self) -> Array:
        """The value columns side by side."""
        columns = np.array(list(self.values.values()), dtype=float)
        return columns.reshape(len(self.values), len(self)).T

    def to_pandas(self) -> pd.DataFrame:
        frame = pd.DataFrame(dict(self.values), index=range(len(self)))
        labels = [pd.Index(values, name=name) for name, values in self.labels.items()]
        if labels:
            frame.index = labels[0] if len(labels) == 1 else pd.MultiIndex.from_arrays(labels)
        return frame


@dataclass(frozen=True)
class Projection:
    """Scores that are linear in the data: (x − center) @ weights."""

    columns: Sequence[str]
    center: Array
    weights: Array
    names: Sequence[str]

    def array(self, x: Array) -> Array:
        return (x - self.center) @ self.weights

    def __call__(self, chunk: Chunk) -> dict[str, Array]:
        scores = self.weights.T @ (chunk.matrix(self.columns) - self.center).T
        return dict(zip(self.names, scores, strict=True))


@dataclass(frozen=True)
class Result:
    tables: Mapping[str, Table] = field(default_factory=dict)
    # The framework adds `rows_used` and `rows_dropped` from the first pass, unless given here.
    summary: Mapping[str, Scalar] = field(default_factory=dict)
    # One or two sentences for the terminal and the top of the report.
    finding: str = ""
    # The methods paragraph: what was done, with the conventions used.
    methods: str = ""
    # Shown on the terminal and at the top of the report, such as an iteration that did not settle.
    cautions: Sequence[str] = ()
    notes: Sequence[str] = ()
    # Gives the `scores` table, `transform`, and the columns that a later `input` sees.
    projection: Projection | None = None
    # Whatever else scoring or drawing needs: arrays, scalars, tables, Polars frames, and lists
    # and text-keyed dicts of those. Tuples come back from a saved run as lists.
    state: Mapping[str, Any] = field(default_factory=dict)
    # The columns that `{from: ID}` means, if not all of `columns`.
    kept: Sequence[str] | None = None


@dataclass(frozen=True)
class Model[OptionsT: Options]:
    """One fitted analysis or step: at one level of `by`, and with one value of `for_each`."""

    id: str
    method: str
    options: OptionsT
    result: Result
    seed: int = 0
    # `{column: level}` under `by`, and `{option: value}` under `for_each`.
    group: Mapping[str, str] = field(default_factory=dict)
    variant: Mapping[str, Any] = field(default_factory=dict)
    input: Model[Any] | None = None
    # Rows dropped for a gap in each column; a row may count under several.
    missing: Mapping[str, int] = field(default_factory=dict)
    # Why nothing was fitted, if an analysis that this one depends on found no dimension.
    skipped: str = ""

    @property
    def labels(self) -> dict[str, str]:
        return {**self.group, **{key: as_label(value) for key, value in self.variant.items()}}

    @property
    def title(self) -> str:
        labels = ", ".join(f"{key} = {value}" for key, value in self.labels.items())
        return f"{self.id} ({labels})" if labels else self.id


def end_to_end(parts: Sequence[Any], sizes: Sequence[int]) -> Any:
    """One column of several fits' tables. NaN stands in where a fit lacks it."""
    first = parts[0]
    if len(parts) == 1:
        return first
    # Groups mostly have the same labels, and text is slow to convert.
    texts = isinstance(first, list | tuple) and first and isinstance(first[0], str)
    if texts and all(type(part) is type(first) and part == first for part in parts):
        return np.tile(first, len(parts))
    return np.concatenate(
        [np.full(n, np.nan) if part is None else part for part, n in zip(parts, sizes, strict=True)]
    )


def as_label(value: Any) -> str:
    if isinstance(value, Mapping):
        return " ".join(f"{key} {as_label(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return " ".join(map(as_label, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
