"""Tables rounded for reading. The CSV files keep full precision."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eigenspec.contract.result import Table

MOST_ROWS = 60
MOST_COLUMNS = 24
# The characters that fit across a printed page, and what a column of prose needs of them.
PAGE_WIDTH = 106
PROSE_WIDTH = 20

_P_VALUE = re.compile(r"(^|_)p(_value.*)?$")


class Shown(NamedTuple):
    name: str
    caption: str
    prominent: bool
    header: Sequence[str]
    # Per column: `label`, `number` or `text`.
    styles: Sequence[str]
    rows: Sequence[Sequence[str]]
    # What was left out, if anything.
    cut: str

    @property
    def blocks(self) -> list[list[int]]:
        """Column positions in runs that fit a page, each led by the labels."""
        widths = [
            2 + min(max(map(len, cells)), PROSE_WIDTH if style == "text" else PAGE_WIDTH)
            for style, *cells in zip(self.styles, self.header, *self.rows, strict=True)
        ]
        labels = self.styles.count("label")
        room = max(PAGE_WIDTH // 2, PAGE_WIDTH - sum(widths[:labels]))
        values = np.arange(labels, len(widths))
        count = max(1, min(len(values), math.ceil(sum(widths[labels:]) / room)))
        return [[*range(labels), *run.tolist()] for run in np.array_split(values, count)]


def number(value: Any, name: str = "", largest: float | None = None) -> str:
    """`largest` is the column's largest magnitude, so that a column shares its decimals."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, np.datetime64):
        return "" if np.isnat(value) else str(value.astype("datetime64[m]")).replace("T", " ")
    if not isinstance(value, int | float | np.number):
        return "" if value is None else str(value)
    if not math.isfinite(value):
        return {math.inf: "∞", -math.inf: "−∞"}.get(float(value), "")
    if _P_VALUE.search(name):
        return "< 0.001" if float(value) < 0.001 else f"{value:.3f}"
    if isinstance(value, int | np.integer) or (
        largest is None and value == int(value) and abs(float(value)) < 1e12
    ):
        text = f"{int(value):,}"
    else:
        size = abs(float(value)) if largest is None else largest
        if size >= 1e9 or 0 < size < 0.005:
            text = f"{value:z.2e}"
        else:
            text = f"{value:z,.{3 if size < 100 else 2 if size < 1000 else 1}f}"
    return text.replace("-", "−")


def _cells(name: str, values: Any, rows: int) -> tuple[str, list[str]]:
    column = np.asarray(values)[:rows]
    if column.dtype.kind != "f":
        style = "number" if column.dtype.kind in "iu" else "text"
        return style, [number(value, name) for value in column]
    finite = column[np.isfinite(column)]
    # One fractional number of degrees of freedom should not give the others decimals.
    whole = name == "df" or (finite == np.round(finite)).all()
    largest = None if whole else float(np.abs(finite).max())
    return "number", [number(value, name, largest) for value in column]


def show(name: str, table: Table) -> Shown:
    values = list(table.values.items())[:MOST_COLUMNS]
    labels = [
        [
            number(cell) if isinstance(cell, np.datetime64 | float) else str(cell)
            for cell in column[:MOST_ROWS]
        ]
        for column in table.labels.values()
    ]
    columns = [_cells(key, column, MOST_ROWS) for key, column in values]
    cuts = [
        f"{shown} of {total:,} {noun}"
        for shown, total, noun in (
            (MOST_ROWS, len(table), "rows"),
            (MOST_COLUMNS, len(table.values), "columns"),
        )
        if total > shown
    ]
    return Shown(
        name,
        table.caption,
        table.prominent,
        [*table.labels, *(key for key, _ in values)],
        ["label"] * len(labels) + [style for style, _ in columns],
        list(zip(*labels, *(cells for _, cells in columns), strict=True)),
        f"The first {' and '.join(cuts)}." if cuts else "",
    )
