"""Parses the project's Python files, and finds where their names are defined. It runs nothing."""

import ast
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...compiler.limits import MAX_BYTES, exceeded_python_limit

Definition = (
    ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign
)


def clear_caches() -> None:
    """Forgets the parsed files, which may have been edited since an earlier import."""
    tree_of.cache_clear()
    definitions_in.cache_clear()
    _imports_in.cache_clear()


@lru_cache(maxsize=256)
def tree_of(path: Path) -> ast.Module:
    """Parses a file. One that is broken or too large counts as empty, and `check` reports it."""
    source = source_of(path)
    if not exceeded_python_limit(source):
        with (
            suppress(SyntaxError, ValueError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return ast.parse(source)
    return ast.Module([], [])


def source_of(path: Path) -> bytes:
    """Reads at most one byte more than the limit, which is enough to refuse a file."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def place_of(path: Path, node_or_line: ast.AST | int) -> str:
    """Returns `file:line`, as a note shows it."""
    return f"{os.path.relpath(path)}:{getattr(node_or_line, 'lineno', node_or_line)}"


def last_name(node: ast.AST) -> str:
    """Returns `c` for both `c` and `a.b.c`, and nothing for any other expression."""
    return getattr(node, "attr", getattr(node, "id", ""))


def assignments_in(tree: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Yields the target and the value of every kind of assignment, at any depth."""
    for node in ast.walk(tree):
        match node:
            case ast.Assign():
                yield from ((target, node.value) for target in node.targets)
            case ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if node.value:
                yield node.target, node.value


@lru_cache(maxsize=256)
def definitions_in(path: Path) -> dict[str, Definition]:
    """Returns the functions, classes and variables at the top of a file, by name."""
    definitions: dict[str, Definition] = {}
    for statement in tree_of(path).body:
        match statement:
            case ast.Assign() | ast.AnnAssign():
                for target, _ in assignments_in(statement):
                    if isinstance(target, ast.Name):
                        definitions[target.id] = statement
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                definitions[statement.name] = statement
    return definitions


def definition_of(
    path: Path, dotted: str, imports_left: int = 8
) -> tuple[Path, Definition] | None:
    """Finds what a name means in a file, following its imports of the project's other files."""
    name, *attributes = dotted.split(".")
    if name in definitions_in(path):
        return path, definitions_in(path)[name]
    # Modules may import each other in a circle.
    if not imports_left:
        return None
    for bound_name, level, imported in _imports_in(path):
        if bound_name == name:
            parts = [*imported, *attributes]
        elif bound_name == "*":
            parts = [*imported, name, *attributes]
        else:
            continue
        for file, name_in_file in _possible_files(path, level, parts):
            if file.is_file() and file != path:
                return definition_of(file, name_in_file, imports_left - 1)
    return None


def _possible_files(
    importer: Path, level: int, parts: list[str]
) -> Iterator[tuple[Path, str]]:
    """Yields each way to split a dotted name into a file and a name in it, longest file first."""
    if level:
        # With `from . import name`, the package's own `__init__.py` may define the name.
        roots, shortest = importer.parents[level - 1 : level], 0
    else:
        roots, shortest = tuple(importer.parents), 1
    for root in roots:
        for length in reversed(range(shortest, len(parts))):
            stem, name = root.joinpath(*parts[:length]), ".".join(parts[length:])
            yield stem / "__init__.py", name
            yield Path(f"{stem}.py"), name


class _Import(NamedTuple):
    bound_name: str
    # This is the number of leading dots.
    level: int
    # These are the parts of the dotted name that the bound name stands for.
    imported: list[str]


@lru_cache(maxsize=256)
def _imports_in(path: Path) -> list[_Import]:
    imports = []
    for node in ast.walk(tree_of(path)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                parts = alias.name.split(".")
                if alias.asname:
                    imports.append(_Import(alias.asname, 0, parts))
                else:
                    imports.append(_Import(parts[0], 0, [parts[0]]))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                parts = f"{node.module or ''}.{alias.name}".strip(".*").split(".")
                imports.append(_Import(alias.asname or alias.name, node.level, parts))
    # Named imports come first, as `*` may stand for anything.
    return sorted(imports, key=lambda entry: entry.bound_name == "*")
