"""Reads one JSON object into its pydantic model, and reports the fields that are wrong.

An invalid field is reported and left out. A misspelt field is reported and read under its
correct name, so that the errors inside it are found in the same run. No unknown field is
dropped silently, unless the model lists it as `ignored`.
"""

import json
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeGuard, TypeVar, get_args, get_origin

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
from ..nodes.llm import LlmConfig
from ..nodes.registry import SPECS
from .document import Defaults, Document, EdgeData, EdgeEntry, NodeData, NodeEntry

_Model = TypeVar("_Model", bound=JsonModel)

# This says in plain words what each type of pydantic error expects.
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
    "template_type": 'text, `{"file": "PATH"}` or `{"jinja": "TEXT"}`',
}


# A `modelConfig` has more fields, such as `timeout`, that may mean something else outside it.
_SURELY_FOR_MODEL = (
    *("provider", "model", "baseUrl", "apiKeyEnvVar"),
    *("temperature", "topP", "maxTokens"),
)


class _FieldIndex(NamedTuple):
    # This maps each accepted spelling to its field, or to None if it is ignored.
    spellings: dict[str, str | None]
    # These are the models of the fields that hold objects.
    nested: dict[str, type[JsonModel]]
    # These are the models of the fields that hold lists of objects.
    in_lists: dict[str, type[JsonModel]]


def read_object(
    model: type[_Model], raw: Any, path: JsonPath, report: Report
) -> _Model | None:
    """Returns the model, or None if `raw` is not an object or lacks a required field."""
    fields = normalise_fields(model, raw, path, report)
    return None if fields is None else validate(model, fields, path, report)


def normalise_fields(
    model: type[JsonModel], raw: Any, path: JsonPath, report: Report
) -> dict[str, Any] | None:
    """Returns the object's fields under their canonical names, ready for `validate`.

    Empty and unknown fields are left out, and nested objects are read into their models.
    It returns None if `raw` is not an object, or is too large.
    """
    if not isinstance(raw, dict):
        report.append(_wrong_value(path, "an object", raw))
        return None
    if len(raw) > MAX_ENTRIES:
        report.append(_too_long(path))
        return None
    spellings, nested, in_lists = _field_index(model)
    fields: dict[str, Any] = {}
    for written, value in raw.items():
        if not value and _is_unset(value) and written not in model.keeps_empty:
            continue
        if written in spellings:
            name = spellings[written]
        else:
            name = _report_unknown_field(model, written, path, report)
            if name in raw:
                continue
        if name is None:
            continue
        if name in fields:
            report.extend(_given_twice(name, written, raw, path))
        elif _is_too_long(value) and name not in model.keeps_empty:
            report.append(_too_long((*path, written)))
        elif name in in_lists and isinstance(value, list):
            items = _read_list(in_lists[name], value, (*path, written), report)
            if items is not None:
                fields[name] = items
        elif name not in nested:
            fields[name] = value
        elif nested_model := read_object(nested[name], value, (*path, written), report):
            fields[name] = nested_model
    return fields


def _read_list(
    model: type[_Model], raw: list[Any], path: JsonPath, report: Report
) -> list[_Model] | None:
    """Returns None if any item is invalid, as the others would lose their indices."""
    if _is_too_long(raw):
        report.append(_too_long(path))
        return None
    items = [
        read_object(model, item, (*path, index), report)
        for index, item in enumerate(raw)
    ]
    valid = [item for item in items if item is not None]
    return valid if len(valid) == len(items) else None


def validate(
    model: type[_Model], fields: dict[str, Any], path: JsonPath, report: Report
) -> _Model | None:
    """Returns the model without its invalid fields, or None if a required one is invalid."""
    try:
        return model.model_validate(fields)
    except ValidationError as failure:
        if failure.error_count() > MAX_ERRORS:
            report.append(too_many_errors(Location(path)))
        errors = failure.errors()
    report.extend(_from_pydantic(error, path) for error in errors)
    invalid = {error["loc"][0] for error in errors}
    if any(f.is_required() and f.alias in invalid for f in model.model_fields.values()):
        return None
    return model.model_validate({n: v for n, v in fields.items() if n not in invalid})


@cache
def _field_index(model: type[JsonModel]) -> _FieldIndex:
    spellings: dict[str, str | None] = {}
    nested, in_lists = {}, {}
    for ignored in model.ignored:
        spellings[ignored] = spellings[to_snake(ignored)] = None
    for field in model.model_fields.values():
        assert field.alias
        spellings[field.alias] = spellings[to_snake(field.alias)] = field.alias
        is_list = get_origin(field.annotation) is tuple
        for option in [field.annotation] if is_list else get_args(field.annotation):
            if _is_model(option):
                nested[field.alias] = option
            elif get_origin(option) is tuple and _is_model(get_args(option)[0]):
                in_lists[field.alias] = get_args(option)[0]
    return _FieldIndex(spellings, nested, in_lists)


def _is_model(annotation: Any) -> TypeGuard[type[JsonModel]]:
    return isinstance(annotation, type) and issubclass(annotation, JsonModel)


def _is_too_long(value: Any) -> bool:
    return type(value) in (list, dict) and len(value) > MAX_ENTRIES


def _too_long(path: JsonPath) -> Diagnostic:
    message = f"a list or an object has more than {MAX_ENTRIES:,} entries"
    return Diagnostic(Code.LIMIT_EXCEEDED, message, Location(path), "split it")


def _is_unset(value: Any) -> bool:
    """Says whether a false value means "not set", which 0 and false do not."""
    return value is None or isinstance(value, str | list | dict)


def _given_twice(
    name: str, written: str, raw: dict[str, Any], path: JsonPath
) -> list[Diagnostic]:
    """Reports a field that is given in camelCase and in snake_case with different values."""
    first = to_snake(name) if written == name else name
    if first not in raw or raw[first] == raw[written]:
        return []
    message = f"{code_span(first)} and {code_span(written)} are one field, but differ"
    others = (Label(Location((*path, first)), "also given here"),)
    location = Location((*path, written))
    return [
        Diagnostic(Code.INVALID_FIELD, message, location, "keep one", related=others)
    ]


def _from_pydantic(error: ErrorDetails, path: JsonPath) -> Diagnostic:
    where = (*path, *(step for step in error["loc"] if step != "[key]"))
    if error["type"] == "missing":
        name = code_span(str(where[-1]))
        code = Code.MISSING_ROOT if where == ("rootAgentId",) else Code.MISSING_FIELD
        message = f"the required field {name} is missing or empty"
        return Diagnostic(code, message, Location(where), f"give {name} a value")
    expected = _EXPECTED.get(error["type"]) or error["msg"].split("should be ")[-1]
    expected = expected.replace("greater than or equal to", "at least")
    expected = expected.replace("less than or equal to", "at most")
    diagnostic = _wrong_value(where, expected.replace("'", "`"), error["input"])
    if error["type"] == "literal_error":
        suggestion = closest(str(error["input"]), expected.split("'")[1::2])
        return diagnostic._replace(hint=did_you_mean(suggestion, diagnostic.hint))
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
    """Reports the field, and returns its correct name if it is a misspelling."""
    # No field has a long name, and a message shows only the start of one.
    error, suggestion = _unknown_field(model, written[:100])
    report.append(error._replace(location=Location((*path, written), on_name=True)))
    return suggestion


@lru_cache(maxsize=MAX_UNKNOWN_FIELDS)
def _unknown_field(
    model: type[JsonModel], written: str
) -> tuple[Diagnostic, str | None]:
    """Returns a diagnostic without a location, and the correct name if there is one.

    It is cached because an editor may save the same unknown field on thousands of nodes.
    """
    name, quoted, location = to_camel(written), code_span(written), Location(None)
    unknown = Diagnostic(Code.UNKNOWN_FIELD, f"unknown field {quoted}", location, "")

    if name.lower() == "apikey":
        message = "a canvas must not hold an API key"
        hint = "revoke it, and name an environment variable in `apiKeyEnvVar` instead"
        return Diagnostic(Code.LITERAL_API_KEY, message, location, hint), None
    if parent := _correct_parent(name, model):
        message = f"{quoted} is at the wrong level"
        return unknown._replace(message=message, hint=f"move it into `{parent}`"), None
    if model in (LlmConfig, Defaults) and name in _field_names(ModelConfig):
        message, hint = f"{quoted} has no effect here", "move it into `modelConfig`"
        return unknown._replace(message=message, hint=hint, severity="warning"), None
    if issubclass(model, Config) and (types := _types_with(name)):
        message = f"{quoted} has no effect on this type of node"
        hint = f"remove it: it belongs to {listed(types)} nodes"
        return unknown._replace(message=message, hint=hint, severity="warning"), None
    if suggestion := _spell_checker(model).closest(written):
        return unknown._replace(hint=f"did you mean `{suggestion}`?"), suggestion
    hint = f"remove it: it has no effect. The fields here are {listed(_field_names(model))}"
    return unknown._replace(hint=hint, severity="warning"), None


def _correct_parent(name: str, model: type[JsonModel]) -> str | None:
    """Returns the object that a known field belongs in, if it is at the wrong level."""
    if name in _SURELY_FOR_MODEL and (issubclass(model, Config) or model is Defaults):
        return "modelConfig"
    if model is Document and name == "modelConfig":
        return "defaults"
    if model is EdgeEntry and name in _field_names(EdgeData):
        return "data"
    if model is NodeEntry and name in _field_names(NodeData):
        return "data"
    if issubclass(model, Config) and name == "children":
        return "data"
    if model in (NodeEntry, NodeData) and name not in ("description", "isActive"):
        return "data.config" if _types_with(name) else None
    return None


def _types_with(name: str) -> list[str]:
    return [spec.type for spec in SPECS.values() if name in _field_names(spec.config)]


@cache
def _field_names(model: type[JsonModel]) -> list[str]:
    return [field.alias for field in model.model_fields.values() if field.alias]


@cache
def _spell_checker(model: type[JsonModel]) -> SpellChecker:
    return SpellChecker(_field_names(model))
