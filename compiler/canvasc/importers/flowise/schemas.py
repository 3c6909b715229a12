"""Turns the tables in which Flowise describes structured output into JSON Schemas."""

from collections.abc import Sequence
from typing import Any

from ..reading.fields import as_object, as_text
from ..result import Json
from .export import Node, decoded, is_on, rows

_SCALARS = ("string", "number", "integer", "boolean")
_ANY_OBJECT = {"type": "object", "additionalProperties": True}


def reply_schema(node: Node) -> Json | None:
    """Returns the schema of a model's reply, or None if it answers in text."""
    if node.kind == "conditionAgent":
        choices = list(dict.fromkeys(filter(None, scenarios_of(node))))
        return object_of({"output": {"type": "string", "enum": choices or ["other"]}})
    fields = {}
    for row in rows(node.setting("StructuredOutput")):
        if name := as_text(row.get("key")).strip():
            fields[name] = _described(_field_of(row), row)
    return object_of(fields) if fields else None


def scenarios_of(node: Node) -> list[str]:
    return [as_text(row.get("scenario")) for row in rows(node.setting("Scenarios"))]


def object_of(fields: Json, optional: Sequence[str] = ()) -> Json:
    schema: Json = {"type": "object", "properties": fields}
    if required := [name for name in fields if name not in optional]:
        schema["required"] = required
    return schema


def part_of(schema: Json, path: Sequence[str | int]) -> Json | None:
    """Returns the schema of a part of a value, which is None if it can have no such part."""
    for step in path:
        if not schema.get("type") or schema.get("additionalProperties"):
            return {}
        if isinstance(step, int) and schema["type"] == "array":
            schema = schema.get("items", {})
        elif step in schema.get("properties", ()):
            schema = schema["properties"][step]
        else:
            return None
    return schema


def field_schema(written: Any) -> Json:
    """Reads one field of a "JSON Schema" in the editor, where an example will do too."""
    if isinstance(written, list):
        return {"type": "array", "items": field_schema(written[0]) if written else {}}
    if not isinstance(written, dict):
        return {
            "type": {bool: "boolean", int: "number", float: "number"}.get(
                type(written), "string"
            )
        }
    type_ = written.get("type")
    if type_ in _SCALARS:
        schema: Json = {"type": type_}
    elif type_ == "array":
        schema = {"type": "array", "items": field_schema(written.get("items", ""))}
    elif type_ == "object":
        schema = _object_with(as_object(written.get("properties")))
    elif isinstance(type_, str | list):
        schema = {"type": "string"}
    else:
        return _object_with(written)
    return _described(schema, written)


def _field_of(row: Json) -> Json:
    type_ = row.get("type")
    if type_ == "stringArray":
        return {"type": "array", "items": {"type": "string"}}
    if type_ == "enum":
        values = [value.strip() for value in as_text(row.get("enumValues")).split(",")]
        return {"type": "string", "enum": list(dict.fromkeys(values))}
    if type_ == "jsonArray":
        item = field_schema(as_object(decoded(row.get("jsonSchema"))))
        return item if item["type"] == "array" else {"type": "array", "items": item}
    return {"type": type_ if type_ in _SCALARS else "string"}


def _object_with(fields: Json) -> Json:
    if not fields:
        return dict(_ANY_OBJECT)
    optional = [
        name for name in fields if is_on(as_object(fields[name]).get("optional"))
    ]
    return object_of({name: field_schema(fields[name]) for name in fields}, optional)


def _described(schema: Json, written: Json) -> Json:
    description = as_text(written.get("description")).strip()
    return schema | {"description": description} if description else schema
