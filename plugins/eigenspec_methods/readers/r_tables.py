"""Data frames and matrices in R's .rds and .RData files. R itself is not needed, or run."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from eigenspec.plugin import DataFile, InputError, Reader, choices, listed, numbered
from eigenspec_methods.readers.libraries import library

MICROSECONDS = {"Date": 86_400e6, "POSIXct": 1e6}


def read(path: Path, options: DataFile) -> tuple[pl.DataFrame, Sequence[str]]:
    with library("rdata", "R data files") as rdata, warnings.catch_warnings(action="ignore"):
        classes = {**rdata.conversion.DEFAULT_CLASS_MAP, **_CLASSES}
        content = rdata.conversion.convert(
            rdata.parser.parse_file(path),
            classes,
            default_encoding=options.encoding or "utf-8",
            force_default_encoding=bool(options.encoding),
        )
        if (table := _as_table(content)) is not None:
            return table, ["an R table"]
        objects = content.items() if isinstance(content, Mapping) else ()
        tables = {str(k): table for k, v in objects if (table := _as_table(v)) is not None}
    if not tables:
        raise InputError("it holds no data frame or matrix. Save one, as with `saveRDS(table)`.")
    if options.sheet is None and len(tables) > 1:
        held = listed(map(repr, tables))
        raise InputError(f"it holds the tables {held}. Name one with `sheet:` under `data`.")
    name = options.sheet or next(iter(tables))
    if name not in tables:
        raise InputError(f"no table {name!r}. {choices(name, tables)}", "sheet")
    return tables[name], [f"the R table {name!r}"]


def _as_table(value: Any) -> pl.DataFrame | None:
    if isinstance(value, pl.DataFrame):
        return value
    if getattr(value, "ndim", 0) != 2:
        return None
    names = _dimnames(value, 1) or numbered("V", value.shape[1])
    return _frame(list(zip(names, _cells(value).T, strict=True)), _dimnames(value, 0))


def _cells(array: Any) -> Any:
    """An array with dimnames arrives as an xarray."""
    return array.values if hasattr(array, "coords") else array


def _dimnames(matrix: Any, axis: int) -> list[Any] | None:
    if not hasattr(matrix, "coords") or matrix.dims[axis] not in matrix.coords:
        return None
    return list(matrix[matrix.dims[axis]].values)


def _frame(columns: Sequence[tuple[Any, Any]], row_names: Any) -> pl.DataFrame:
    series = [_series(str(name), values) for name, values in columns]
    named = row_names is not None and np.asarray(row_names).dtype.kind in "UO"
    if named and "rowname" not in (column.name for column in series):
        series.insert(0, _series("rowname", np.asarray(row_names)))
    return pl.DataFrame(series)


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, pd.Categorical) or values.dtype.kind in "UO":
        texts = [None if pd.isna(text) else str(text) for text in values.tolist()]
        return pl.Series(name, texts, pl.String)
    series = pl.Series(name, np.ma.getdata(values), nan_to_null=True)
    return series.set(pl.Series(np.ma.getmaskarray(values)), None)


def _data_frame(columns: Mapping[Any, Any], attributes: Mapping[str, Any]) -> pl.DataFrame:
    if len(columns) < len(attributes.get("names", ())):
        raise InputError("a table in it has two columns of one name. Rename them: `make.unique`.")
    flat: list[tuple[Any, Any]] = []
    for name, values in columns.items():
        cells = _cells(values)
        if isinstance(cells, np.ndarray) and cells.ndim == 2:
            # As `scale()` and `aggregate()` leave a column. The names are those that R prints.
            parts = _dimnames(values, 1) or numbered("", cells.shape[1])
            names = [name] if len(parts) == 1 else [f"{name}.{part}" for part in parts]
            flat += zip(names, cells.T, strict=True)
        elif isinstance(cells, np.ndarray | pd.Categorical | pl.Series):
            flat.append((name, cells))
    return _frame(flat, attributes.get("row.names"))


def _times(values: Any, attributes: Mapping[str, Any]) -> pl.Series:
    """Instants are shown in their own time zone, as R prints them."""
    unit = next(MICROSECONDS[name] for name in attributes["class"] if name in MICROSECONDS)
    times = (_series("", values).cast(pl.Float64) * unit).round().cast(pl.Int64, strict=False)
    times = times.cast(pl.Datetime("us", "UTC"))
    zone = str(attributes.get("tzone", [""])[0])
    return times.dt.convert_time_zone(zone) if zone else times.dt.replace_time_zone(None)


def _long_integers(values: Any, attributes: Mapping[str, Any]) -> pl.Series:
    """bit64, which data.table uses, keeps them in the bits of doubles."""
    integers = pl.Series(np.ma.getdata(values).astype(np.float64).view(np.int64))
    return integers.replace(np.iinfo(np.int64).min, None)


_CLASSES = {
    "data.frame": _data_frame,
    "Date": _times,
    "POSIXct": _times,
    "integer64": _long_integers,
    "ts": lambda values, attributes: values,
}

R_TABLE = Reader(read)
