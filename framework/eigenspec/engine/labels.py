"""A column's values as the names of groups, and the rows that each name has."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl


def as_labels(series: pl.Series) -> pl.Series:
    """Text, with whole numbers written as such: 2015, not 2015.0."""
    # Polars would take a name such as `^s$` for a pattern.
    return _labels(series.alias("")).alias(series.name)


def _labels(series: pl.Series) -> pl.Series:
    if series.dtype == pl.Datetime:
        return series.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    if not series.dtype.is_float():
        return series.cast(pl.String)
    # Rounding a small negative number gives -0, which is no level of its own.
    unsigned = series.abs().zip_with(series == 0, series)
    return unsigned.cast(pl.String).str.strip_suffix(".0")


def as_keys(series: pl.Series) -> pl.Series:
    """Labels in a form that survives a spreadsheet or another file format, for matching only."""
    if series.dtype.is_integer():
        return as_labels(series)
    text = as_labels(series).str.replace(r"^(?:0*([0-9]+?)|-(0))(?:\.0+)?$", "${1}${2}")
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::00(?:\.0+)?)?$", "${1} ${2}:00")
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d)T", "${1} ").str.strip_suffix(" 00:00:00")
    return text.str.replace("^(?i)true$", "1").str.replace("^(?i)false$", "0")


def in_label_order(labels: Iterable[str]) -> list[str]:
    """By value if every label is a number, otherwise alphabetically."""
    ordered = sorted(labels)
    try:
        return sorted(ordered, key=float)
    except ValueError:
        return ordered


def grouped(series: pl.Series) -> tuple[list[str], NDArray[np.intp], list[tuple[int, int]]]:
    """The levels, all their rows' positions end to end, and where each level's lie."""
    whole = series.dtype in (pl.Int8, pl.Int16, pl.Int32, pl.Int64) and not series.has_nulls()
    low, high = (series.min(), series.max()) if whole else (None, None)
    if isinstance(low, int) and isinstance(high, int) and low >= 0 and high - low < 1 << 16:
        # NumPy sorts integers of up to 16 bits in linear time, faster than they can be hashed.
        codes = (series.to_numpy() - low).astype(np.min_scalar_type(high - low))
        positions, counts = np.argsort(codes, kind="stable"), np.bincount(codes)
        labels = [str(low + code) for code in np.flatnonzero(counts).tolist()]
        sizes = counts[counts > 0]
    else:
        frame = as_labels(series).alias("level").to_frame().with_row_index()
        levels, rows = frame.group_by("level").agg("index").drop_nulls().get_columns()
        positions, sizes = rows.explode().to_numpy().astype(np.intp), rows.list.len().to_numpy()
        labels = levels.to_list()
    return labels, positions, list(pairwise([0, *accumulate(sizes.tolist())]))
