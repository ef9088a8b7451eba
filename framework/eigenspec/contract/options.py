"""The options class is the only statement of what a method or step accepts."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from eigenspec.engine.moments import Weighting


class Options(BaseModel):
    """Give every field a description: help, the schema and the docs are made from it."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )


@dataclass(frozen=True)
class Role:
    """Marks an option that names columns. The framework checks and expands it before `fit`.

    A `number` must be numeric. A `label` is read as typed. `any` keeps the column's own kind.
    An `unread` column is only named, as by `select`, so a stray word in it does no harm.
    """

    kind: Literal["number", "label", "any", "unread"]


class Selector(tuple[str, ...]):
    """`{all_except: [...]}` or `{from: ID}`, until the framework replaces it with names."""

    source: str | None = None

    def as_written(self) -> dict[str, Any]:
        return {"from": self.source} if self.source else {"all_except": list(self)}


def _names(value: Any) -> tuple[str, ...]:
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return (str(value),)
    if isinstance(value, Mapping) or not hasattr(value, "__iter__"):
        raise ValueError("expected a column name or a list of them")
    # A list inside the list is what a YAML alias among other names gives.
    return tuple(name for item in value for name in _names(item))


def _columns(value: Any) -> tuple[str, ...]:
    if isinstance(value, Selector):
        return value
    if not isinstance(value, Mapping):
        if not (names := _names(value)) and not isinstance(value, tuple):
            raise ValueError(
                "expected at least one column; for the default, if it has one, leave it out"
            )
        return names
    if list(value) == ["all_except"]:
        return Selector(_names(value["all_except"]))
    if list(value) != ["from"] or not isinstance(value["from"], str):
        raise ValueError("expected names, globs, {all_except: [...]} or {from: ID}")
    selector = Selector()
    selector.source = value["from"]
    return selector


def _codes_by_column(value: Any) -> tuple[tuple[str, tuple[float, ...]], ...]:
    if not isinstance(value, Mapping | tuple):
        raise ValueError("expected columns with their codes, as in {age: [98, 99]}")
    try:
        return tuple((str(k), tuple(map(float, _names(v)))) for k, v in dict(value).items())
    except ValueError:
        raise ValueError("expected numbers as codes; words go under `missing`") from None


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _beside_spec(path: Path, info: ValidationInfo) -> Path:
    # `Path.expanduser` raises for a name such as ~old.csv.
    expanded = os.path.expanduser(path)  # noqa: PTH111
    return ((info.context or {}).get("folder", Path()) / expanded).absolute()


def one_or_more(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _closed(key: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": {key: schema}, "required": [key],
            "additionalProperties": False}  # fmt: skip


_NAME = {"type": ["string", "number"]}
_NAMES = {"anyOf": [_NAME, {"type": "array", "items": {"type": ["string", "number", "array"]}}]}
_SELECTORS = [_closed("all_except", _NAMES), _closed("from", {"type": "string"})]

Names = Annotated[
    tuple[str, ...], PlainValidator(_names), PlainSerializer(list), WithJsonSchema(_NAMES)
]
_ColumnList = Annotated[
    tuple[str, ...],
    PlainValidator(_columns),
    PlainSerializer(lambda v: v.as_written() if isinstance(v, Selector) else list(v)),
    WithJsonSchema({"anyOf": [*_NAMES["anyOf"], *_SELECTORS], "x-form": "columns"}),
]
_ColumnName = Annotated[str, WithJsonSchema({**_NAME, "x-form": "column"})]

Columns = Annotated[_ColumnList, Role("number")]
Column = Annotated[_ColumnName, Role("number")]
Labels = Annotated[_ColumnList, Role("label")]
Label = Annotated[_ColumnName, Role("label")]
AnyColumns = Annotated[_ColumnList, Role("any")]
AnyColumn = Annotated[_ColumnName, Role("any")]
UnreadColumns = Annotated[_ColumnList, Role("unread")]

# Pairs instead of a dict, so that options stay hashable.
CodesByColumn = Annotated[
    tuple[tuple[str, tuple[float, ...]], ...],
    PlainValidator(_codes_by_column),
    PlainSerializer(lambda pairs: {name: list(codes) for name, codes in pairs}),
    WithJsonSchema({"type": "object", "additionalProperties": _NAMES}),
]
Count = Annotated[int, Field(gt=0), BeforeValidator(_not_boolean)]
Fraction = Annotated[float, Field(gt=0, le=1), BeforeValidator(_not_boolean)]
FilePath = Annotated[Path, AfterValidator(_beside_spec)]
FilePaths = Annotated[
    tuple[FilePath, ...],
    BeforeValidator(one_or_more),
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}}),
]


class AnalysisOptions(Options):
    columns: Columns = Field(
        (),
        description="The variables. Left out: the scores of `input`, or else every numeric "
        "column that has no other role.",
    )


class WeightedOptions(AnalysisOptions):
    weights: Column | None = Field(
        None, description="Sampling weights. Tests then use Kish's effective n."
    )
    frequencies: Column | None = Field(None, description="How often each row occurred.")

    @property
    def weighting(self) -> Weighting:
        return Weighting(self.weights, self.frequencies)


class DataFile(Options):
    """Where a table is and, if that cannot be seen from the file, how to read it."""

    path: FilePaths = Field((), description="A file, a glob (sorted by name) or a list of them.")
    id: Names = Field((), description="Columns carried into every per-row table.")
    missing: Names = Field((), description="Words and codes that mean missing, beyond the usual.")
    missing_in: CodesByColumn = Field(
        (), description="Codes that mean missing in some columns only, as in `{age: [98, 99]}`."
    )
    real: Names = Field((), description="Values that look like missing-value codes but are not.")
    text: Names = Field((), description="Columns to keep as text.")
    numbers: Names = Field((), description="Columns to read as numbers.")
    labels: Names | None = Field(
        None,
        description="Columns of an SPSS or Stata file to read as their value labels. Default: "
        "those that serve only as labels, as `by` does.",
    )
    encoding: str | None = Field(None, description="The text encoding, such as `windows-1252`.")
    separator: str | None = Field(None, description="One character, `tab` or `spaces`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    header: Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)] | None = Field(
        None, description="The line that holds the column names, from 1; 0 if none does."
    )
    footer: int | None = Field(None, ge=0, description="How many lines to ignore at the end.")
    sheet: str | None = Field(
        None, description="The sheet of a workbook, or the table in an .RData or zip file."
    )

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path | list | tuple) else value

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Any:
        mapping = handler.resolve_ref_schema(handler(core_schema))
        mapping.update(type=["object", "string", "array"], items={"type": "string"})
        mapping["x-form"] = "data file"
        return mapping


@cache
def roles_of(options: type[Options]) -> dict[str, Role]:
    """The fields that name columns."""

    def find(annotation: Any) -> Role | None:
        if isinstance(annotation, Role):
            return annotation
        return next(filter(None, map(find, get_args(annotation))), None)

    found = {
        name: next(filter(None, map(find, [*field.metadata, field.annotation])), None)
        for name, field in options.model_fields.items()
    }
    return {name: role for name, role in found.items() if role}


def named_columns(options: Options, *kinds: str) -> tuple[str, ...]:
    """The columns that resolved options name in roles of these kinds; by default all read."""
    names: list[str] = []
    for field, role in roles_of(type(options)).items():
        if (value := getattr(options, field)) and role.kind in (
            kinds or ("number", "label", "any")
        ):
            names += [value] if isinstance(value, str) else value
    return tuple(dict.fromkeys(names))
