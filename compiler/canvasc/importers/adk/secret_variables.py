"""Finds the secrets' environment variables that a project's Python cannot be imported without.

The user need not have those secrets to import the project. Each reads as `${NAME}` meanwhile,
which is just what the canvas needs in its place.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

from ...shim.core.secret_detection import is_secret_name
from .source_code import assignments_in, last_name, tree_of


def required_secret_variables(package: Path) -> set[str]:
    """Returns them for the package or module at this path, which has no `.py`.

    A variable that the project can do without is left out, so that its own default holds.
    """
    files = [
        *package.glob("*.py"),
        *package.glob("*/*.py"),
        *package.parent.glob(f"{package.name}.py"),
    ]
    read: set[str | None] = set()
    optional: set[str | None] = set()
    for tree in map(tree_of, files):
        read.update(map(variable_read_by, ast.walk(tree)))
        optional.update(_optional_variables(tree))
    return {name for name in read - optional if name and is_secret_name(name)}


def variable_read_by(node: ast.AST) -> str | None:
    match node:
        case ast.Subscript(value=owner, slice=ast.Constant(value=str(name))):
            if last_name(owner) == "environ":
                return name
        case ast.Call(args=[ast.Constant(value=str(name)), *_]):
            if ast.unparse(node.func).endswith(("getenv", "environ.get")):
                return name
    return None


def _optional_variables(tree: ast.Module) -> Iterator[str | None]:
    """Yields the variables that have a default, or that decide something besides giving up."""
    # After `key = os.getenv("KEY")`, a test of `key` is a test of the variable.
    aliases = {}
    for target, value in assignments_in(tree):
        variable = variable_read_by(value)
        if variable and last_name(target):
            aliases[last_name(target)] = variable
    for node in ast.walk(tree):
        tests: list[ast.expr] = []
        match node:
            case ast.Call() if variable_read_by(node):
                if _has_default(node):
                    yield variable_read_by(node)
            case ast.Call() if last_name(node.func) == "bool":
                tests = node.args
            case ast.Compare(left=ast.Constant(value=str(name)), comparators=[owner]):
                if last_name(owner) == "environ":
                    yield name
            case ast.If() if not any(map(_gives_up, [*node.body, *node.orelse])):
                tests = [node.test]
            case ast.IfExp():
                tests = [node.test]
            case ast.BoolOp(op=ast.Or()) if not isinstance(node.values[0], ast.UnaryOp):
                tests = node.values[:-1]
        for test in tests:
            for part in ast.walk(test):
                yield variable_read_by(part) or aliases.get(last_name(part))


def _has_default(getenv: ast.Call) -> bool:
    """An empty literal, such as `""` or `None`, does not count as a default."""
    defaults = [*getenv.args[1:], *(keyword.value for keyword in getenv.keywords)]
    return any(getattr(default, "value", default) for default in defaults)


def _gives_up(statement: ast.stmt) -> bool:
    call = getattr(statement, "value", None)
    is_exit = isinstance(call, ast.Call) and last_name(call.func) == "exit"
    return is_exit or isinstance(statement, ast.Raise)
