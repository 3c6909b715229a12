"""The environment that a project's Python is imported in."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from ...shim.core.secret_detection import is_secret_name
from .source_code import assignments_in, last_name, tree_of


def stand_in_for_secrets(top: Path) -> None:
    """A secret's variable that is not set reads as `${NAME}`, which is what the canvas needs.

    One that the project can do without stays unset, so that its own default holds.
    """
    files = [*top.glob("*.py"), *top.glob("*/*.py"), *top.parent.glob(f"{top.name}.py")]
    needed, optional = set[str](), set[str | None]()
    for tree in map(tree_of, files):
        needed.update(filter(None, map(_variable_read_by, ast.walk(tree))))
        optional.update(_optional_in(tree))
    for name in filter(is_secret_name, needed - optional):
        os.environ.setdefault(name, f"${{{name}}}")


def _variable_read_by(node: ast.AST) -> str | None:
    match node:
        case ast.Subscript(value=owner, slice=ast.Constant(value=str(name))):
            return name if last_name(owner) == "environ" else None
        case ast.Call(args=[ast.Constant(value=str(name)), *_]):
            is_read = ast.unparse(node.func).endswith(("getenv", "environ.get"))
            return name if is_read else None
    return None


def _optional_in(tree: ast.Module) -> Iterator[str | None]:
    """Variables that have a default, or that decide something other than giving up."""
    held = {
        last_name(target): name
        for target, value in assignments_in(tree)
        for name in filter(None, [_variable_read_by(value)])
    }
    for node in ast.walk(tree):
        tests: list[ast.expr] = []
        match node:
            case ast.Call() if name := _variable_read_by(node):
                defaults = [*node.args[1:], *(k.value for k in node.keywords)]
                yield from (name for one in defaults if getattr(one, "value", one))
            case ast.Call() if last_name(node.func) == "bool":
                tests = node.args
            case ast.Compare(left=ast.Constant(value=str(name)), comparators=[owner]):
                yield name if last_name(owner) == "environ" else None
            case ast.If() if not any(map(_gives_up, [*node.body, *node.orelse])):
                tests = [node.test]
            case ast.IfExp():
                tests = [node.test]
            case ast.BoolOp(op=ast.Or()) if not isinstance(node.values[0], ast.UnaryOp):
                tests = node.values[:-1]
        for part in (part for test in tests for part in ast.walk(test)):
            yield _variable_read_by(part) or held.get(last_name(part) or "?")


def _gives_up(statement: ast.stmt) -> bool:
    call = getattr(statement, "value", None)
    is_exit = isinstance(call, ast.Call) and last_name(call.func) == "exit"
    return is_exit or isinstance(statement, ast.Raise)
