"""Derives the JSON Schema of a pydantic class from its source.

A YAML project names its output schemas as Python classes, and none of its code may be run. So
only plain classes are understood, and any other is reported, not guessed at.
"""

import ast
from pathlib import Path
from typing import Any

from ..result import Json
from .objects import CodeRef, Unsupported
from .source_code import Definition, definitions_in, last_name

_JSON_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "dict": "object",
    "list": "array",
    "None": "null",
}
# This maps the keywords of pydantic's `Field` to those of JSON Schema.
_KEYWORDS = {
    "description": "description",
    "default": "default",
    "pattern": "pattern",
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
}


class _NotUnderstood(ValueError):
    """The source means nothing sure unless it is run. `literal_eval` raises ValueError too."""


def schema_from_source(code: CodeRef) -> Json | Unsupported:
    if not isinstance(code.source, Path):
        return Unsupported(
            f"the class `{code.source}.{code.name}`, whose file is not there: write it as `outputSchema`"
        )
    try:
        return _type_schema(ast.Name(code.name), definitions_in(code.source))
    except (ValueError, RecursionError):
        return Unsupported(
            f"the class `{code.name}`, which cannot be read without running it: write it as `outputSchema`"
        )


def _type_schema(annotation: ast.expr, definitions: dict[str, Definition]) -> Json:
    def schema_of(part: ast.expr) -> Json:
        return _type_schema(part, definitions)

    if isinstance(annotation, ast.BinOp):
        return {"anyOf": [schema_of(annotation.left), schema_of(annotation.right)]}
    name, arguments = _name_and_arguments(annotation)
    definition = definitions.get(name)
    if isinstance(definition, ast.ClassDef):
        return _class_schema(definition, definitions)
    match name, arguments:
        case "Literal", _:
            return {"enum": [ast.literal_eval(argument) for argument in arguments]}
        case "Optional", _:
            return {"anyOf": [*map(schema_of, arguments), {"type": "null"}]}
        case "Union", _:
            return {"anyOf": [*map(schema_of, arguments)]}
        case "list" | "List", [item]:
            return {"type": "array", "items": schema_of(item)}
        case "dict" | "Dict", [_, value]:
            return {"type": "object", "additionalProperties": schema_of(value)}
        case "Any", []:
            return {}
        case _, [] if name in _JSON_TYPES:
            return {"type": _JSON_TYPES[name]}
    raise _NotUnderstood(name)


def _name_and_arguments(annotation: ast.expr) -> tuple[str, list[ast.expr]]:
    """Splits an annotation such as `dict[str, int]`."""
    if not isinstance(annotation, ast.Subscript):
        return _name_of(annotation), []
    if isinstance(annotation.slice, ast.Tuple):
        return _name_of(annotation.value), annotation.slice.elts
    return _name_of(annotation.value), [annotation.slice]


def _class_schema(class_: ast.ClassDef, definitions: dict[str, Definition]) -> Json:
    docstring = ast.get_docstring(class_)
    body = class_.body[1:] if docstring else class_.body
    bases = [_name_of(base) for base in class_.bases]
    if "Enum" in bases or "StrEnum" in bases:
        members = [statement for statement in body if isinstance(statement, ast.Assign)]
        return {"enum": [ast.literal_eval(member.value) for member in members]}
    if bases != ["BaseModel"]:
        raise _NotUnderstood(class_.name)
    properties, required = {}, []
    for statement in body:
        match statement:
            case ast.AnnAssign(target=ast.Name(id=name)):
                type_schema = _type_schema(statement.annotation, definitions)
                keywords = _field_keywords(statement.value, type_schema)
                properties[name] = type_schema | keywords
                if "default" not in keywords:
                    required.append(name)
            case _:
                # A validator or a setting would be lost.
                raise _NotUnderstood(class_.name)
    schema: Json = {"title": class_.name}
    if docstring:
        schema["description"] = docstring
    return schema | {"type": "object", "properties": properties, "required": required}


def _field_keywords(value: ast.expr | None, type_schema: Json) -> Json:
    """Returns the JSON Schema keywords for a field's default, or for its call of `Field`."""
    if value is None:
        return {}
    if not isinstance(value, ast.Call):
        return {"default": ast.literal_eval(value)}
    if _name_of(value.func) != "Field":
        raise _NotUnderstood(_name_of(value.func))
    arguments = {"default": value.args[0]} if value.args else {}
    arguments |= {str(keyword.arg): keyword.value for keyword in value.keywords}
    factory = arguments.get("default_factory")
    if factory and _name_of(factory) == "list":
        del arguments["default_factory"]
        arguments["default"] = ast.List([], ast.Load())

    unit = "Items" if type_schema.get("type") == "array" else "Length"
    names = _KEYWORDS | {"min_length": f"min{unit}", "max_length": f"max{unit}"}
    keywords: dict[str, Any] = {}
    for name, argument in arguments.items():
        if name not in names:
            raise _NotUnderstood(name)
        setting = ast.literal_eval(argument)
        # `Field(...)` says that there is no default.
        if setting is not ...:
            keywords[names[name]] = setting
    return keywords


def _name_of(node: ast.expr) -> str:
    """Returns a type's name, which may be `None` or be written in quotes."""
    return str(node.value) if isinstance(node, ast.Constant) else last_name(node)
