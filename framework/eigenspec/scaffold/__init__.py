"""Writes a plugin project that installs, passes its tests and adds a working method."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

lazy import jinja2

from eigenspec.errors import InputError
from eigenspec.hooks import API_VERSION
from eigenspec.registry import registry

TEMPLATES = Path(__file__).with_name("templates")
NAME = re.compile(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*")
LONGEST_NAME = 40


def write_project(name: str, parent: Path, sample: str, in_r: bool = False) -> Path:
    """Write the project into `parent / name`, which must not exist yet. `sample` is CSV text."""
    _check(name)
    values = {"name": name, "package": f"eigenspec_{name.replace('-', '_')}", "in_r": in_r}
    environment = jinja2.Environment(
        keep_trailing_newline=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    files = {"simulated.csv": sample}
    for folder in (TEMPLATES / "common", TEMPLATES / ("r" if in_r else "python")):
        for path in folder.rglob("*.jinja"):
            target = path.relative_to(folder).with_suffix("").as_posix()
            template = environment.from_string(path.read_text("utf-8"))
            files[target.replace("PACKAGE", str(values["package"]))] = template.render(
                values, api=API_VERSION
            )
    project = parent / name
    try:
        project.mkdir()
    except FileExistsError:
        problem = f"{project} exists, so it was left alone. Choose another name, or move it."
        raise InputError(problem) from None
    except OSError as error:
        raise InputError(f"cannot write {project}: {error.strerror}.") from None
    try:
        for target, text in files.items():
            (project / target).parent.mkdir(parents=True, exist_ok=True)
            (project / target).write_text(text, "utf-8")
    except OSError as error:
        shutil.rmtree(project)
        raise InputError(f"cannot write {project}: {error.strerror}.") from None
    return project


def _check(name: str) -> None:
    if not NAME.fullmatch(name) or len(name) > LONGEST_NAME:
        raise InputError(
            f"{name!r} cannot name a method. Use up to {LONGEST_NAME} lower-case letters, digits "
            "and underscores, starting with a letter, as in `robust_pca`."
        )
    # Its package would hide the built-in methods, or its results a run's comparisons.
    reserved = name in ("methods", "builtin", "comparisons")
    if reserved or any(name in registry().entries[kind] for kind in ("method", "step")):
        raise InputError(f"the name {name!r} is taken. Choose another, such as `my_{name}`.")
