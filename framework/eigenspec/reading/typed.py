"""Columns that arrive with types, in a Polars frame."""

from __future__ import annotations

from collections.abc import Container, Mapping
from itertools import chain, count

import numpy as np
lazy import polars as pl
lazy import polars.selectors as types

from eigenspec.contract.options import DataFile
from eigenspec.engine.chunk import Array, Chunk, Kind, kind_of
from eigenspec.reading.codes import declared_codes
from eigenspec.reading.numbers import Marks, Notation, Profile

PROFILED_ROWS = 2000
NUMERIC: tuple[Kind, ...] = ("number", "empty")
ROW_NAMES = "rowname"
# What pandas and readr call a column of row names that had no heading.
UNNAMED = ("", "Unnamed: 0", "...1", "__index_level_0__")


def row_names_heading(taken: Container[str]) -> str:
    names = chain([ROW_NAMES], (f"{ROW_NAMES} {number}" for number in count(1)))
    return next(name for name in names if name not in taken)


def simplified[FrameT: (pl.DataFrame, pl.LazyFrame)](frame: FrameT) -> FrameT:
    """Only numbers, text and timestamps. Lists and the like, which no step can use, are dropped."""
    usual = (pl.Float64, pl.Int64, pl.String)
    schema = frame.collect_schema()
    if "" in schema:
        # Polars makes up a name for such a column whenever it builds a frame.
        frame = frame.rename({"": row_names_heading(schema)})
    if all(type(dtype) in usual for dtype in schema.values()):
        return frame
    return frame.drop(types.nested() | types.binary() | types.object()).with_columns(
        (types.categorical() | types.enum() | types.time()).cast(pl.String),
        types.date().cast(pl.Datetime("us")),
        types.duration().dt.total_seconds(fractional=True),
    )


def profile_series(series: pl.Series, notation: Notation, whole: bool) -> Profile:
    """The kind that its type shows, except that text is searched for numbers."""
    dtype = series.dtype
    if series.name in (*UNNAMED, ROW_NAMES):
        return Profile("text")
    # Polars would take a name such as `^s$` for a pattern.
    series = series.alias("")
    if dtype == pl.String:
        return notation.profile(series.drop_nulls().head(PROFILED_ROWS).to_list(), whole)
    if series.null_count() == len(series) or (
        dtype.is_float() and not np.isfinite(series[0] or np.nan) and series.is_nan().all()
    ):
        return Profile("empty")
    # A float could not tell such identifiers apart.
    if dtype.is_integer() and series.max() > 2**53:  # type: ignore[operator]
        return Profile("code")
    return Profile(kind_of(dtype), fractional=dtype.is_float())


def profile_frame(
    frame: pl.DataFrame, options: DataFile, whole: bool
) -> tuple[dict[str, Profile], Notation]:
    columns = frame.get_columns()
    texts = (series.head(PROFILED_ROWS) for series in columns if series.dtype == pl.String)
    notation = Notation.of((cell for text in texts for cell in text.to_list() if cell), options)
    return {series.name: profile_series(series, notation, whole) for series in columns}, notation


def split_frame(
    frame: pl.DataFrame, kinds: Mapping[str, Kind], notation: Notation, options: DataFile
) -> tuple[Array, list[str], pl.DataFrame, Marks]:
    """The numeric columns as a block, their names, the other columns, and the marks stripped."""
    schema = frame.schema
    numeric = [name for name, kind in kinds.items() if kind in NUMERIC]
    written = [name for name in numeric if schema[name] == pl.String]
    typed = [name for name in numeric if schema[name] != pl.String]
    block, marks = np.empty((frame.height, 0)), Marks()
    if typed:
        floats = all(schema[name] == pl.Float64 for name in typed)
        block = (frame[typed] if floats else frame[typed].cast(pl.Float64)).to_numpy()
    if written:
        values, marks = notation.numbers([frame.get_column(name) for name in written])
        block = side_by_side(block, values)
    rest = [
        _label(frame.get_column(name).alias(""), name, notation, options).alias(name)
        for name, kind in kinds.items()
        if kind not in NUMERIC
    ]
    return in_order(block, [*typed, *written], numeric), numeric, pl.DataFrame(rest), marks


def in_order(block: Array, names: list[str], ordered: list[str]) -> Array:
    """Every chunk of a table gives its columns in one order, however they were stored."""
    return block if names == ordered else np.asfortranarray(Chunk(block, names).matrix(ordered))


def side_by_side(left: Array, right: Array) -> Array:
    """Column-major, as both are."""
    if not left.shape[1] or not right.shape[1]:
        return left if left.shape[1] else right
    return np.concatenate([left.T, right.T]).T


def _label(series: pl.Series, name: str, notation: Notation, options: DataFile) -> pl.Series:
    if series.dtype == pl.String:
        series = notation.text(series)
        if not options.missing_in:
            return series
    elif series.dtype.is_float():
        series = series.fill_nan(None)
    elif not series.dtype.is_numeric():
        return series
    if codes := declared_codes(options, name):
        coded = series.cast(pl.Float64, strict=False).is_in(codes).fill_null(False)
        return pl.select(pl.when(~coded).then(series)).to_series()
    return series
