"""These functions are copied into the helpers file of a flow that needs them."""

import ast
import json
import math
import operator
import re
from itertools import pairwise
from typing import Any


def leading_number(value: Any) -> float:
    """Returns the number that a text begins with, or else 0."""
    found = re.match(
        r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", str(value), re.IGNORECASE
    )
    return float(found[0]) if found else 0


def has_match(text: str, pattern: str) -> bool:
    """Says whether the regular expression is found. An invalid one never is."""
    try:
        return re.search(pattern, text) is not None
    except re.error:
        return False


def json_field(value: Any, path: list[Any], default: str) -> Any:
    """Returns a part of some data or of a JSON text, or the default if it has none."""
    try:
        part = json.loads(value) if isinstance(value, str) else value
        for step in path:
            part = part[step]
    except (ValueError, LookupError, TypeError):
        return default
    return default if part is None else part


def earlier_messages(history: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """Returns the user's message and the last result of each finished turn, with roles."""
    starts = [index for index, entry in enumerate(history) if entry["node"] is None]
    messages = []
    for start, end in pairwise(starts):
        if end > start + 1:
            messages.append(("user", history[start]["content"]))
            messages.append(("assistant", history[end - 1]["content"]))
    return messages


def replies_in_turn(
    history: list[dict[str, Any]], roles: dict[str, str]
) -> list[tuple[str, str]]:
    """Returns what the nodes with these ids have said in this turn, each with its role.

    The role `reset` drops the replies before it.
    """
    messages: list[tuple[str, str]] = []
    for entry in history:
        if entry["node"] is None or roles.get(entry["node"]) == "reset":
            messages = []
        elif entry["node"] in roles:
            messages.append((roles[entry["node"]], entry["content"]))
    return messages


def chat_text(messages: list[tuple[str, str]]) -> str:
    """Writes the chat with a line for each message."""
    names = {"user": "Human", "assistant": "Assistant"}
    return "\n".join(f"{names[role]}: {text}" for role, text in messages)


def as_data(value: Any) -> Any:
    """Reads a text that is JSON, and returns anything else as it is."""
    try:
        return json.loads(value)
    except (ValueError, TypeError):
        return value


def as_list(value: Any) -> list[Any]:
    """Returns a list, which may have been written as JSON."""
    items = as_data(value)
    if not isinstance(items, list):
        raise TypeError(f"{value!r:.200} is not a list")
    return items


def calculator(input: str) -> str:
    """Works out an arithmetic expression, such as `sqrt(2) * (3 + 4) ^ 2`."""
    try:
        return f"{_computed(ast.parse(input.strip().replace('^', '**'), mode='eval').body):.15g}"
    except (
        SyntaxError,
        ValueError,
        TypeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        return f"That cannot be worked out: {error}"


_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: math.fmod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Any] = {"abs": abs, "min": min, "max": max, "ln": math.log} | {
    name: getattr(math, name)
    for name in ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "floor", "ceil")
}


def _computed(node: ast.expr) -> float:
    """Computes with floats alone, so that no expression takes long."""
    match node:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.Name("PI" | "pi" | "E" | "e" as name):
            return float(getattr(math, name.lower()))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return float(_OPERATORS[type(op)](_computed(operand)))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return float(_OPERATORS[type(op)](_computed(left), _computed(right)))
        case ast.Call(ast.Name(name), arguments) if name in _FUNCTIONS:
            return float(_FUNCTIONS[name](*map(_computed, arguments)))
    raise ValueError(f"{ast.unparse(node)} is not arithmetic")
