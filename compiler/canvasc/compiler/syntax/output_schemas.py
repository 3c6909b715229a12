"""Parses an `outputSchema`, which is JSON Schema, into the IR's schema types.

The schema becomes pydantic classes, so a keyword that pydantic would not enforce is an
error and is never just dropped.
"""

import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, cast
from urllib.parse import unquote

from ..diagnostics import (
    Code,
    Diagnostic,
    Hint,
    JsonPath,
    Location,
    Report,
    closest,
    code_span,
    did_you_mean,
    listed,
)
from ..ir.schemas import (
    ANYTHING,
    NULL,
    Bounds,
    Collection,
    Either,
    Property,
    Record,
    Scalar,
    Schema,
    options_of,
)
from ..limits import MAX_DEPTH, MAX_REPEATED_PARTS, MAX_SCHEMA_PARTS

_TYPE_NAMES: dict[Any, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}


_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")

_NUMBER_BOUNDS = {
    "minimum": "ge",
    "maximum": "le",
    "exclusiveMinimum": "gt",
    "exclusiveMaximum": "lt",
    "multipleOf": "multiple_of",
}
# For each type, this maps a constraint to the keyword of pydantic's `Field` for it.
_BOUNDS = {
    "string": {
        "minLength": "min_length",
        "maxLength": "max_length",
        "pattern": "pattern",
    },
    "array": {"minItems": "min_length", "maxItems": "max_length"},
    "number": _NUMBER_BOUNDS,
    "integer": _NUMBER_BOUNDS,
}


class _Expected(NamedTuple):
    """This describes and tests the values that a keyword may have."""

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


_KEYWORD_GROUPS = {
    "title description format $ref": _Expected("text", lambda v: isinstance(v, str)),
    "properties $defs definitions": _Expected(
        "an object", lambda v: isinstance(v, dict)
    ),
    "items additionalProperties": _Expected(
        "one schema", lambda v: isinstance(v, dict | bool)
    ),
    "enum anyOf oneOf allOf": _Expected(
        "a list that is not empty", lambda v: isinstance(v, list) and v
    ),
    "required": _Expected("a list of field names, beside `properties`", _are_names),
    "type": _Expected("a type's name", lambda v: isinstance(v, str) or _are_names(v)),
    "pattern": _Expected("a regular expression that Python accepts", _is_pattern),
    "minLength maxLength minItems maxItems": _Expected(
        "a whole number, without quotes",
        lambda v: _is_number(v) and 0 <= v < 2**31 and v == int(v),
    ),
    "minimum maximum exclusiveMinimum exclusiveMaximum": _Expected(
        "a number, without quotes", _is_number
    ),
    "multipleOf": _Expected("a number above 0", lambda v: _is_number(v) and v > 0),
    "nullable": _Expected("true or false", lambda v: isinstance(v, bool)),
    "const default examples example deprecated readOnly writeOnly propertyOrdering"
    " $schema $id $comment": _Expected("anything", lambda v: True),
}
_KEYWORDS = {
    name: value for names, value in _KEYWORD_GROUPS.items() for name in names.split()
}


def _implied_type(raw: dict[str, Any]) -> str:
    """Returns the type that the keywords imply, or "" if they suit any type."""
    if raw.keys() & {"properties", "required", "additionalProperties"}:
        return "object"
    if "items" in raw:
        return "array"
    return next(
        (name for name, constraints in _BOUNDS.items() if raw.keys() & constraints), ""
    )


def _bounds_of(type_name: str, raw: dict[str, Any]) -> Bounds:
    """Returns the schema's constraints as keywords of pydantic's `Field`."""
    names = _BOUNDS.get(type_name, {})
    bounds = {name: raw[keyword] for keyword, name in names.items() if keyword in raw}
    if type_name == "number":
        return tuple(bounds.items())
    # pydantic bounds a length or an int by whole numbers only.
    for name, value in bounds.items():
        if name == "multiple_of":
            bounds[name] = Fraction(str(value)).numerator
        elif name in ("ge", "lt"):
            bounds[name] = math.ceil(value)
        elif name != "pattern":
            bounds[name] = math.floor(value)
    return tuple(bounds.items())


class _TooLarge(Exception):
    """The parser raises this when a schema exceeds a limit."""


@dataclass
class RepeatedParts:
    """Counts what `$ref`s fill in a second time, over all the schemas of a canvas."""

    count: int = 0


def parse_schema(
    raw: dict[str, Any],
    path: JsonPath,
    repeated: RepeatedParts,
    report: Report,
    may_be_list: bool = True,
) -> Schema:
    """Returns the schema as a `Record` or a list, or ANYTHING if it is too invalid."""
    reader, errors_before = _SchemaParser(raw, path, repeated, report), len(report)
    try:
        schema = reader.read(raw, path, "")
    except _TooLarge:
        message = "this schema is too large or too deep once its `$ref`s are filled in"
        report.append(
            Diagnostic(Code.LIMIT_EXCEEDED, message, Location(path), "simplify it")
        )
        return ANYTHING
    if isinstance(schema, Collection) and schema.type == "object":
        return Record("", raw.get("description", ""), {}, "allow")
    if isinstance(schema, Record) or (may_be_list and isinstance(schema, Collection)):
        return schema
    if len(report) == errors_before:
        hint = Hint(
            'wrap it: {"type": "object", "properties": {"value": ...}}',
            in_forms="make it an object with one field of this type",
        )
        shapes = "an object or a list" if may_be_list else "an object"
        name = "an `outputSchema`" if may_be_list else "`parameters`"
        reader.reject(f"{name} must describe {shapes}", path, hint)
    return ANYTHING


class _SchemaParser:
    def __init__(
        self,
        root: dict[str, Any],
        path: JsonPath,
        repeated: RepeatedParts,
        report: Report,
    ) -> None:
        self._repeated, self._seen = repeated, set[JsonPath]()
        self._root, self._root_path, self._report = root, path, report
        self._records: dict[JsonPath, Record] = {}
        self._ancestors: list[JsonPath] = []
        self._parts = 0

    def reject(self, message: str, path: JsonPath, hint: str) -> Schema:
        """Reports an error, and returns the schema to go on with."""
        self._report.append(
            Diagnostic(Code.INVALID_SCHEMA, message, Location(path), hint)
        )
        return ANYTHING

    def read(self, raw: Any, path: JsonPath, title: str) -> Schema:
        """Parses one schema. `title` names it if it has no title of its own."""
        if raw is True:
            return ANYTHING
        if not isinstance(raw, dict):
            hint = Hint(
                'write it as {"type": "string"}', in_forms="give the field a type"
            )
            return self.reject("a schema must be an object", path, hint)
        self._parts += 1
        if self._parts > MAX_SCHEMA_PARTS or len(self._ancestors) > MAX_DEPTH // 2:
            raise _TooLarge
        if path in self._seen:
            lists = (value for value in raw.values() if isinstance(value, list))
            self._repeated.count += len(raw) + sum(map(len, lists))
            if self._repeated.count > MAX_REPEATED_PARTS:
                raise _TooLarge
        self._seen.add(path)
        self._ancestors.append(path)
        keywords = {
            k: v for k, v in raw.items() if self._check_keyword(k, v, (*path, k))
        }
        options = self._options(keywords, path, keywords.get("title") or title)
        self._ancestors.pop()
        if keywords.get("nullable"):
            options.append(NULL)
        flat = tuple(dict.fromkeys(o for option in options for o in options_of(option)))
        if ANYTHING in flat:
            return ANYTHING
        return Either(flat) if len(flat) > 1 else flat[0]

    def _check_keyword(self, keyword: str, value: Any, path: JsonPath) -> bool:
        """Says whether to use a keyword, and reports it if it is unknown or invalid."""
        if keyword == "uniqueItems" and value is False:
            return False
        expected = _KEYWORDS.get(keyword)
        if expected is None and not keyword.startswith("x-"):
            message = f"canvasc cannot enforce the schema keyword {code_span(keyword)}"
            otherwise = "remove it, or if it is a field put it under `properties`"
            self.reject(
                message, path, did_you_mean(closest(keyword, _KEYWORDS), otherwise)
            )
        elif expected and not expected.accepts(value):
            message = f"`{keyword}` must be {expected.description}"
            self.reject(message, path, "fix it, or remove it")
        else:
            return bool(expected)
        return False

    def _options(self, raw: dict[str, Any], path: JsonPath, title: str) -> list[Schema]:
        """Returns the alternatives that the schema allows."""
        combined = [k for k in ("$ref", "anyOf", "oneOf", "allOf") if k in raw]
        if combined:
            return self._combined(raw, combined[0], path, title)
        if "const" in raw or "enum" in raw:
            return self._choices(raw, path)
        types = raw.get("type") or _implied_type(raw)
        names = types if isinstance(types, list) else [types]
        return [self._typed(name, raw, path, title) for name in dict.fromkeys(names)]

    def _combined(
        self, raw: dict[str, Any], keyword: str, path: JsonPath, title: str
    ) -> list[Schema]:
        """Parses a `$ref`, `anyOf`, `oneOf` or `allOf`."""
        at = (*path, keyword)
        constraints = {"properties", "required", "items", "enum", "const"}
        constraints.update(["$ref", "anyOf", "oneOf", "allOf"], *_BOUNDS.values())
        if (constraints - {keyword}) & raw.keys() or len(raw.get("allOf", ())) > 1:
            message = f"canvasc cannot merge `{keyword}` with other constraints"
            return [self.reject(message, at, "write each option out in full")]
        if keyword == "$ref":
            return [self._resolve_ref(raw[keyword], at)]
        shared = {"type": raw["type"]} if "type" in raw else {}
        options = []
        for index, option in enumerate(raw[keyword]):
            if isinstance(option, dict):
                option = shared | option
            options.append(self.read(option, (*at, index), title))
        return options

    def _resolve_ref(self, reference: str, at: JsonPath) -> Schema:
        start, *steps = unquote(reference).split("/")
        steps = [step.replace("~1", "/").replace("~0", "~") for step in steps]
        target: Any = self._root if start == "#" else None
        for step in steps:
            target = target.get(step) if isinstance(target, dict) else None
        if target is None:
            message = f"{code_span(reference)} is not in this schema"
            return self.reject(message, at, "define it under `$defs`: `#/$defs/Name`")
        if (path := (*self._root_path, *steps)) in self._ancestors:
            hint = "write it out to the depth that you need"
            return self.reject("a schema cannot contain itself", at, hint)
        return self.read(target, path, steps[-1])

    def _choices(self, raw: dict[str, Any], path: JsonPath) -> list[Schema]:
        """Parses a `const` or an `enum` into one alternative for each type of value."""
        keyword = "const" if "const" in raw else "enum"
        values = [raw["const"]] if keyword == "const" else raw["enum"]
        if any(type(value) not in _TYPE_NAMES for value in values):
            message = f"`{keyword}` can hold only text, numbers, booleans and null"
            return [self.reject(message, (*path, keyword), "write the values as text")]
        options: list[Schema] = []
        for type_, name in _TYPE_NAMES.items():
            choices = tuple(dict.fromkeys(v for v in values if type(v) is type_))
            if choices and name == "null":
                options.append(NULL)
            elif choices:
                options.append(Scalar(cast(Any, name), choices=choices))
        return options

    def _typed(
        self, written: str, raw: dict[str, Any], path: JsonPath, title: str
    ) -> Schema:
        name = written.lower()
        if not name:
            return ANYTHING
        if name not in _TYPES:
            hint = did_you_mean(
                closest(name, _TYPES), f"the types are {listed(_TYPES)}"
            )
            message = f"unknown schema type {code_span(written)}"
            return self.reject(message, (*path, "type"), hint)
        if name == "object":
            return self._object(raw, path, title)
        bounds = _bounds_of(name, raw)
        if name == "array":
            item = self.read(raw.get("items", True), (*path, "items"), f"{title} item")
            return Collection("array", item, bounds)
        return Scalar(cast(Any, name), bounds)

    def _object(self, raw: dict[str, Any], path: JsonPath, title: str) -> Schema:
        if path in self._records:
            return self._records[path]
        fields, required = raw.get("properties", {}), raw.get("required", [])
        extra, extra_at = (
            raw.get("additionalProperties"),
            (*path, "additionalProperties"),
        )
        if not fields and not required and extra is not False:
            return Collection("object", self.read(extra or True, extra_at, title))
        if isinstance(extra, dict) and extra:
            message = "canvasc cannot check the type of additional properties"
            self.reject(message, extra_at, "write true or false")
        for index, name in enumerate(required):
            if name not in fields:
                message = f"the required field {code_span(name)} is not in `properties`"
                hint = did_you_mean(closest(name, fields), "add it there")
                self.reject(message, (*path, "required", index), hint)
        properties = {}
        for name, field in fields.items():
            schema = self.read(field, (*path, "properties", name), name)
            notes = field if isinstance(field, dict) else {}
            description = str(notes.get("description", ""))
            default = notes.get("default")
            properties[name] = Property(schema, name in required, description, default)
        policy = "ignore"
        if extra is not None:
            policy = "forbid" if extra is False else "allow"
        record = Record(
            title, raw.get("description", ""), properties, cast(Any, policy)
        )
        return self._records.setdefault(path, record)
