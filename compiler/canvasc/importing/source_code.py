"""What can be told of the project's Python by reading it."""

import ast
import warnings
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from .found import Code

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Assign


@lru_cache(maxsize=256)
def tree_of(path: Path) -> ast.Module:
    """Empty if it does not parse, which `check` then reports."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def definitions_in(path: Path) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for statement in tree_of(path).body:
        if isinstance(statement, ast.Assign):
            found |= {
                t.id: statement for t in statement.targets if isinstance(t, ast.Name)
            }
        elif isinstance(
            statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
        ):
            found[statement.name] = statement
    return found


def keys_written_by(code: Code) -> list[str] | None:
    """Those that it and its helpers in the same file spell out. None if it cannot be read."""
    definitions = definitions_in(code.source) if isinstance(code.source, Path) else {}
    names, keys = [code.name.partition(".")[0]], list[str]()
    if names[0] not in definitions:
        return None
    for name in names:
        for node in ast.walk(definitions[name]):
            keys += _keys_in(node, definitions)
            if (
                isinstance(node, ast.Name)
                and node.id in definitions
                and node.id not in names
            ):
                names.append(node.id)
    return list(dict.fromkeys(keys))


def _keys_in(node: ast.AST, definitions: dict[str, Definition]) -> Iterator[str]:
    written: list[ast.expr | None] = []
    match node:
        case ast.Subscript(value=owner, slice=key, ctx=ast.Store()) if _is_state(owner):
            written = [key]
        case ast.Call(
            func=ast.Attribute(value=owner, attr="setdefault"), args=[key, *_]
        ) if _is_state(owner):
            written = [key]
        case ast.Call(
            func=ast.Attribute(value=owner, attr="update"), args=[ast.Dict(keys=keys)]
        ) if _is_state(owner):
            written = keys
        case ast.keyword(arg="state" | "state_delta", value=ast.Dict(keys=keys)):
            written = keys
        case ast.keyword(arg="output_key", value=key):
            written = [key]
    for one in written:
        constant = definitions.get(one.id) if isinstance(one, ast.Name) else None
        value = constant.value if isinstance(constant, ast.Assign) else one
        if isinstance(value, ast.Constant) and isinstance(value.value, str):
            yield value.value


def _is_state(node: ast.expr) -> bool:
    return getattr(node, "attr", getattr(node, "id", "")) in ("state", "state_delta")
