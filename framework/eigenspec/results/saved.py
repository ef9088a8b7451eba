"""The stored form of a run's fits: JSON and raw arrays in a zip. See docs/results.md."""

from __future__ import annotations

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
lazy import polars as pl

from eigenspec.contract.method import Changes
from eigenspec.contract.options import Options, roles_of
from eigenspec.contract.result import Model, Projection, Result, Table
from eigenspec.errors import InputError
from eigenspec.packing import pack, unpack
from eigenspec.registry import registry
from eigenspec.running.fitted import Fitted
from eigenspec.running.preparation import Prepared
from eigenspec.spec.sections import Data

FILE = "fits.zip"
FORMAT_VERSION = 1


def written_options(options: Options) -> dict[str, Any]:
    """As a spec would have them. An empty list of columns is written by leaving it out."""
    empty = {name for name in roles_of(type(options)) if _is_empty(getattr(options, name))}
    return options.model_dump(mode="json", exclude=empty)


def _is_empty(value: Any) -> bool:
    return type(value) is tuple and not value


def _fields(value: Any, *left_out: str) -> dict[str, Any]:
    names = value.__dataclass_fields__
    return {name: getattr(value, name) for name in names if name not in left_out}


def _encode(value: Any) -> tuple[str, Any]:
    if isinstance(value, Table):
        columns = list(value.values.values())
        if columns and all(isinstance(c, np.ndarray) and c.dtype == float for c in columns):
            matrix = {"names": list(value.values), "matrix": value.array}
            return "matrix_table", _fields(value, "values") | matrix
        return "table", _fields(value)
    if isinstance(value, Result | Projection | Changes):
        return type(value).__name__.lower(), _fields(value)
    if isinstance(value, pl.DataFrame):
        return "frame", np.frombuffer(value.write_ipc(None).getvalue(), np.uint8)
    raise TypeError(f"a result's state cannot hold a {type(value).__name__}")


def _matrix_table(content: dict[str, Any]) -> Table:
    values = dict(zip(content.pop("names"), content.pop("matrix").T, strict=True))
    return Table(values=values, **content)


def _frame(content: Any) -> Any:
    return pl.read_ipc(content.tobytes())


_DECODERS: dict[str, Any] = {
    "table": lambda content: Table(**content),
    "matrix_table": _matrix_table,
    "result": lambda content: Result(**content),
    "projection": lambda content: Projection(**content),
    "changes": lambda content: Changes(**content),
    "frame": _frame,
}


def save_fits(folder: Path, fitted: Fitted) -> None:
    position = {id(model): at for at, model in enumerate(fitted.models)}
    models = [
        _fields(model)
        | {"options": written_options(model.options), "input": position.get(id(model.input))}
        for model in fitted.models
    ]
    content = _fields(fitted, "analyses") | {
        "data": written_options(fitted.data),
        "steps": [{"changes": step.changes, "kinds": step.kinds} for step in fitted.steps],
        "models": models,
    }
    with zipfile.ZipFile(folder / FILE, "w") as archive:
        member: Any = archive.open("arrays.bin", "w", force_zip64=True)
        # A thousand fits have ten thousand small arrays, and each write to a zip is dear.
        with io.BufferedWriter(member, 1 << 20) as arrays:
            manifest = {"version": FORMAT_VERSION, "content": pack(content, arrays.write, _encode)}
        text = json.dumps(manifest, check_circular=False)
        archive.writestr("fits.json", text, zipfile.ZIP_DEFLATED, 1)


def load_fits(folder: Path) -> Fitted:
    path = folder / FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no saved fits. Name a folder that `eigenspec run` wrote.")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read("fits.json"))
            if manifest["version"] > FORMAT_VERSION:
                raise InputError(
                    f"saved in format {manifest['version']} by a newer eigenspec; this one reads "
                    f"up to format {FORMAT_VERSION}. Upgrade eigenspec."
                )
            return _restore(unpack(manifest["content"], archive.read("arrays.bin"), _DECODERS))
    except InputError as error:
        raise error.at(str(path)) from None
    except Exception as error:  # A damaged file can fail anywhere, and in any way.
        problem = f"the file is damaged ({type(error).__name__}: {error})."
        raise InputError(f"{problem} Restore it, or run the spec again.").at(str(path)) from None


def _restore(content: dict[str, Any]) -> Fitted:
    steps = content.pop("steps")
    models: list[Model[Any]] = []
    for at, stored in enumerate(content.pop("models")):
        declared = registry().load("step" if at < len(steps) else "method", stored["method"])
        stored["options"] = declared.options.model_validate(stored["options"])
        stored["input"] = None if stored["input"] is None else models[stored["input"]]
        models.append(Model(**stored))
    analyses: dict[str, list[Model[Any]]] = {}
    for model in models[len(steps) :]:
        analyses.setdefault(model.id, []).append(model)
    content["data"] = Data.model_validate(content["data"])
    prepared = [Prepared(model, **step) for model, step in zip(models, steps, strict=False)]
    return Fitted(steps=prepared, analyses=analyses, **content)
