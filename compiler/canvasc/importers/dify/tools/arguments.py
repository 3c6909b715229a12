"""Writes the arguments of a tool as expressions, converted to its parameters' types."""

import json
from contextlib import suppress
from typing import Any

from ...result import Json
from ..converter import Converter
from ..fields import as_flag, as_number
from ..request_texts import secrets_among
from ..texts import Piece
from ..values import Value
from .uses import Given

# An argument is what a parameter is given, or else the key that has what a model chose.
Argument = Given | Value


def pieces_of(converter: Converter, argument: Argument) -> list[Piece]:
    if isinstance(argument, Value):
        return [argument]
    if argument.is_selector:
        return [converter.read(argument.value)]
    return converter.pieces(argument.value)


def secrets_in(converter: Converter, given: Given) -> list[str]:
    """Lists the environment variables that hold the argument's secrets."""
    pieces = pieces_of(converter, given)
    if isinstance(given.value, dict | list) and not given.is_selector:
        pieces = [json.dumps(given.value, default=str)]
    return secrets_among(converter, pieces)


def expression_for(
    converter: Converter, argument: Argument, schema: Json, is_required: bool
) -> Any:
    """Returns what goes into a node's `arguments`, where all but text stands for itself."""
    kind = schema.get("type")
    if isinstance(argument, Value):
        return argument.plain
    pieces = pieces_of(converter, argument)
    value = pieces[0] if len(pieces) == 1 and isinstance(pieces[0], Value) else None
    if value and (argument.is_selector or value.type == kind != "string"):
        expression = value.required if is_required else value.or_null
        is_text = value.type == "string" and not (
            value.nullable or value.may_be_missing
        )
    elif any(isinstance(piece, Value) for piece in pieces):
        expression, is_text = converter.expression_of(pieces), True
    else:
        return _constant(converter, argument.value, kind)
    needs_parsing = is_text and kind in ("number", "object", "array")
    return f"from_json({expression})" if needs_parsing else expression


def _constant(converter: Converter, value: Any, kind: Any) -> Any:
    if kind == "number" and as_number(value) is not None:
        return as_number(value)
    if kind == "boolean":
        return as_flag(value)
    if kind in ("object", "array") and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, str) or (kind == "string" and isinstance(value, int | float)):
        return converter.expression_of([str(value)])
    return value
