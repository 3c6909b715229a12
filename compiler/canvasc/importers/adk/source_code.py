"""The project's Python files as trees, and where the names in them are defined."""

import ast
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ...compiler.limits import MAX_BYTES, exceeded_python_limit

Definition = (
    ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign
)


@lru_cache(maxsize=256)
def tree_of(path: Path) -> ast.Module:
    """Empty if it is too large or does not parse, which `check` then reports."""
    if not exceeded_python_limit(source := source_of(path)):
        with (
            suppress(SyntaxError, ValueError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return ast.parse(source)
    return ast.Module([], [])


def source_of(path: Path) -> bytes:
    """One byte more than the limit is enough to refuse a file."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def place_of(path: Path, at: ast.AST | int) -> str:
    return f"{os.path.relpath(path)}:{getattr(at, 'lineno', at)}"


def last_name(node: ast.AST) -> str:
    """`c`, of `c` and of `a.b.c`."""
    return getattr(node, "attr", getattr(node, "id", ""))


def assignments_in(tree: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    for node in ast.walk(tree):
        match node:
            case ast.Assign():
                yield from ((target, node.value) for target in node.targets)
            case ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if node.value:
                yield node.target, node.value


@lru_cache(maxsize=256)
def definitions_in(path: Path) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for statement in tree_of(path).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = (target for target, _ in assignments_in(statement))
            found |= {t.id: statement for t in targets if isinstance(t, ast.Name)}
        elif isinstance(
            statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
        ):
            found[statement.name] = statement
    return found


def definition_of(
    path: Path, dotted: str, depth: int = 8
) -> tuple[Path, Definition] | None:
    """What a name means in a file, through its imports of the project's other files."""
    name, *rest = dotted.split(".")
    if name in definitions_in(path):
        return path, definitions_in(path)[name]
    for bound, level, source in _imports_in(path) if depth else ():
        if bound not in (name, "*"):
            continue
        parts = [*source, *[name] * (bound == "*"), *rest]
        for root in path.parents[level - 1 : level] if level else path.parents:
            for count in range(len(parts) - 1, 0 if not level else -1, -1):
                stem, inside = root.joinpath(*parts[:count]), ".".join(parts[count:])
                for file in (stem / "__init__.py", Path(f"{stem}.py")):
                    if file.is_file() and file != path:
                        return definition_of(file, inside, depth - 1)
    return None


@lru_cache(maxsize=256)
def _imports_in(path: Path) -> list[tuple[str, int, list[str]]]:
    """The name that each binds, its leading dots, and what it stands for."""
    found = []
    for node in ast.walk(tree_of(path)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                parts = alias.name.split(".")[: None if alias.asname else 1]
                found.append((alias.asname or parts[0], 0, parts))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                dotted = f"{node.module or ''}.{alias.name}".strip(".*")
                found.append(
                    (alias.asname or alias.name, node.level, dotted.split("."))
                )
    # Named imports first, as `*` may stand for anything.
    return sorted(found, key=lambda one: one[0] == "*")
