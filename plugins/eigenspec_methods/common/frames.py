"""Frames that are safe to query, whatever the user's columns are called."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl


def by_position(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """These columns, called 0, 1, ..., since Polars would take `*` or `^a$` for a pattern."""
    return pl.DataFrame({str(at): frame.get_column(name) for at, name in enumerate(names)})


def with_whole_keys(frame: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """The rows that have every key. `drop_nulls` alone would copy them even if all do."""
    return frame.drop_nulls(keys) if any(frame[key].has_nulls() for key in keys) else frame
