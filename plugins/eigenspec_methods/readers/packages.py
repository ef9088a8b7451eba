"""SPSS, Stata and SAS files, with their missing codes and value labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from eigenspec.plugin import DataFile, Reader, counted
from eigenspec_methods.readers.libraries import library


def read(
    package: str, function: str, path: Path, options: DataFile
) -> tuple[pl.DataFrame, Sequence[str]]:
    # SAS keeps value labels in a catalogue of their own.
    catalogues = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    catalogue = (
        next(filter(Path.is_file, catalogues), None) if function == "read_sas7bdat" else None
    )
    with library("pyreadstat", f"{package} files") as pyreadstat:
        frame, about = getattr(pyreadstat, function)(
            path,
            output_format="polars",
            **({"encoding": options.encoding} if options.encoding else {}),
        )
        labels = about.variable_value_labels
        if catalogue:
            formats = pyreadstat.read_sas7bcat(catalogue)[1].value_labels
            used = about.variable_to_label.items()
            labels = {name: formats[key] for name, key in used if key in formats}
    coded = [_labelled(frame[name], own) for name, own in labels.items() if own]
    notes = [f"{package} data, with its own missing codes as missing"]
    if coded:
        notes.append(f"{counted(len(coded), 'column')} with value labels")
    return frame.with_columns(coded), notes


def _labelled(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    keys = codes if codes.dtype == pl.String else codes.cast(pl.Float64)
    # Stata's .a to .z are missing values, and may have labels too.
    known = {
        code if isinstance(code, str) else float(code): label
        for code, label in labels.items()
        if isinstance(code, str) == (codes.dtype == pl.String)
    }
    # Codes that share a label stay apart.
    uses = Counter(known.values())
    known = {
        code: label if uses[label] == 1 else f"{label} ({str(code).removesuffix('.0')})"
        for code, label in known.items()
    }
    label = keys.replace_strict(known, default=None, return_dtype=pl.String)
    return pl.DataFrame({"code": codes, "label": label}).to_struct(codes.name)


SPSS = Reader(partial(read, "SPSS", "read_sav"))
STATA = Reader(partial(read, "Stata", "read_dta"))
SAS = Reader(partial(read, "SAS", "read_sas7bdat"))
SAS_TRANSPORT = Reader(partial(read, "SAS", "read_xport"))
