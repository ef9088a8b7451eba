"""One workbook: a list of contents, the run in words, then a sheet for each table."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import XlsxFileError

from eigenspec.errors import InputError
from eigenspec.export.tables import stored_tables
from eigenspec.results.folder import read_record
from eigenspec.results.tables import read_rows
from eigenspec.running.fitted import Fitted

# Excel's limits. A table beyond them goes on over further sheets.
MOST_ROWS, MOST_COLUMNS, LONGEST_NAME = 1_048_575, 16_384, 31
WIDEST_COLUMN = 60


def write_workbook(path: Path, folder: Path, fitted: Fitted) -> None:
    options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    try:
        with Workbook(path, options) as workbook:
            _Writer(workbook).write(folder, fitted)
    except XlsxFileError as error:
        raise InputError(f"cannot write the workbook: {error}.") from None


def _tables(folder: Path, fitted: Fitted) -> Iterator[tuple[str, str, str, pl.DataFrame]]:
    written = [Path(name) for name in (read_record(folder) or {}).get("files", ())]

    def read(path: Path, text: Sequence[str]) -> pl.DataFrame:
        try:
            return read_rows(folder / path, text)
        except OSError, pl.exceptions.PolarsError:
            raise InputError(
                f"{folder / path} is missing or damaged. Run the spec again."
            ) from None

    for step, name, caption, frame in stored_tables(fitted):
        yield step, name, caption, frame
        if name == "summary" and step in fitted.analyses:
            text = [*fitted.data.id, *fitted.analyses[step][0].labels]
            stems = {Path(step, per_row) for per_row in fitted.scorers(step)}
            for path in (path for path in written if path.with_suffix("") in stems):
                yield step, path.stem, "A line for each row.", read(path, text)
    if Path("validation.csv") in written:
        yield "", "validation", "R's verdict on each table.", read(Path("validation.csv"), ["step"])


def _in_words(fitted: Fitted) -> pl.DataFrame:
    lines = [("", "title", fitted.title), *(("", "note", note) for note in fitted.notes)]
    for model in fitted.models:
        result = model.result
        texts = {"finding": [result.finding], "caution": result.cautions, "note": result.notes,
                 "methods": [result.methods]}  # fmt: skip
        lines += [(model.title, kind, text) for kind in texts for text in texts[kind] if text]
    return pl.DataFrame(lines, ["step", "kind", "text"], orient="row")


class _Writer:
    def __init__(self, workbook: Workbook) -> None:
        self.workbook = workbook
        self.heading = workbook.add_format({"bold": True, "bottom": 1})
        self.time = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.wrapped = workbook.add_format({"text_wrap": True, "valign": "top"})

    def write(self, folder: Path, fitted: Fitted) -> None:
        self.workbook.set_properties({"title": fitted.title})
        contents = self.workbook.add_worksheet("Contents")
        self._fill(self.workbook.add_worksheet("Notes"), _in_words(fitted))
        lines = []
        for step, name, caption, frame in _tables(folder, fitted):
            for top in range(0, max(1, frame.height), MOST_ROWS):
                for left in range(0, frame.width, MOST_COLUMNS):
                    part = frame[top : top + MOST_ROWS, left : left + MOST_COLUMNS]
                    sheet = self.workbook.add_worksheet(self._free_name(step, name))
                    self._fill(sheet, part)
                    more = f" Continued, from line {top + 1:,} and column {left + 1:,}."
                    lines.append(
                        (sheet.name, step, name, part.height, caption + more * bool(top or left))
                    )
        heading = ["sheet", "step", "table", "lines", "caption"]
        self._fill(contents, pl.DataFrame(lines, heading, orient="row"), linked=True)

    def _free_name(self, step: str, table: str) -> str:
        table = re.sub(r"[^\w-]", "_", table)[: LONGEST_NAME - 8]
        taken = {sheet.name.casefold() for sheet in self.workbook.worksheets()}
        number, name = 0, ""
        while not name or name.casefold() in taken:
            number += 1
            ending = f" {table}" + f" {number}" * (number > 1)
            name = (step[: LONGEST_NAME - len(ending)] + ending).strip()
        return name

    def _fill(self, sheet: Any, frame: pl.DataFrame, linked: bool = False) -> None:
        for at, series in enumerate(frame):
            longest: Any = series.str.len_chars().max() if series.dtype == pl.String else 0
            least = 19 if series.dtype.is_temporal() else 11
            width = max(least, len(series.name) + 2, longest or 0) + 2
            long_text = width > WIDEST_COLUMN
            sheet.set_column(
                at, at, 100 if long_text else width, self.wrapped if long_text else None
            )
            sheet.write_string(0, at, series.name, self.heading)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)
        for row, values in enumerate(frame.iter_rows(), 1):
            for at, value in enumerate(values):
                if linked and not at:
                    sheet.write_url(row, at, f"internal:'{value}'!A1", string=value)
                else:
                    self._cell(sheet, row, at, value)

    def _cell(self, sheet: Any, row: int, at: int, value: Any) -> None:
        """Never `sheet.write`, which takes text for formulas and links."""
        if value is None or value != value or value == "":
            return
        if isinstance(value, bool):
            sheet.write_boolean(row, at, value)
        elif isinstance(value, int | float) and math.isfinite(value):
            sheet.write_number(row, at, value)
        elif isinstance(value, date):
            sheet.write_datetime(row, at, value, self.time)
        else:
            sheet.write_string(row, at, str(value))
