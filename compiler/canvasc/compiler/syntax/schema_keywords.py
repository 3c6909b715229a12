"""The JSON Schema keywords that are understood, and the values that each may have."""

import math
import re
import warnings
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from ..ir.schemas import Bounds

TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")

_NUMBER_BOUNDS = {
    "minimum": "ge",
    "maximum": "le",
    "exclusiveMinimum": "gt",
    "exclusiveMaximum": "lt",
    "multipleOf": "multiple_of",
}
# For each type, the keyword of pydantic's `Field` that enforces each limit.
BOUNDS = {
    "string": {
        "minLength": "min_length",
        "maxLength": "max_length",
        "pattern": "pattern",
    },
    "array": {"minItems": "min_length", "maxItems": "max_length"},
    "number": _NUMBER_BOUNDS,
    "integer": _NUMBER_BOUNDS,
}


class Expected(NamedTuple):
    description: str
    accepts: Callable[[Any], object]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 10**300


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_pattern(value: Any) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(value)
    except (re.error, TypeError, RecursionError, OverflowError):
        return False
    return True


_VALUES = {
    "title description format $ref": Expected("text", lambda v: isinstance(v, str)),
    "properties $defs definitions": Expected(
        "an object", lambda v: isinstance(v, dict)
    ),
    "items additionalProperties": Expected(
        "one schema", lambda v: isinstance(v, dict | bool)
    ),
    "enum anyOf oneOf allOf": Expected(
        "a list that is not empty", lambda v: isinstance(v, list) and v
    ),
    "required": Expected("a list of field names, beside `properties`", _are_names),
    "type": Expected("a type's name", lambda v: isinstance(v, str) or _are_names(v)),
    "pattern": Expected("a regular expression that Python accepts", _is_pattern),
    "minLength maxLength minItems maxItems": Expected(
        "a whole number, without quotes",
        lambda v: _is_number(v) and 0 <= v < 2**31 and v == int(v),
    ),
    "minimum maximum exclusiveMinimum exclusiveMaximum": Expected(
        "a number, without quotes", _is_number
    ),
    "multipleOf": Expected("a number above 0", lambda v: _is_number(v) and v > 0),
    "nullable": Expected("true or false", lambda v: isinstance(v, bool)),
    "const default examples example deprecated readOnly writeOnly propertyOrdering"
    " $schema $id $comment": Expected("anything", lambda v: True),
}
KEYWORDS = {name: value for names, value in _VALUES.items() for name in names.split()}


def implied_type(raw: dict[str, Any]) -> str:
    """Empty if the keywords suit any type."""
    if raw.keys() & {"properties", "required", "additionalProperties"}:
        return "object"
    if "items" in raw:
        return "array"
    return next((name for name, limits in BOUNDS.items() if raw.keys() & limits), "")


def bounds_of(type_name: str, raw: dict[str, Any]) -> Bounds:
    names = BOUNDS.get(type_name, {})
    bounds = {name: raw[keyword] for keyword, name in names.items() if keyword in raw}
    # pydantic bounds a length or an int by whole numbers only.
    for name in bounds.keys() - {"pattern"} if type_name != "number" else ():
        if name == "multiple_of":
            bounds[name] = Fraction(str(bounds[name])).numerator
        else:
            bounds[name] = (math.ceil if name in ("ge", "lt") else math.floor)(
                bounds[name]
            )
    return tuple(bounds.items())
