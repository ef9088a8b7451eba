"""What run.json records: the resolved spec, versions, and fingerprints of the inputs."""

from __future__ import annotations

import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from eigenspec.contract.options import DataFile
from eigenspec.reading.source import find_files
from eigenspec.results.saved import written_options
from eigenspec.running.fingerprints import Fingerprints
from eigenspec.running.session import Session
from eigenspec.spec.loader import Section
lazy from eigenspec.results.folder import replacing

LIBRARIES = ("eigenspec", "numpy", "scipy", "polars", "pyarrow")


def versions() -> dict[str, str]:
    def of(name: str) -> str:
        # Reading a distribution's metadata takes a millisecond or more.
        return getattr(sys.modules.get(name), "__version__", None) or version(name)

    return {"python": platform.python_version(), **{name: of(name) for name in LIBRARIES}}


def input_paths(session: Session) -> list[Path]:
    """The spec and every file that it names."""

    def named() -> Iterator[Path]:
        yield from session.paths_read
        for section in [*session.spec.prepare, *session.spec.analyses]:
            for value in (v for _, options in section.variants for v in vars(options).values()):
                if isinstance(value, DataFile):
                    with section.place.blamed(section.id):
                        yield from find_files(value.path)
                elif isinstance(value, Path) and value.is_file():
                    yield value

    return list(dict.fromkeys(named()))


@contextmanager
def recorded(
    folder: Path,
    inputs: list[Path],
    fingerprints: Fingerprints,
    record: dict[str, Any],
    source: Path | None = None,
) -> Iterator[Path]:
    """`replacing`, with the time, versions and fingerprints added to the record.

    `source` is a results folder that was read, and so must not be replaced.
    """
    with fingerprints.taking(inputs):
        created = datetime.now(UTC).isoformat(timespec="seconds")
        record |= {"created": created, "versions": versions()}
        with replacing(folder, [*inputs, *filter(None, [source])], record) as draft:
            yield draft
            record["inputs"] = [fingerprints.of(path) for path in inputs]


def resolved_spec(session: Session) -> dict[str, Any]:
    """The spec with every default filled in and every glob of columns expanded."""
    spec, fitted = session.spec, session.fitted

    def resolved(section: Section) -> dict[str, Any]:
        models = [model for model in fitted.models if model.id == section.id]
        same = all(model.options == models[0].options for model in models)
        options = written_options(models[0].options if same else section.variants[0][1])
        for_each = {
            key: list({repr(v[key]): v[key] for v, _ in section.variants}.values())
            for key in section.variants[0][0]
        }
        keys = {
            "input": section.input,
            "by": section.by,
            "for_each": for_each,
            "figures": section.figures,
        }
        return {
            "method": section.method,
            "id": section.id,
            **{key: value for key, value in keys.items() if value},
            **{key: value for key, value in options.items() if key not in for_each},
        }

    return {
        "title": spec.title,
        "seed": spec.seed,
        "data": written_options(spec.data),
        "prepare": [resolved(section) for section in spec.prepare],
        "analyses": [resolved(section) for section in spec.analyses],
        "output": written_options(spec.output),
    }
