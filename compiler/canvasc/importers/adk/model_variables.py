"""Finds the environment variable that a model's name or address is read from.

The canvas can then read the same variable, and is not tied to its value during the import.
"""

import ast
import os
import re
from pathlib import Path

from ..secrets.patterns import as_wanted, replace_in_setting
from .secret_variables import variable_read_by
from .source_code import definition_of

# Names may stand for each other in a circle.
_MOST_STEPS = 8


def variable_in(
    file: Path, call: ast.AST, keywords: tuple[str, ...], value: object
) -> str | None:
    """Returns `${NAME}` or `${NAME:-default}`, if that is where the value has come from.

    The keywords lead from the call that makes an agent to the value, as `model` and `api_base` do.
    """
    node = call
    for keyword in keywords:
        if not isinstance(node, ast.Call):
            return None
        given = {argument.arg: argument.value for argument in node.keywords}
        if node.args:
            given.setdefault("model", node.args[0])
        if keyword not in given:
            return None
        file, node = _followed(file, given[keyword])
    defaults: list[ast.expr] = []
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
        node, *defaults = node.values
    if not (name := variable_read_by(node)):
        return None
    if isinstance(node, ast.Call):
        defaults += [*node.args[1:], *(argument.value for argument in node.keywords)]
    if not defaults:
        return f"${{{name}}}" if os.environ.get(name) == value else None
    default = getattr(_followed(file, defaults[0])[1], "value", None)
    if len(defaults) > 1 or not _is_plain(default):
        return None
    return f"${{{name}:-{default}}}" if os.environ.get(name, default) == value else None


def _followed(file: Path, node: ast.expr) -> tuple[Path, ast.expr]:
    """Returns the expression that a name stands for, with the file that it is in."""
    for _ in range(_MOST_STEPS):
        is_name = isinstance(node, ast.Name | ast.Attribute)
        found = definition_of(file, ast.unparse(node)) if is_name else None
        if not (found and (value := getattr(found[1], "value", None))):
            break
        file, node = found[0], value
    return file, node


def _is_plain(default: object) -> bool:
    """Tells whether a default can stand inside `${...}`, and holds no secret."""
    return (
        isinstance(default, str)
        and bool(re.fullmatch(r"[^${}\s]+", default))
        and replace_in_setting("url", default, "", as_wanted) == default
    )
