"""Commands that read data: run, validate, check and apply."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import click

from eigenspec.cli.listing import warn_of_broken_plugins
from eigenspec.cli.options import option
from eigenspec.errors import EigenspecError, InputError, RUnavailableError
from eigenspec.limits import R_SECONDS
from eigenspec.wording import counted, listed
lazy from eigenspec.api import calls
lazy from eigenspec.api.runs import Run
lazy from eigenspec.engine.cluster import connected
lazy from eigenspec.rbridge.client import shared_r
lazy from eigenspec.report.page import findings_of
lazy from eigenspec.results.folder import named
lazy from eigenspec.results.provenance import input_paths
lazy from eigenspec.running.session import Session
lazy from eigenspec.spec.loader import load_spec
lazy from eigenspec.validation import verdicts
lazy from eigenspec.validation.junit import write_junit

data_option = option(
    "--data", metavar="PATH", help="A file or glob to read in place of the spec's own."
)
no_report_option = click.option("--no-report", is_flag=True, help="Write the tables only.")


@click.command()
@click.argument("spec", type=Path)
@data_option
@option("--out", type=Path, help="The results folder. Default: the spec's name with -results.")
@no_report_option
@option("--workers", type=int, help="Start a local Dask cluster with this many workers.")
@option("--scheduler", metavar="ADDRESS", help="Use the Dask cluster at this address.")
def run(
    spec: Path,
    data: str | None,
    out: Path | None,
    no_report: bool,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Run a spec, and write its tables, figures and report.

    SPEC is the YAML file.
    """
    out = out or Path(f"{_name(spec)}-results")
    with _cluster(workers, scheduler) as client:
        result = calls.run(spec, data=data, out=out, report=not no_report, client=client)
    _summarise(result)
    print(f"Results: {out}" if no_report else f"Report: {out / 'report.html'}")


@click.command()
@click.argument("specs", nargs=-1, type=Path)
@data_option
@option(
    "--out",
    type=Path,
    help="The results folder; for a suite, the folder that holds one for each spec.",
)
@option("--junit", type=Path, help="Write the verdicts to this file as JUnit XML.")
@no_report_option
@option(
    "--time-limit",
    default=[R_SECONDS],
    help="Seconds that R may take for one fit.",
    show_default=True,
)
def validate(
    specs: tuple[Path, ...],
    data: str | None,
    out: Path | None,
    junit: Path | None,
    no_report: bool,
    time_limit: float,
) -> int:
    """Run specs in Python and in R, and compare every table.

    SPECS are YAML files, or folders of them.
    """
    paths = [path for spec in specs for path in _specs_in(spec)]
    if not paths:
        raise InputError("name a spec, or a folder that holds .yaml files.")
    suite = len(paths) > 1 or specs[0].is_dir()
    outcomes: dict[str, verdicts.Validation | Exception] = {}
    for path in paths:
        name = _name(path)
        name += f"-{len(outcomes) + 1}" if name in outcomes else ""
        folder = Path(f"{name}-results") if out is None else out / name if suite else out
        try:
            outcomes[name] = _validate_one(path, data, folder, not no_report, time_limit)
        except EigenspecError as error:
            print(f"Error: {error}", file=sys.stderr)
            outcomes[name] = error
    if junit:
        try:
            write_junit(junit, outcomes)
        except OSError as error:
            raise InputError(f"cannot write {junit}: {error.strerror}.") from None
    statuses = [getattr(outcome, "exit_status", 2) for outcome in outcomes.values()]
    if suite:
        print(f"{statuses.count(0)} of {counted(len(statuses), 'spec')} passed.")
    return next((status for status in (2, 1, 3) if status in statuses), 0)


@click.command()
@click.argument("spec", type=Path)
@data_option
def check(spec: Path, data: str | None) -> None:
    """Check a spec against its data's column names, without fitting.

    SPEC is the YAML file.
    """
    session = Session(load_spec(spec), data)
    planned = session.planner.check()
    input_paths(session)
    analyses = counted(len(session.spec.analyses), "analysis", "analyses")
    print(f"{spec} is valid: {counted(len(session.spec.prepare), 'preparation step')}, {analyses}.")
    if planned and planned[-1][2].open_ended:
        print(
            f"Column names after {planned[-1][0].id} come from the data, and are checked by `run`."
        )


@click.command()
@click.argument("results", type=Path)
@click.argument("data", nargs=-1)
@option(
    "--out",
    type=Path,
    help="The folder for the scores and predictions. Default: the results' name with -scores.",
)
@option(
    "--rows",
    type=click.Choice(["csv", "parquet"]),
    help="Their format. Default: csv, or GeoTIFF for a raster.",
)
def apply(
    results: Path, data: tuple[str, ...], out: Path | None, rows: Literal["csv", "parquet"] | None
) -> None:
    """Score new data with a saved run.

    RESULTS is a folder that `run` wrote. DATA are the new files or a glob, or a YAML file whose
    `data` says how to read them.
    """
    if not data:
        raise InputError(f"name the new data, as in `eigenspec apply {results} new.csv`.")
    folder = named(results)
    out = out or folder.with_name(f"{folder.name.removesuffix('-results')}-scores")
    given = list(data) if data[1:] else data[0]
    for path, outcome in calls.load(results).apply(given, out, rows=rows).items():
        print(f"{path}: {outcome}")


@contextmanager
def _cluster(workers: int | None, scheduler: str | None) -> Iterator[Any]:
    if workers is None and scheduler is None:
        yield None
        return
    with connected(workers, scheduler) as client:
        yield client


def _name(spec: Path) -> str:
    """A spec called spec.yaml goes by its folder's name."""
    return (spec.resolve().parent.name if spec.stem == "spec" else "") or spec.stem


def _specs_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.suffix in (".yaml", ".yml"))
    return sorted(f for f in found if not any(p.startswith(".") for p in f.relative_to(path).parts))


def _validate_one(
    spec: Path, data: str | None, out: Path, report: bool, time_limit: float
) -> verdicts.Validation:
    # If R is absent, the verdicts say so.
    with suppress(RUnavailableError):
        shared_r().start()
    session = calls.open_session(spec, data, None)
    with calls.bound_for(out, session):
        session.context.usage.repeated = True
        result = Run(session.fit(for_figures=report), session)
        validation = result.validation = verdicts.validate(session, time_limit=time_limit)
        result.save(out, report=report)
    _summarise(result)
    for remark in _remarks(validation)[:30]:
        print(f"  {remark}")
    counts = "; ".join(f"{verdict} in {count}" for verdict, count in validation.counts.items())
    print(f"Verdicts, by table: {counts}.")
    print(f"Report: {out / 'report.html'}" if report else f"Results: {out}")
    return validation


def _remarks(validation: verdicts.Validation) -> list[str]:
    """What did not agree. A reason is given once, however many tables and fits it concerns."""
    tables: dict[tuple[str, str], dict[str, list[str]]] = {}
    for model, found in validation.checks:
        if found.verdict not in ("agrees", "no reference"):
            size = found.difference and f"By {found.difference:.2g}, past {found.tolerance:.2g}. "
            reason = f"{size if size and found.verdict == 'differs' else ''}{found.note}"
            tables.setdefault((found.verdict, reason), {}).setdefault(model.title, []).append(
                found.table
            )
    return [
        f"{listed(fits, 6)}: {verdict} in {listed(dict.fromkeys(chain(*fits.values())))}. {reason}"
        for (verdict, reason), fits in tables.items()
    ]


def _summarise(result: Run) -> None:
    warn_of_broken_plugins()
    print(result.fitted.title)
    for fit in result.values():
        for title, finding in findings_of(fit.models):
            print(f"  {title}: {finding}")
    for note in result.fitted.notes:
        print(f"  {note}")
    for title, caution in result.cautions[:30]:
        print(f"  Caution, {title}: {caution}")
