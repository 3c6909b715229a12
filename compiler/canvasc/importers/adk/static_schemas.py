"""A pydantic class as JSON Schema, from its source alone. YAML projects' code is not run."""

import ast
from pathlib import Path
from typing import Any

from .objects import Code, Unnamed
from .source_code import Definition, definitions_in

_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "dict": "object",
    "list": "array",
    "None": "null",
}
_KEYWORDS = {
    "description": "description",
    "default": "default",
    "pattern": "pattern",
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
}


def schema_of(code: Code) -> dict[str, Any] | Unnamed:
    if not isinstance(code.source, Path):
        return Unnamed(
            f"the class `{code.source}.{code.name}`, whose file is not there: write it as `outputSchema`"
        )
    try:
        return _of_type(ast.Name(code.name), definitions_in(code.source))
    except (ValueError, RecursionError):
        return Unnamed(
            f"the class `{code.name}`, which cannot be read without running it: write it as `outputSchema`"
        )


def _of_type(node: ast.expr, classes: dict[str, Definition]) -> dict[str, Any]:
    name = _name_of(node.value if isinstance(node, ast.Subscript) else node)
    inner = node.slice if isinstance(node, ast.Subscript) else None
    parts = inner.elts if isinstance(inner, ast.Tuple) else [inner] if inner else []
    if isinstance(node, ast.BinOp):
        return {"anyOf": [_of_type(side, classes) for side in (node.left, node.right)]}
    if isinstance(definition := classes.get(name), ast.ClassDef):
        return _of_class(definition, classes)
    match name, parts:
        case "Literal", _:
            return {"enum": [ast.literal_eval(part) for part in parts]}
        case "Optional" | "Union", _:
            options = [*parts, *[ast.Constant(None)] * (name == "Optional")]
            return {"anyOf": [_of_type(option, classes) for option in options]}
        case "list" | "List", [item]:
            return {"type": "array", "items": _of_type(item, classes)}
        case "dict" | "Dict", [_, value]:
            return {"type": "object", "additionalProperties": _of_type(value, classes)}
        case "Any", []:
            return {}
        case _, [] if name in _TYPES:
            return {"type": _TYPES[name]}
    raise ValueError(name)


def _of_class(
    definition: ast.ClassDef, classes: dict[str, Definition]
) -> dict[str, Any]:
    about = ast.get_docstring(definition)
    body, bases = definition.body[bool(about) :], list(map(_name_of, definition.bases))
    if {"Enum", "StrEnum"} & set(bases):
        return {
            "enum": [
                ast.literal_eval(s.value) for s in body if isinstance(s, ast.Assign)
            ]
        }
    if bases != ["BaseModel"]:
        raise ValueError(definition.name)
    properties, required = {}, []
    for statement in body:
        # A validator or a setting would be lost.
        if not (
            isinstance(statement, ast.AnnAssign)
            and isinstance(statement.target, ast.Name)
        ):
            raise ValueError(definition.name)  # noqa: TRY004 - as for all that is not understood
        schema = _of_type(statement.annotation, classes)
        settings = _settings(
            statement.value, "Items" if schema.get("type") == "array" else "Length"
        )
        properties[statement.target.id] = schema | settings
        required += [statement.target.id] * ("default" not in settings)
    described = {"description": about} if about else {}
    return {
        "title": definition.name,
        **described,
        "type": "object",
        "properties": properties,
        "required": required,
    }


def _settings(value: ast.expr | None, counted: str) -> dict[str, Any]:
    if not isinstance(value, ast.Call):
        return {"default": ast.literal_eval(value)} if value else {}
    names = _KEYWORDS | {"min_length": f"min{counted}", "max_length": f"max{counted}"}
    given = dict(zip(["default"], value.args, strict=False)) | {
        str(k.arg): k.value for k in value.keywords
    }
    if _name_of(given.get("default_factory", value)) == "list":
        given = {k: v for k, v in given.items() if k != "default_factory"} | {
            "default": ast.List([], ast.Load())
        }
    if _name_of(value.func) != "Field" or given.keys() - names.keys():
        raise ValueError("Field")
    settings = {
        names[name]: ast.literal_eval(setting) for name, setting in given.items()
    }
    return {name: setting for name, setting in settings.items() if setting is not ...}


def _name_of(node: ast.expr) -> str:
    return str(
        node.value
        if isinstance(node, ast.Constant)
        else getattr(node, "attr", getattr(node, "id", ""))
    )
