"""Makes up the result of a step whose function has yet to be written."""

from collections.abc import Callable
from types import NoneType, UnionType
from typing import (
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

# This knows both its own TypedDict and that of `typing`.
from typing_extensions import is_typeddict

_JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    dict: "object",
    NoneType: "null",
}


def result_schema(function: Callable[..., Any]) -> dict[str, Any]:
    """Returns the JSON Schema of a function's return annotation."""
    return _schema_of(get_type_hints(function).get("return"))


def _schema_of(annotation: Any) -> dict[str, Any]:
    """Pydantic would do this, but before Python 3.12 it refuses `typing.TypedDict`."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if is_typeddict(annotation):
        fields = get_type_hints(annotation).items()
        properties = {name: _schema_of(field) for name, field in fields}
        return {"type": "object", "properties": properties}
    if origin is list:
        items = _schema_of(arguments[0] if arguments else None)
        # A file that was made up would have no bytes, so a list of files is empty.
        is_files = {"mimeType", "sha256"} <= items.get("properties", {}).keys()
        return {"const": []} if is_files else {"type": "array", "items": items}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [_schema_of(option) for option in arguments]}
    return {"type": _JSON_TYPES[origin]} if origin in _JSON_TYPES else {}
