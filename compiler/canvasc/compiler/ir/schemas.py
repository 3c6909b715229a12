"""The shapes of JSON values: of a model's structured reply, and of any key."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

# Bounds are keywords of pydantic's `Field`, such as ("ge", 1).
Bounds = tuple[tuple[str, str | int | float], ...]


@dataclass(frozen=True)
class Scalar:
    type: Literal["string", "integer", "number", "boolean", "null", "any"]
    bounds: Bounds = ()
    # These are the values of an `enum`.
    choices: tuple[str | float | bool | None, ...] = ()
    # Only a run can tell what a service sends, so each read inside such a value is checked.
    is_from_service: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Collection:
    """A collection is a list, or an object whose field names are not known."""

    type: Literal["array", "object"]
    item: Schema
    bounds: Bounds = ()


@dataclass(frozen=True)
class Either:
    options: tuple[Scalar | Collection | Record, ...]


class Property(NamedTuple):
    schema: Schema
    required: bool
    description: str
    default: Any


# Records are compared by identity, so that a definition that is used twice gives one class.
@dataclass(frozen=True, eq=False)
class Record:
    title: str
    description: str
    properties: dict[str, Property]
    extra: Literal["ignore", "allow", "forbid"]
    # ADK leaves the null fields out of a model's reply. Other objects keep them.
    keeps_nulls: bool = field(default=False, kw_only=True)


Schema = Scalar | Collection | Either | Record

ANYTHING = Scalar("any")
SERVICE_DATA = Scalar("any", is_from_service=True)
TEXT = Scalar("string")
NULL = Scalar("null")
LIST = Collection("array", ANYTHING)
# A file in the state describes bytes that are kept outside it.
FILE = Record(
    "File",
    "",
    {
        "name": Property(TEXT, True, "", None),
        "mimeType": Property(TEXT, True, "", None),
        "size": Property(Scalar("integer"), True, "", None),
        "sha256": Property(TEXT, True, "", None),
    },
    "ignore",
)
FILES = Collection("array", FILE)


def options_of(schema: Schema) -> tuple[Scalar | Collection | Record, ...]:
    return schema.options if isinstance(schema, Either) else (schema,)


def as_json_schema(schema: Schema) -> dict[str, Any]:
    """Returns the types, fields and choices of a schema as JSON Schema, without its bounds."""
    match schema:
        case Either(options):
            return {"anyOf": [as_json_schema(option) for option in options]}
        case Record(properties=properties):
            fields = {name: as_json_schema(p.schema) for name, p in properties.items()}
            return {"type": "object", "properties": fields}
        case Collection("array", item):
            return {"type": "array", "items": as_json_schema(item)}
        case Scalar(choices=choices) if choices:
            return {"enum": list(choices)}
    return {} if schema.type == "any" else {"type": schema.type}


def is_nullable(schema: Schema) -> bool:
    return any(
        option in (NULL, ANYTHING, SERVICE_DATA) for option in options_of(schema)
    )
