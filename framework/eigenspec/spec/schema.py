"""Options as JSON Schema, and that schema in words for help, messages and docs."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from pydantic import BaseModel

from eigenspec.registry import registry
from eigenspec.spec.sections import AnalysisKeys, StepKeys, Top

Schema = dict[str, Any]

_FORMS = {"boolean": "true or false", "integer": "a whole number", "number": "a number",
          "string": "text", "array": "a list", "object": "a mapping"}  # fmt: skip
_BOUNDS = {"exclusiveMinimum": "above", "minimum": "from", "exclusiveMaximum": "below",
           "maximum": "up to"}  # fmt: skip
_OWN_FORMS = {"column": "a column", "columns": "columns", "data file": "a file, with `data`'s keys"}


class Option(NamedTuple):
    form: str
    # As it would be written in a spec; `required`, or empty if there is none.
    default: str
    description: str
    schema: Schema


def json_schema(model: type[BaseModel]) -> Schema:
    """The model's schema with its references written out."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            node = {**definitions[node["$ref"].rpartition("/")[2]], **node}
        return {key: inline(value) for key, value in node.items() if key != "$ref"}

    return inline(schema)


def allowed_values(schema: Schema) -> list[str]:
    own = schema.get("enum", [schema["const"]] if "const" in schema else [])
    return [*map(str, own), *(v for s in schema.get("anyOf", []) for v in allowed_values(s))]


def _form(schema: Schema) -> str:
    if "x-form" in schema:
        return _OWN_FORMS[schema["x-form"]]
    if "anyOf" in schema:
        forms = (_form(branch) for branch in schema["anyOf"] if branch.get("type") != "null")
        return " | ".join(dict.fromkeys(forms))
    if values := allowed_values(schema):
        return " | ".join(values)
    if "properties" in schema:
        return "{" + ", ".join(f"{k}: {_form(s)}" for k, s in schema["properties"].items()) + "}"
    types = schema.get("type", "string")
    form = _FORMS[types if isinstance(types, str) else types[0]]
    if types == "array" and allowed_values(schema.get("items", {})):
        return f"a list of {_form(schema['items'])}"
    return " ".join(
        [form, *(f"{word} {schema[k]:g}" for k, word in _BOUNDS.items() if k in schema)]
    )


def describe_options(model: type[BaseModel]) -> dict[str, Option]:
    schema = json_schema(model)

    def default(name: str, value: Any) -> str:
        if name in schema.get("required", ()):
            return "required"
        if value in (None, [], {}) or isinstance(value, dict):
            return ""
        return json.dumps(value).replace('"', "")

    return {
        name: Option(_form(s), default(name, s.get("default")), s.get("description", ""), s)
        for name, s in schema["properties"].items()
    }


def spec_schema() -> Schema:
    """The schema of a whole spec, with every installed method and step."""
    schema = json_schema(Top)
    for section, kind, keys in (
        ("prepare", "step", StepKeys),
        ("analyses", "method", AnalysisKeys),
    ):
        common = json_schema(keys)["properties"]
        names = registry().usable(kind)
        branches = []
        for name in names:
            own = json_schema(registry().load(kind, name).options)
            required = own.pop("required", [])
            own["properties"] = common | own["properties"]
            # A required option may be given under `for_each` instead.
            own["anyOf"] = [{"required": required}, {"required": ["for_each"]}]
            branches.append({"if": {"properties": {"method": {"const": name}}}, "then": own})
        schema["properties"][section]["items"] = {
            "type": "object",
            "required": ["method"],
            "properties": {"method": {"enum": names}},
            "allOf": branches,
        }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "eigenspec",
    }
