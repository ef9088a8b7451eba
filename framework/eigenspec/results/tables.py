"""An analysis's tables across its groups and variants, and how tables are written."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
lazy import polars as pl
lazy from pyarrow.parquet import ParquetWriter

from eigenspec.contract.result import Model, Scalar, Table, end_to_end
from eigenspec.engine.chunk import Array
from eigenspec.results.rasters import grid_of, read_raster, write_raster
from eigenspec.running.fitted import Scoring

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
FORMULA = r"^('*(?:[=@\t\r]|[-+][0-9.]*(?:[eE][-+]?[0-9]+)?[^0-9.eE]|[-+][eE]))"
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.f"
# A long table is written in parts of about this size, so that its text is never held whole.
WRITTEN_CELLS, FEWEST_WRITTEN_ROWS = 1 << 19, 1024


def summary_table(model: Model[Any]) -> Table:
    summary = model.result.summary
    values = np.array(
        [v.item() if isinstance(v, np.generic) else v for v in summary.values()], object
    )
    return Table({"statistic": list(summary)}, {"value": values}, "Summary statistics.")


def table_names(models: Sequence[Model[Any]]) -> list[str]:
    return [*dict.fromkeys(name for model in models for name in model.result.tables), "summary"]


def stacked(models: Sequence[Model[Any]], name: str) -> Table:
    """One long table, led by the `by` and `for_each` labels."""
    found = [
        (model, summary_table(model) if name == "summary" else model.result.tables[name])
        for model in models
        if name == "summary" or name in model.result.tables
    ]
    first = found[0][1]
    if not models[0].labels:
        return first
    sizes = [len(table) for _, table in found]

    def joined(part: str) -> dict[str, Any]:
        columns = [getattr(table, part) for _, table in found]
        return {
            key: end_to_end([column.get(key) for column in columns], sizes)
            for key in dict.fromkeys(chain.from_iterable(columns))
        }

    labels, values = joined("labels"), joined("values")
    every = [model.labels for model, _ in found]
    front = {
        f"data.{key}" if key in labels or key in values else key: np.repeat(
            [one[key] for one in every], sizes
        )
        for key in every[0]
    }
    return Table(front | labels, values, first.caption, first.prominent)


def as_text(value: Scalar) -> str | None:
    """A value in a column of mixed types, at full precision."""
    if value is None or value != value:
        return None
    return str(value).lower() if isinstance(value, bool) else str(value)


def to_series(name: str, values: Any) -> pl.Series:
    array = np.asarray(values)
    if array.dtype == object:
        return pl.Series(name, [as_text(value) for value in array], pl.String)
    if array.dtype.kind == "U":
        return pl.Series(name, array.tolist(), pl.String)
    if array.dtype.kind == "M":
        array = array.astype("datetime64[us]")
    return pl.Series(name, array, nan_to_null=True)


def _guarded(column: pl.Series) -> pl.Series:
    if getattr(column.dtype, "time_zone", None):
        # The offset tells the two halves of a repeated hour apart.
        return column.dt.to_string(f"{TIME_FORMAT}%:z")
    if column.dtype == pl.String and column.str.contains(FORMULA).any():
        return column.str.replace(FORMULA, "'${1}")
    return column


def _write_lines(columns: Iterable[pl.Series], file: IO[bytes]) -> None:
    # Polars would take a name such as `*` for a pattern.
    plain = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)])
    plain.write_csv(file, include_header=False, datetime_format=TIME_FORMAT)


def csv_bytes(frame: pl.DataFrame) -> bytes:
    """The lines of a table without its header."""
    buffer = io.BytesIO()
    _write_lines((_guarded(column.alias("")) for column in frame), buffer)
    return buffer.getvalue()


def _cells(array: Array) -> pl.Series:
    """A long table's labels come in cycles or runs, and each is made text only once."""
    probed = array[1:FEWEST_WRITTEN_ROWS]
    labels = array.dtype.kind in "UM" and len(array) >= FEWEST_WRITTEN_ROWS
    if not (labels and len(again := np.flatnonzero(probed == array[0]))):
        return _guarded(to_series("", array))
    period = again[0] + 1
    if array[period:].tobytes() == array[:-period].tobytes():
        few, positions = array[:period], np.arange(len(array)) % period
    else:
        opens = np.append(True, array[1:] != array[:-1])
        few, positions = array[opens], np.cumsum(opens) - 1
    cells = _guarded(to_series("", few))
    return (cells.dt.to_string(TIME_FORMAT) if array.dtype.kind == "M" else cells).gather(positions)


def csv_header(names: Iterable[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(re.sub(FORMULA, r"'\1", name) for name in names)
    return line.getvalue().removesuffix("\r\n").encode() + b"\n"


def write_table(path: Path, table: Table) -> None:
    # A variable may be called `variable`. As in per-row tables, the user's name gives way.
    named = ((f"data.{n}" if n in table.labels else n, v) for n, v in table.values.items())
    columns = [*table.labels.items(), *named]
    arrays = [np.asarray(values) for _, values in columns]
    length = max(FEWEST_WRITTEN_ROWS, WRITTEN_CELLS // max(1, len(arrays)))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(csv_header(name for name, _ in columns))
        for start in range(0, max(map(len, arrays), default=0), length):
            _write_lines((_cells(array[start : start + length]) for array in arrays), file)


def write_rows(stem: Path, scoring: Scoring, form: str | None) -> Path:
    """Stream a per-row table to a file. A raster's is a GeoTIFF unless `form` says otherwise."""
    grid = None if form else grid_of(scoring)
    path = stem.with_suffix(".tif" if grid else f".{form or 'csv'}")
    path.parent.mkdir(parents=True, exist_ok=True)
    if grid:
        write_raster(path, scoring, grid)
    else:
        (_write_parquet if form == "parquet" else _write_csv)(path, scoring)
    return path


def _write_parquet(path: Path, scoring: Scoring) -> None:
    tables = scoring.stream(lambda frame: frame.to_arrow())
    first = next(tables)
    with ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _write_csv(path: Path, scoring: Scoring) -> None:
    with path.open("wb") as file:
        for names, lines in scoring.stream(lambda frame: (frame.columns, csv_bytes(frame))):
            if not file.tell():
                file.write(csv_header(names))
            file.write(lines)


def read_rows(path: Path, text: Iterable[str], times: Iterable[str] = ()) -> pl.DataFrame:
    """A per-row table as `write_rows` left it. The columns in `text` are not parsed, unless
    they are among `times`.
    """
    if path.suffix == ".tif":
        return read_raster(path)
    if path.suffix == ".parquet":
        return pl.read_parquet(path, glob=False)
    read = partial(pl.read_csv, path, glob=False)
    guard = "^'" + FORMULA[1:]
    names = [re.sub(guard, r"\1", name) for name in read(n_rows=0, infer_schema=False).columns]
    kept = dict.fromkeys({*text} & {*names} - {*times}, pl.String)
    frame = read(
        new_columns=names, schema_overrides=kept, infer_schema_length=None, try_parse_dates=True
    )
    return frame.with_columns(pl.col(pl.String).str.replace(guard, "${1}"))
