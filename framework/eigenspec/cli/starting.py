"""The command that writes a first spec."""

from pathlib import Path

import click
lazy from rich.console import Console
lazy from rich.table import Table

from eigenspec.cli.options import option
from eigenspec.errors import InputError
from eigenspec.wording import counted, listed
lazy from eigenspec.contract.options import DataFile
lazy from eigenspec.spec.document import Document
lazy from eigenspec.spec.messages import validated
lazy from eigenspec.starter.spec import name_of, starter_spec
lazy from eigenspec.starter.survey import Survey, survey

MOST_SHOWN = 60


@click.command()
@click.argument("data", nargs=-1, type=Path)
@option("--out", type=Path, help="The spec to write. Default: the data's name with .yaml.")
@option("--sheet", help="The sheet of a workbook, or the table in an .RData or zip file.")
@option("--encoding", help="The text encoding.")
@option("--separator", help="One character, `tab` or `spaces`.")
@option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@option("--header", type=int, help="The line that holds the column names; 0 if none does.")
@option("--footer", type=int, help="How many lines to ignore at the end.")
def init(data: tuple[Path, ...], out: Path | None, **layout: str | int | None) -> None:
    """Look at a data file, and write a starter spec for it.

    DATA is a file, a glob or several files.
    """
    if not data:
        raise InputError("name the data, as in `eigenspec init measurements.csv`.")
    out = out or Path(f"{name_of(data)}.yaml")
    if out.exists():
        raise InputError(f"{out} already exists, and is untouched. Name another with `--out`.")
    given = {"path": data, **layout}
    try:
        found = survey(validated(DataFile, given, Document(None), (), Path()))
    except InputError as error:
        if any(f"`{key}:" in str(error) for key in given):
            raise InputError(f"{error} Here, give `key: value` as `--key value`.") from None
        raise
    _show(found)
    text = starter_spec(found, data, out)
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}.") from None
    check = " Read its lines marked CHECK." if "# CHECK" in text else ""
    print(f"\nWrote {out}.{check} Next: eigenspec run {out}")


def _show(found: Survey) -> None:
    files, rows = found.source.files, found.source.rows or 0
    size = f"{counted(rows, 'row')} and {counted(len(found.columns), 'column')}"
    print(f"{listed((file.path.name for file in files), 2)}: {size}.")
    print(f"Read as: {'; '.join(files[0].notes)}.")
    if found.source.footers:
        print(f"Left out as a footer: {listed(map(repr, dict.fromkeys(found.source.footers)), 3)}.")
    table = Table("column", "type", "missing", "values", "likely role", box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    for column in found.columns[:MOST_SHOWN]:
        gaps = f"{column.missing:,} ({column.missing / max(1, rows):.0%})" if column.missing else ""
        name = column.name if column.name.isprintable() else repr(column.name)
        table.add_row(name, column.kind, gaps, column.values, column.role)
    print()
    Console(markup=False, emoji=False, highlight=False).print(table)
    if rest := found.columns[MOST_SHOWN:]:
        print(f"and {counted(len(rest), 'more column')}.")
    for role in ("identifier", "time"):
        if names := [repr(column.name) for column in rest if column.role == role]:
            print(f"Likely {role} columns among them: {listed(names)}.")
    for shown in dict.fromkeys(suspect.shown for suspect in found.suspects):
        alike = [suspect for suspect in found.suspects if suspect.shown == shown]
        times, names = sum(s.count for s in alike), [repr(s.column) for s in alike]
        print(f"Suspect code: {shown}, {counted(times, 'time')} in {listed(names, 5)}.")
    for word, name in found.strays.items():
        print(f"A word among numbers: {word!r} in {name!r}.")
