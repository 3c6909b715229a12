"""Reading one JSON object into its model, however its fields are spelt.

A bad field is reported and left out, and a misspelt one is read as what it was meant
to be, so that the faults behind it are found in the same run.
"""

import json
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar, get_args

from pydantic import ValidationError
from pydantic.alias_generators import to_camel, to_snake
from pydantic_core import ErrorDetails

from ..diagnostics import (
    Code,
    Diagnostic,
    JsonPath,
    Label,
    Location,
    Report,
    SpellChecker,
    closest,
    code_span,
    did_you_mean,
    listed,
    too_many_errors,
)
from ..limits import MAX_ENTRIES, MAX_ERRORS, MAX_UNKNOWN_FIELDS
from ..nodes.config import Config, ModelConfig
from ..nodes.field_types import JsonModel
from ..nodes.registry import SPECS
from .document import Defaults, Document, EdgeData, EdgeEntry, NodeData, NodeEntry

_P = TypeVar("_P", bound=JsonModel)

_EXPECTED = {
    "string_type": "text",
    "tuple_type": "a list",
    "dict_type": "an object",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "value_error": "a number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "string_too_short": "a name",
}


class _Layout(NamedTuple):
    # The field that each accepted spelling stands for; None if it is ignored.
    spellings: dict[str, str | None]
    nested: dict[str, type[JsonModel]]


def read_object(model: type[_P], raw: Any, path: JsonPath, report: Report) -> _P | None:
    """None if `raw` is not an object, or lacks a required field."""
    fields = tidy(model, raw, path, report)
    return None if fields is None else validate(model, fields, path, report)


def tidy(
    model: type[JsonModel], raw: Any, path: JsonPath, report: Report
) -> dict[str, Any] | None:
    if not isinstance(raw, dict):
        report.append(_wrong_value(path, "an object", raw))
        return None
    if len(raw) > MAX_ENTRIES:
        report.append(_too_long(path))
        return None
    spellings, nested = _layout(model)
    fields: dict[str, Any] = {}
    for written, value in raw.items():
        if not value and _is_unset(value) and written not in model.keeps_empty:
            continue
        if written in spellings:
            name = spellings[written]
        else:
            name = _report_unknown_field(model, written, path, report)
            name = None if name in raw else name
        if name is None:
            continue
        if name in fields:
            report.extend(_given_twice(name, written, raw, path))
        elif _is_too_long(value) and name not in model.keeps_empty:
            report.append(_too_long((*path, written)))
        elif name not in nested:
            fields[name] = value
        elif part := read_object(nested[name], value, (*path, written), report):
            fields[name] = part
    return fields


def validate(
    model: type[_P], fields: dict[str, Any], path: JsonPath, report: Report
) -> _P | None:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        if error.error_count() > MAX_ERRORS:
            report.append(too_many_errors(Location(path)))
        faults = error.errors()
    report.extend(_diagnostic(fault, path) for fault in faults)
    refused = {fault["loc"][0] for fault in faults}
    if any(f.is_required() and f.alias in refused for f in model.model_fields.values()):
        return None
    return model.model_validate({n: v for n, v in fields.items() if n not in refused})


@cache
def _layout(model: type[JsonModel]) -> _Layout:
    spellings: dict[str, str | None] = {}
    nested = {}
    for ignored in model.ignored:
        spellings[ignored] = spellings[to_snake(ignored)] = None
    for field in model.model_fields.values():
        assert field.alias
        spellings[field.alias] = spellings[to_snake(field.alias)] = field.alias
        for option in get_args(field.annotation):
            if isinstance(option, type) and issubclass(option, JsonModel):
                nested[field.alias] = option
    return _Layout(spellings, nested)


def _is_too_long(value: Any) -> bool:
    return type(value) in (list, dict) and len(value) > MAX_ENTRIES


def _too_long(path: JsonPath) -> Diagnostic:
    message = f"a list or an object has more than {MAX_ENTRIES:,} entries"
    return Diagnostic(Code.LIMIT_EXCEEDED, message, Location(path), "split it")


def _is_unset(value: Any) -> bool:
    return value is None or isinstance(value, str | list | dict)


def _given_twice(
    name: str, written: str, raw: dict[str, Any], path: JsonPath
) -> list[Diagnostic]:
    first = to_snake(name) if written == name else name
    if first not in raw or raw[first] == raw[written]:
        return []
    message = f"{code_span(first)} and {code_span(written)} are one field, but differ"
    others = (Label(Location((*path, first)), "also given here"),)
    location = Location((*path, written))
    return [
        Diagnostic(Code.INVALID_FIELD, message, location, "keep one", related=others)
    ]


def _diagnostic(fault: ErrorDetails, path: JsonPath) -> Diagnostic:
    where = (*path, *(step for step in fault["loc"] if step != "[key]"))
    if fault["type"] == "missing":
        name = code_span(str(where[-1]))
        code = Code.MISSING_ROOT if where == ("rootAgentId",) else Code.MISSING_FIELD
        message = f"the required field {name} is missing or empty"
        return Diagnostic(code, message, Location(where), f"give {name} a value")
    expected = _EXPECTED.get(fault["type"]) or fault["msg"].split("should be ")[-1]
    expected = expected.replace("greater than or equal to", "at least")
    expected = expected.replace("less than or equal to", "at most")
    diagnostic = _wrong_value(where, expected.replace("'", "`"), fault["input"])
    if fault["type"] == "literal_error":
        meant = closest(str(fault["input"]), expected.split("'")[1::2])
        return diagnostic._replace(hint=did_you_mean(meant, diagnostic.hint))
    return diagnostic


def _wrong_value(path: JsonPath, expected: str, value: Any) -> Diagnostic:
    subject = "a canvas"
    if path:
        name = next(step for step in reversed(path) if isinstance(step, str))
        subject = code_span(name) if name == path[-1] else f"each of {code_span(name)}"
    if isinstance(value, dict | list):
        found = "an object" if isinstance(value, dict) else "a list"
    else:
        found = code_span(json.dumps(value, ensure_ascii=False))
    message = f"{subject} must be {expected}, not {found}"
    return Diagnostic(
        Code.INVALID_FIELD, message, Location(path), f"make it {expected}"
    )


def _report_unknown_field(
    model: type[JsonModel], written: str, path: JsonPath, report: Report
) -> str | None:
    """Reports the field, and returns the name that it is a misspelling of, if any."""
    # No field has a long name, and a message shows only the start of one.
    fault, meant = _verdict(model, written[:100])
    report.append(fault._replace(location=Location((*path, written), on_name=True)))
    return meant


@lru_cache(maxsize=MAX_UNKNOWN_FIELDS)
def _verdict(model: type[JsonModel], written: str) -> tuple[Diagnostic, str | None]:
    """An editor may save the same unknown field on each of thousands of nodes."""
    name, quoted, location = to_camel(written), code_span(written), Location(None)
    unknown = Diagnostic(Code.UNKNOWN_FIELD, f"unknown field {quoted}", location, "")

    if name.lower() == "apikey":
        message = "a canvas must not hold an API key"
        hint = "revoke it, and name an environment variable in `apiKeyEnvVar` instead"
        return Diagnostic(Code.LITERAL_API_KEY, message, location, hint), None
    if home := _home_of(name, model):
        message = f"{quoted} is in the wrong place"
        return unknown._replace(message=message, hint=f"move it into `{home}`"), None
    if issubclass(model, Config) and (types := _types_with(name)):
        message = f"{quoted} has no effect on this type of node"
        hint = f"remove it: it belongs to {listed(types)} nodes"
        return unknown._replace(message=message, hint=hint, severity="warning"), None
    if meant := _vocabulary(model).closest(written):
        return unknown._replace(hint=f"did you mean `{meant}`?"), meant
    hint = f"remove it: it has no effect. The fields here are {listed(_names(model))}"
    return unknown._replace(hint=hint, severity="warning"), None


def _home_of(name: str, model: type[JsonModel]) -> str | None:
    """Where a real field belongs, if it was put a level too high or too low."""
    # A node has a `timeout` too, so a stray one need not be meant for the model.
    is_for_model = name in _names(ModelConfig) and name != "timeout"
    if is_for_model and (issubclass(model, Config) or model is Defaults):
        return "modelConfig"
    if model is Document and name == "modelConfig":
        return "defaults"
    if model is EdgeEntry and name in _names(EdgeData):
        return "data"
    if model is NodeEntry and name in _names(NodeData):
        return "data"
    if issubclass(model, Config) and name == "children":
        return "data"
    if model in (NodeEntry, NodeData) and name not in ("description", "isActive"):
        return "data.config" if _types_with(name) else None
    return None


def _types_with(name: str) -> list[str]:
    return [spec.type for spec in SPECS.values() if name in _names(spec.config)]


@cache
def _names(model: type[JsonModel]) -> list[str]:
    return [field.alias for field in model.model_fields.values() if field.alias]


@cache
def _vocabulary(model: type[JsonModel]) -> SpellChecker:
    return SpellChecker(_names(model))
