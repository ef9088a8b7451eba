"""Commands that lead out of eigenspec: export and new-plugin."""

from pathlib import Path

import click

from eigenspec.cli.options import option
lazy from eigenspec.export import to_r, to_xlsx
lazy from eigenspec.export.script import NOT_REPEATED
lazy from eigenspec.scaffold import write_project
lazy from eigenspec.testing import example_data


@click.command()
@click.argument("results", type=Path)
@option("--to", type=click.Choice(["r", "xlsx"]), required=True, help="The form to write.")
@option(
    "--out",
    type=Path,
    help="The new folder for R, or the new workbook. Default: beside the results.",
)
@option("--data", metavar="PATH", help="For R, the run's data, if it has moved since.")
def export(results: Path, to: str, out: Path | None, data: str | None) -> None:
    """Write a run as an R script with .rds objects, or a workbook.

    RESULTS is a folder that `run` wrote.
    """
    if to == "xlsx":
        print(f"Workbook: {to_xlsx(results, out)}")
        return
    folder = to_r(results, out, data)
    print(f"R script: {folder / 'analysis.R'}")
    print(f"Objects: {', '.join(sorted(path.name for path in folder.glob('*.rds')))}")
    for line in (folder / "analysis.R").read_text("utf-8").splitlines():
        if line.startswith(f"# {NOT_REPEATED}"):
            print(line.removeprefix("# "))


@click.command()
@click.argument("name")
@click.option("--in-r", is_flag=True, help="Write the method in R alone.")
def new_plugin(name: str, in_r: bool) -> None:
    """Write an installable, tested plugin project into ./NAME.

    NAME is what specs will call the method.
    """
    sample = example_data().to_csv(index=False, float_format="%.3f")
    project = write_project(name, Path(), sample, in_r)
    print(f"Wrote {project}, with a working method. Its README.md says what to change. Next:")
    print(f"  cd {project}\n  pip install --editable . pytest")
    print("  eigenspec validate example.yaml\n  pytest")
