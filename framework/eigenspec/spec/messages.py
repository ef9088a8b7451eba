"""Turns pydantic's findings into a sentence with a line number."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from eigenspec.errors import InputError
from eigenspec.spec.document import Document, KeyPath
from eigenspec.spec.schema import allowed_values, describe_options
from eigenspec.wording import choices


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def validated[ModelT: BaseModel](
    model: type[ModelT],
    content: Any,
    document: Document,
    path: KeyPath,
    folder: Path,
    other_keys: Iterable[str] = (),
) -> ModelT:
    try:
        return model.model_validate(content, context={"folder": folder})
    except ValidationError as error:
        # A misspelt key also leaves one missing, and the misspelling is the better clue.
        findings = sorted(error.errors(), key=lambda f: f["type"] != "extra_forbidden")
        where, problem = _explain(model, findings[0], list(other_keys))
        raise InputError(problem).at(document.place((*path, *where))) from None


def _nested(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_nested, get_args(annotation))), None)


def _explain(
    model: type[BaseModel], finding: Mapping[str, Any], other_keys: list[str]
) -> tuple[KeyPath, str]:
    where, kind, found = finding["loc"], finding["type"], finding["input"]
    key = None
    for depth, part in enumerate(where):
        if key is not None:
            fields = dict(zip(keys_of(model), model.model_fields.values(), strict=True))
            inner = _nested(fields[key].annotation) if key in fields else None
            # What follows a key may be a list position, or the name of a branch of a union.
            if inner is None or (part not in keys_of(inner) and depth < len(where) - 1):
                continue
            if part not in keys_of(inner) and kind != "extra_forbidden":
                break
            model, other_keys = inner, []
        key = part
    if kind == "extra_forbidden":
        return where, f"unknown key {key!r}. {choices(str(key), [*keys_of(model), *other_keys])}"
    option = describe_options(model).get(str(key))
    if kind == "missing":
        return where, f"`{key}` is missing. {option.description if option else ''}".strip()
    shown = "nothing" if found is None else repr(found)
    shown = shown if len(shown) < 80 else f"{shown[:77]}..."
    subject = f"`{key}`" if key else "this"
    if kind == "value_error":
        reason = finding["msg"].removeprefix("Value error, ").rstrip(".")
        if isinstance(found, Mapping) and "expected" not in reason:
            return where, f"{reason}."
        return where, f"{subject} is {shown}: {reason}."
    if kind in ("string_pattern_mismatch", "string_too_long") and key == "id":
        return (
            where,
            f"`id` is {shown}: it names a folder, so use up to 64 letters, digits, - or _.",
        )
    if kind == "list_type" and isinstance(found, Mapping):
        return where, f"{subject} is a list: start each entry with `- `."
    if option is None or (kind == "dict_type" and isinstance(where[-1], int)):
        return where, f"found {shown} where keys and values were expected, as in `method: pca`."
    hint = choices(str(found), allowed_values(option.schema)).partition("Allowed")[0]
    if isinstance(found, list) and "for_each" in other_keys and "list" not in option.form:
        hint = f"For a fit with each, write `for_each: {{{key}: [...]}}`. "
    return where, f"{subject} cannot be {shown}. {hint}Allowed: {option.form}."
