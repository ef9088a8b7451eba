"""Excel and OpenDocument sheets. They become CSV, since they are laid out as freely."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from eigenspec.plugin import DataFile, InputError, Reader, choices, in_threads, listed
from eigenspec_methods.readers.libraries import library

# How fastexcel writes a number as text, rounded to nine decimals.
ROUNDED = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]{0,8}[1-9])?$"
DECIMAL_COMMA = r"^[^\pL,]*[0-9],(?:[0-9]{1,2}|[0-9]{4,})[^\pL\d,]*$"
# Excel's day zero, which a time of day carries as its date.
NO_DATE = r"^1899-12-3[01] "


def read(path: Path, options: DataFile) -> tuple[bytes, Sequence[str]]:
    with library("fastexcel", "workbooks") as fastexcel:
        names, cells = fastexcel.read_excel(path).sheet_names, partial(_cells, fastexcel, path)
        name, texts, numbers = _chosen(cells, names, options.sheet)
        commas = any(text.str.contains(DECIMAL_COMMA).any() for text in texts.iter_columns())
        decimal = options.decimal or ("," if commas else ".")
        if decimal == ",":
            # Here the text 1.234 is not the number 1.234, and only numbers convert to booleans.
            _, typed = cells(name, "boolean")
            numbers = pl.select(
                pl.when(typed[c.name].is_not_null()).then(c) for c in numbers.iter_columns()
            )
    pairs = zip(texts.iter_columns(), numbers.iter_columns(), strict=True)
    written = pl.select(in_threads(lambda pair: _written(*pair, decimal), pairs))
    others = [repr(other) for other in names if other != name]
    note = f"the sheet {name!r} of a workbook" + (f" (not {listed(others, 5)})" if others else "")
    return written.write_csv(include_header=False).encode(), [note]


def _cells(fastexcel: Any, path: Path, name: str, dtype: str) -> tuple[bool, pl.DataFrame]:
    """Whether a sheet is visible, and its cells from the first row, so that a line's number is
    the row's. Each call has a reader of its own, since threads cannot share one.
    """
    sheet = fastexcel.read_excel(path).load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    return sheet.visible == "visible", sheet.to_polars()


def _chosen(
    cells: Callable[[str, str], tuple[bool, pl.DataFrame]], names: list[str], name: str | None
) -> tuple[str, pl.DataFrame, pl.DataFrame]:
    """The named sheet, or else the first visible one that is more than a cover or notes; with
    its cells as text and as numbers.
    """

    def loaded(sheet: str) -> tuple[bool, pl.DataFrame, pl.DataFrame]:
        (visible, texts), (_, numbers) = in_threads(partial(cells, sheet), ("string", "float"))
        return visible, texts, numbers

    if name is not None:
        if name not in names and name.isdecimal() and 0 < int(name) <= len(names):
            name = names[int(name) - 1]
        if name not in names:
            raise InputError(f"no sheet {name!r}. {choices(name, names)}", "sheet")
        return name, *loaded(name)[1:]
    found = []
    for name in names:
        visible, texts, numbers = loaded(name)
        if visible and texts.width:
            found.append((name, texts, numbers))
            if _holds_numbers(texts):
                return found[-1]
    if not found:
        raise InputError("every visible sheet is empty.")
    return max(found, key=lambda sheet: sheet[1].height * sheet[1].width)


def _holds_numbers(texts: pl.DataFrame) -> bool:
    """Whether two columns each have two cells with digits and no letters."""
    numeric = (text for text in texts if text.str.contains(r"^[^\pL]*\d[^\pL]*$").sum() > 1)
    return len(list(islice(numeric, 2))) == 2


def _written(text: pl.Series, number: pl.Series, decimal: str) -> pl.Expr:
    """Numbers at full precision, and text, such as 007, as it was typed."""
    shown = text.str.replace_all(r"[\r\n]+", " ").str.replace(NO_DATE, "")
    if not shown.str.contains(r"^\d{4}-\d\d-\d\d (?:.*[1-9])").any():
        shown = shown.str.strip_suffix(" 00:00:00")
    exact = number.cast(pl.String).str.replace(".", decimal, literal=True)
    fractional = text.str.contains(ROUNDED) & (number % 1 != 0)
    return pl.when(fractional).then(exact).otherwise(shown).alias(text.name)


WORKBOOK = Reader(read)
