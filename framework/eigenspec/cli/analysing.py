"""Commands that read data: run, validate, check and apply."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from eigenspec.cli.listing import warn_of_broken_plugins
from eigenspec.errors import EigenspecError, InputError, RUnavailableError
from eigenspec.wording import counted, listed

if TYPE_CHECKING:
    from eigenspec.api import Run
    from eigenspec.validation.verdicts import Validation


def run(
    spec: Path,
    /,
    *,
    data: str | None = None,
    out: Path | None = None,
    no_report: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Run a spec, and write its tables, figures and report.

    Args:
        spec: The YAML file.
        data: A file or glob to read in place of the spec's own.
        out: The results folder. Default: the spec's name with `-results`.
        no_report: Write the tables only.
        workers: Start a local Dask cluster with this many workers.
        scheduler: Use the Dask cluster at this address.
    """
    from eigenspec import api

    out = out or Path(f"{_name(spec)}-results")
    with _cluster(workers, scheduler) as client:
        result = api.run(spec, data=data, out=out, report=not no_report, client=client)
    _summarise(result)
    print(f"Results: {out}" if no_report else f"Report: {out / 'report.html'}")


def validate(
    *specs: Path,
    data: str | None = None,
    out: Path | None = None,
    junit: Path | None = None,
    no_report: bool = False,
    time_limit: float = 600,
) -> int:
    """Run specs in Python and in R, and compare every table.

    Args:
        specs: YAML files, or folders of them.
        data: A file or glob to read in place of the specs' own.
        out: The results folder; for a suite, the folder that holds one for each spec.
        junit: Write the verdicts to this file as JUnit XML.
        no_report: Write the tables only.
        time_limit: Seconds that R may take for one fit.
    """
    from eigenspec.validation.junit import write_junit

    paths = [path for spec in specs for path in _specs_in(spec)]
    if not paths:
        raise InputError("name a spec, or a folder that holds .yaml files.")
    suite = len(paths) > 1 or specs[0].is_dir()
    outcomes: dict[str, Validation | Exception] = {}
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


def check(spec: Path, /, *, data: str | None = None) -> None:
    """Check a spec against its data's column names, without fitting.

    Args:
        spec: The YAML file.
        data: A file or glob to read in place of the spec's own.
    """
    from eigenspec.results.provenance import input_paths
    from eigenspec.running.session import Session
    from eigenspec.spec.loader import load_spec

    session = Session(load_spec(spec), data)
    planned = session.planner.check()
    input_paths(session)
    analyses = counted(len(session.spec.analyses), "analysis", "analyses")
    print(f"{spec} is valid: {counted(len(session.spec.prepare), 'preparation step')}, {analyses}.")
    if planned and planned[-1][2].open_ended:
        print(
            f"Column names after {planned[-1][0].id} come from the data, and are checked by `run`."
        )


def apply(
    results: Path,
    *data: str,
    out: Path | None = None,
    rows: Literal["csv", "parquet"] | None = None,
) -> None:
    """Score new data with a saved run.

    Args:
        results: A folder that `run` wrote.
        data: The new files or glob, or a YAML file whose `data` says how to read them.
        out: The folder to write the scores and predictions to. Default: the results folder's name
            with `-scores`.
        rows: Their format. Default: csv, or GeoTIFF for a raster.
    """
    from eigenspec import api
    from eigenspec.results.folder import named

    if not data:
        raise InputError(f"name the new data, as in `eigenspec apply {results} new.csv`.")
    folder = named(results)
    out = out or folder.with_name(f"{folder.name.removesuffix('-results')}-scores")
    given = list(data) if data[1:] else data[0]
    for path, outcome in api.load(results).apply(given, out, rows=rows).items():
        print(f"{path}: {outcome}")


@contextmanager
def _cluster(workers: int | None, scheduler: str | None) -> Iterator[Any]:
    if workers is None and scheduler is None:
        yield None
        return
    from eigenspec.engine.cluster import connected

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
) -> "Validation":
    from eigenspec.rbridge.client import shared_r

    # If R is absent, the verdicts say so.
    with suppress(RUnavailableError):
        shared_r().start()
    from eigenspec.api.calls import open_session
    from eigenspec.api.runs import Run
    from eigenspec.validation.verdicts import validate

    session = open_session(spec, data, None, out)
    session.context.usage.repeated = True
    result = Run(session.fit(for_figures=report), session)
    validation = result.validation = validate(session, time_limit=time_limit)
    result.save(out, report=report)
    _summarise(result)
    for remark in _remarks(validation)[:30]:
        print(f"  {remark}")
    counts = "; ".join(f"{verdict} in {count}" for verdict, count in validation.counts.items())
    print(f"Verdicts, by table: {counts}.")
    print(f"Report: {out / 'report.html'}" if report else f"Results: {out}")
    return validation


def _remarks(validation: "Validation") -> list[str]:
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


def _summarise(result: "Run") -> None:
    from eigenspec.report.page import findings_of

    warn_of_broken_plugins()
    print(result.fitted.title)
    for fit in result.values():
        for title, finding in findings_of(fit.models):
            print(f"  {title}: {finding}")
    for note in result.fitted.notes:
        print(f"  {note}")
    for title, caution in result.cautions[:30]:
        print(f"  Caution, {title}: {caution}")
