"""The three ways to get results. What is not needed to open the data is imported after that."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eigenspec.engine.executor import Executor
from eigenspec.engine.threads import cores
from eigenspec.running.files import Files
from eigenspec.spec.loader import read_outline
lazy from eigenspec.api.fits import Fit
lazy from eigenspec.api.runs import Run
lazy from eigenspec.results.folder import check_destination
lazy from eigenspec.results.provenance import input_paths
lazy from eigenspec.results.saved import load_fits
lazy from eigenspec.running.session import Session
lazy from eigenspec.running.workers import cluster_for


def fit(method: str, data: Any, *, seed: int = 0, client: Any = None, **options: Any) -> Fit:
    """Fit one method.

    Args:
        method: Its name, as in a spec.
        data: A pandas or Polars frame, an array (columns x1, x2, ...), a path, or a mapping with
            the keys of a spec's `data`, where a frame may stand for a path.
        seed: Drives every random choice.
        client: A Dask client to run on.
        **options: The method's options, and `by` or `for_each`.
    """
    spec: dict[str, Any] = {"seed": seed, "analyses": [{"method": method, **options}]}
    if isinstance(data, Mapping):
        spec["data"], given = dict(data), None
        for key in {"path", "correlation", "covariance"} & {*data}:
            if not isinstance(data[key], str | Path | list):
                given, spec["data"][key] = data[key], "frame"
        data = given
    return next(iter(run(spec, data=data, client=client).values()))


def run(
    spec: str | Path | Mapping[str, Any],
    *,
    data: Any = None,
    out: str | Path | None = None,
    report: bool = True,
    client: Any = None,
) -> Run:
    """Run a spec.

    Args:
        spec: A YAML file, or the same content as a mapping.
        data: A path, frame or array to use in place of the spec's own.
        out: The results folder to write. Without it, nothing is written.
        report: Whether that folder gets figures and a report.
        client: A Dask client to run on.
    """
    session = open_session(spec, data, client)
    if out is None:
        return Run(session.fit(), session)
    with bound_for(Path(out), session):
        result = Run(session.fit(for_figures=report), session)
        result.save(out, report=report)
    return result


def load(folder: str | Path) -> Run:
    """Reopen a results folder. Nothing in it is run as code."""
    return Run(load_fits(Path(folder)), folder=Path(folder))


def open_session(spec: Any, data: Any, client: Any) -> Session:
    """Check the spec and the data's header, before any long work."""
    outline = read_outline(spec)
    top = outline.top
    if client is None:
        files = Files(Executor(), top.seed, top.data)
        if cores() > 1 and not top.data.matrix_form:
            files.open_early(data, top)
        loaded = outline.checked()
    else:
        loaded = outline.checked()
        files = Files(cluster_for(loaded, client), top.seed, top.data)
    return Session(loaded, data, files)


@contextmanager
def bound_for(out: Path, session: Session) -> Iterator[None]:
    """Around a run that will be saved: checks the destination first, and hashes the inputs."""
    inputs = input_paths(session)
    check_destination(out, inputs)
    session.context.usage.repeated = session.spec.output.rows != "none"
    with session.files.fingerprints.taking(inputs):
        yield
