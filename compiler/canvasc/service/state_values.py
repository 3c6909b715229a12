"""Reads the values that a person types for keys of the state, and checks them.

A value is JSON, unless the key holds text. What is known of a key comes from the compiler,
and else from the value that it has now.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from ..compiler.diagnostics import closest, code_span, listed
from ..compiler.ir.schemas import Collection, Record, Scalar, Schema, options_of
from ..errors import InvalidState
from ..shim.core.inputs import has_type, is_among

_KINDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
_NOT_JSON = object()


def value_from(key: str, text: str, schemas: Sequence[Schema], now: Any = None) -> Any:
    """Returns the value that the text stands for, unless it fits none of the schemas."""
    options = [option for schema in schemas for option in options_of(schema)]
    data, types = _parsed(text), {_type_of(option) for option in options}
    if not types or "any" in types:
        if isinstance(now, str) and not isinstance(data, str):
            return text
        if data is _NOT_JSON and now is not None:
            kind = next(name for name in _KINDS if has_type(now, name))
            kind = "number" if kind == "integer" else kind
            _refuse(f"{code_span(key)} holds {_KINDS[kind]}", text)
        return text if data is _NOT_JSON else data
    readings = [text] if data is _NOT_JSON else [data, text]
    if isinstance(data, str):
        readings = [data]
    for value in readings:
        if not _fault_among(value, options, key):
            return value
    # The first reading is the one that was most likely meant.
    fault = _fault_among(readings[0], options, key)
    raise InvalidState(str(fault), "write a value as JSON, unless it is text")


def last_of(given: str | list[str]) -> str:
    """A key that was given more than once has a list, of which the last counts."""
    return given if isinstance(given, str) else given[-1]


def check_is_known(key: str, known: Iterable[str], may_be_other: bool) -> None:
    """Refuses a misspelt key. With `may_be_other`, Python may read keys that are not known."""
    keys = sorted(known)
    if key in keys:
        return
    if meant := closest(key, keys):
        hint = f"did you mean {code_span(meant)}?"
    elif may_be_other:
        return
    else:
        hint = f"the keys are {listed(keys)}" if keys else "leave it out"
    raise InvalidState(f"no key {code_span(key)} is used here", hint)


def kind_text(schemas: Sequence[Schema]) -> str:
    """Returns, for example, "a number or null". It is empty if the key may hold anything."""
    options = [option for schema in schemas for option in options_of(schema)]
    if any(_type_of(option) == "any" for option in options):
        return ""
    return " or ".join(dict.fromkeys(map(_expected, options)))


def _parsed(text: str) -> Any:
    try:
        value = json.loads(text)
        # The store cannot keep NaN, or a number that is too large to be finite.
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return _NOT_JSON
    return value


def _refuse(expected: str, text: str) -> NoReturn:
    raise InvalidState(
        f"{expected}, and {code_span(text)} is not JSON", "write it as JSON"
    )


def _type_of(option: Scalar | Collection | Record) -> str:
    return "object" if isinstance(option, Record) else option.type


def _expected(option: Scalar | Collection | Record) -> str:
    if isinstance(option, Scalar) and option.choices:
        return " or ".join(json.dumps(c, ensure_ascii=False) for c in option.choices)
    return _KINDS[_type_of(option)]


def _fault_among(
    value: Any, options: Sequence[Scalar | Collection | Record], place: str
) -> str | None:
    """Says why the value fits none of the options."""
    faults = []
    for option in options:
        if _type_of(option) == "any":
            return None
        choices = option.choices if isinstance(option, Scalar) else ()
        if has_type(value, _type_of(option)) and (
            not choices or is_among(value, choices)
        ):
            faults.append(_fault_inside(value, option, place))
    if faults:
        return None if None in faults else faults[0]
    shown = code_span(json.dumps(value, ensure_ascii=False))
    return f"{code_span(place)} must be {kind_text(options)}, not {shown}"


def _fault_inside(
    value: Any, option: Scalar | Collection | Record, place: str
) -> str | None:
    parts: list[tuple[Any, Schema, str]] = []
    if isinstance(option, Record):
        for name, field in option.properties.items():
            if value.get(name) is not None:
                parts.append((value[name], field.schema, f"{place}.{name}"))
            elif field.required and _fault_among(None, options_of(field.schema), name):
                return f"{code_span(place)} must have the field {code_span(name)}"
    elif isinstance(option, Collection) and isinstance(value, list):
        parts = [(item, option.item, f"{place}[{n}]") for n, item in enumerate(value)]
    faults = (_fault_among(v, options_of(schema), at) for v, schema, at in parts)
    return next(filter(None, faults), None)
