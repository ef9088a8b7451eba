"""The starter spec: the columns for a first analysis, and the YAML around them."""

from __future__ import annotations

import glob
import json
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from eigenspec.engine.chunk import Array
from eigenspec.errors import InputError
from eigenspec.reading.codes import numeric_values
from eigenspec.starter.survey import Survey
from eigenspec.wording import listed

# As many as a first set of figures can show.
MOST_COLUMNS = 30
MOST_IDS = 3
# The share of the rows that must stay complete as columns are added.
COMPLETE = 0.7
# A column that those before it predict this closely says nothing new.
REDUNDANT = 1e-6


def first_columns(found: Survey) -> tuple[list[str], dict[str, list[str]]]:
    """Columns that can be analysed together, and the other numeric ones by reason."""
    numeric = [column for column in found.columns if column.kind == "number"]
    wanted = [column for column in numeric if not column.role]
    if len(wanted) < 2:
        wanted = [column for column in numeric if column.role in ("", "category")]
    left: dict[str, list[str]] = {}
    chosen: list[str] = []
    rows = found.source.rows or 1
    complete, floor = np.ones(found.sample.size, bool), 3.0
    for column in sorted(wanted, key=lambda column: 20 * column.missing // rows):
        if len(chosen) == MOST_COLUMNS:
            left.setdefault(f"beyond the first {MOST_COLUMNS}", []).append(column.name)
            continue
        kept = complete & ~np.isnan(found.sample.column(column.name))
        if kept.sum() < max(floor, len(chosen) + 2):
            left.setdefault("too few complete rows", []).append(column.name)
        elif not _independent(found.sample.matrix([*chosen, column.name])[kept]):
            left.setdefault("determined by other columns", []).append(column.name)
        else:
            complete, chosen = kept, [*chosen, column.name]
            floor = COMPLETE * kept.sum() if len(chosen) == 2 else floor
    for column in numeric:
        if column not in wanted:
            left.setdefault(column.role, []).append(column.name)
    return [column.name for column in numeric if column.name in chosen], left


def _independent(values: Array) -> bool:
    with np.errstate(all="ignore"):
        correlation = np.atleast_2d(np.corrcoef(values, rowvar=False))
    varying = np.isfinite(correlation).all() and np.ptp(values, axis=0).all()
    return bool(varying and np.linalg.eigvalsh(correlation)[0] > REDUNDANT)


def is_matrix(found: Survey) -> bool:
    """Whether the table is a square of correlations, with at most a column of labels."""
    names = [column.name for column in found.columns if column.kind == "number"]
    if not found.source.rows == len(names) > 2 or found.strays or found.suspects:
        return False
    values = found.sample.matrix(names)
    mirrored = np.isclose(np.fmax(values, values.T), np.fmin(values, values.T))
    return bool((values.diagonal() == 1).all() and mirrored.all() and np.nanmax(abs(values)) == 1)


def starter_spec(found: Survey, paths: Sequence[Path], destination: Path) -> str:
    near = [_quoted(_relative(path, destination.absolute().parent)) for path in paths]
    source = near[0] if len(near) == 1 else f"[{', '.join(near)}]"
    matrix = is_matrix(found)
    title = f"A first look at {name_of(paths)}" + _NO_ROWS * matrix
    lines = [
        *_comment(f"Run it with `eigenspec run {destination.name}`. `eigenspec methods` lists the "
                  "methods, and `eigenspec methods pca` the options of one. For other studies, "
                  "run `eigenspec demo` with survey, predictive or dynamic."),
        f"title: {_quoted(title)}",
        "data:",
    ]  # fmt: skip
    if matrix:
        lines += [f"  correlation: {source}", *_comment(_ROWS, 2), "  rows: 100"]
        return "\n".join([*lines, "analyses:", "  - method: pca", "    components: kaiser", ""])
    chosen, left = first_columns(found)
    if not chosen:
        raise InputError(
            "no column holds numbers that vary, so there is nothing to analyse. To add this "
            "table's columns to another's, use the `join` step."
        )
    lines += [f"  path: {source}", *_data(found), *_prepare(found), "analyses:", "  - method: pca"]
    for reason, names in left.items():
        lines += _comment(f"Left out ({reason}): {listed(names, 20)}.", 4)
    lines += _sequence("    columns", chosen)
    lines.append("    # components: kaiser    # or a number, or parallel")
    for role, key in (("category", "by"), ("weight", "weights")):
        for column in [c for c in found.columns if c.role == role and not c.missing][:1]:
            lines.append(f"    # {key}: {_quoted(column.name)}")
    lines += ["  # - method: adequacy", "  #   columns: {from: pca}"]
    lines += ["  # - method: factor", "  #   columns: {from: pca}"]
    return "\n".join([*lines, ""])


_ROWS = "CHECK: this is a placeholder. Put here how many rows the matrix was computed from."
_NO_ROWS = " (its number of rows is a placeholder)"
_SITE = re.compile(r"(?:site|station|location)(?:[ _.]?name)?", re.IGNORECASE)
_MEASURED = re.compile(r"(?:variable|pollutant|parameter|analyte)(?:[ _.]?name)?", re.IGNORECASE)
_VALUE = re.compile(r"value|concentration|measurement|result", re.IGNORECASE)


def _data(found: Survey) -> Iterator[str]:
    options = found.options
    for key in ("sheet", "encoding", "separator", "decimal", "header", "footer"):
        if (value := getattr(options, key)) is not None:
            yield f"  {key}: {_quoted(value) if isinstance(value, str) else value}"
    if options.missing or options.missing_in:
        yield from _comment(
            "CHECK: these are taken to mean missing. Move a real value to `real:`.", 2
        )
    if options.missing:
        yield from _sequence("  missing", options.missing, numbers=True)
    if options.missing_in:
        yield "  missing_in:"
        for name, codes in options.missing_in:
            yield from _sequence(f"    {_quoted(name)}", [f"{c:.15g}" for c in codes], numbers=True)
    if options.text:
        words = [repr(word) for word, name in found.strays.items() if name in options.text]
        yield from _comment(
            f"CHECK: these hold {listed(words, 5)} among their numbers, so they are not analysed.",
            2,
        )
        yield from _sequence("  text", options.text)
    if ids := _ids(found):
        yield from _sequence("  id", ids)


def _ids(found: Survey) -> list[str]:
    sites = [c.name for c in found.columns if c.kind == "text" and _SITE.fullmatch(c.name)]
    others = [column.name for column in found.columns if column.role == "identifier"]
    return list(dict.fromkeys([*sites, *others]))[:MOST_IDS]


def _prepare(found: Survey) -> Iterator[str]:
    steps = []
    if times := [column.name for column in found.columns if column.role == "time"]:
        steps.append(f"timestamp, columns: [{', '.join(map(_quoted, times))}]")
    names = [c.name for c in found.columns if c.kind == "text" and _MEASURED.fullmatch(c.name)]
    values = [c.name for c in found.columns if c.kind == "number" and _VALUE.fullmatch(c.name)]
    if names and values:
        yield "# CHECK: this seems to be a long table. For a column per variable, pivot it."
        index = ", ".join(map(_quoted, [*_ids(found)[:1], *["time"] * bool(times)]))
        steps.append(
            f"pivot, index: [{index}], names: {_quoted(names[0])}, values: {_quoted(values[0])}"
        )
    if steps:
        yield "# prepare:"
        yield from (f"#   - {{method: {step}}}" for step in steps)


def name_of(paths: Sequence[Path]) -> str:
    """A file's name without its suffixes; for a glob or several files, their folder's."""
    path = paths[0].parent / "*" if paths[1:] else paths[0]
    parts = (part for part in reversed(path.absolute().parts) if not glob.has_magic(part))
    return (path.name if path.exists() else next(parts)).partition(".")[0].strip("/") or "analysis"


def _relative(path: Path, folder: Path) -> str:
    """A path that travels with the spec, unless the two are far apart."""
    path = path.expanduser().absolute()
    relative = Path(os.path.relpath(path, folder.resolve())) if path.drive == folder.drive else path
    return (path if relative.parts.count("..") > 2 else relative).as_posix()


def _quoted(text: str) -> str:
    """As YAML, bare where that is safe."""
    if re.fullmatch(r"[^\W\d][\w./()-]*", text) and text.lower() not in ("true", "false", "null"):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)


def _comment(text: str, indent: int = 0) -> list[str]:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return [f"{' ' * indent}# {line}" for line in textwrap.wrap(printable, 96 - indent)]


def _sequence(key: str, items: Iterable[str], numbers: bool = False) -> list[str]:
    """A list in brackets, over as many lines as it needs."""
    lines, indent = [f"{key}: ["], " " * (len(key) - len(key.lstrip()) + 2)
    for item in items:
        word = item if numbers and numeric_values([item]) else _quoted(item)
        if len(lines[-1]) + len(word) > 96 and not lines[-1].endswith("["):
            lines.append(indent)
        lines[-1] += f"{word}, "
    return [*(line.rstrip() for line in lines[:-1]), lines[-1].removesuffix(", ") + "]"]
