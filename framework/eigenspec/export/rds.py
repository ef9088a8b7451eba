"""Writes .rds files without R."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import rdata
from rdata.missing import R_FLOAT_NA, R_INT_NA

from eigenspec.contract.exports import RObject


def write_rds(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Doubles hardly compress, and rdata's compression takes longer than all the rest.
    rdata.write_rds(
        path, _plain(value), compression=None, constructor_dict={RObject: _with_attributes}
    )


def data_frame(frame: pl.DataFrame) -> RObject:
    # R's own short form of the row names 1, ..., n.
    rows = np.ma.array([R_INT_NA, -frame.height], mask=[True, False], dtype=np.int32)
    attributes = {"names": np.array(frame.columns, object), "class": "data.frame"}
    return RObject([_column(series) for series in frame], attributes | {"row.names": rows})


def _column(series: pl.Series) -> Any:
    if series.dtype in (pl.Datetime, pl.Date):
        zone = getattr(series.dtype, "time_zone", None) or "UTC"
        seconds = _column(series.dt.epoch("us") / 1e6)
        return RObject(seconds, {"class": np.array(["POSIXct", "POSIXt"]), "tzone": zone})
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        values = series.cast(pl.Float64).to_numpy()
        return np.where(np.isnan(values), R_FLOAT_NA, values)
    return np.array(series.cast(pl.String).to_list(), object)


def _plain(value: Any) -> Any:
    """Values as the bridge would send them: every number is a double."""
    if isinstance(value, RObject):
        return RObject(_plain(value.value), value.attributes)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        return value.astype(float, copy=False)
    return float(value) if type(value) is int else value


def _with_attributes(value: RObject, converter: Any) -> Any:
    from rdata.conversion.to_r import build_r_object

    named = isinstance(value.value, dict)
    content = converter.convert_to_r_object([*value.value.values()] if named else value.value)
    names = {"names": np.array([*value.value], object)} if named else {}
    # After the content: the file refers back to symbols in the order in which they appear.
    attributes = converter.convert_to_r_attributes({**names, **value.attributes})
    is_object = "class" in value.attributes
    return build_r_object(
        content.info.type, value=content.value, is_object=is_object, attributes=attributes
    )
