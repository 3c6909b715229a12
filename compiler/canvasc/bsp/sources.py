"""The source of a top-level definition, with all of the user's that it depends on."""

import ast
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

_LIBRARIES = tuple(
    sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")
)
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class _Module(NamedTuple):
    package: str = ""
    # The statements that bind or change each name.
    statements: dict[str, list[ast.AST]] = {}  # noqa: RUF012 - never changed


class Sources:
    def __init__(self) -> None:
        self._modules: dict[str, _Module] = {}

    def of(self, module: str, name: str) -> list[str]:
        """Empty if there is no such definition, or no file."""
        texts, seen = set(), set()
        waiting: list[tuple[str, str, frozenset[str]]] = [(module, name, frozenset())]
        while waiting:
            if (wanted := waiting.pop()) in seen:
                continue
            seen.add(wanted)
            home, name, attributes = wanted
            found = self._module(home).statements
            for statement in found.get(name) or found.get("*", []):
                nodes = list(ast.walk(statement))
                if not isinstance(statement, ast.Import | ast.ImportFrom):
                    texts.add(ast.unparse(statement))
                    attributes = frozenset(
                        n.attr for n in nodes if isinstance(n, ast.Attribute)
                    )
                    names = (n.id for n in nodes if isinstance(n, ast.Name))
                    waiting += ((home, used, attributes) for used in names)
                waiting += (
                    (other, used, attributes)
                    for node in nodes
                    for other, used in self._imported(node, home, name, attributes)
                    if self._is_own(other, module)
                )
        return sorted(texts)

    def _imported(
        self, node: ast.AST, home: str, name: str, attributes: frozenset[str]
    ) -> Iterator[tuple[str, str]]:
        """A name that is imported may be a module, of which `attributes` are used."""
        if isinstance(node, ast.Import):
            yield from (
                (alias.name, used) for alias in node.names for used in attributes
            )
        elif isinstance(node, ast.ImportFrom):
            package = self._module(home).package
            if node.level > (package.count(".") + 1 if package else 0):
                return
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield source, name if alias.name == "*" else alias.name
                yield from ((f"{source}.{alias.name}", used) for used in attributes)

    def _is_own(self, module: str, starting_from: str) -> bool:
        top = module.partition(".")[0]
        if "._shim" in module or top == "canvasc":
            return False
        if top == starting_from.partition(".")[0]:
            return True
        return not _file_of(top).startswith(_LIBRARIES)

    def _module(self, name: str) -> _Module:
        if name not in self._modules:
            self._modules[name] = _read(name)
        return self._modules[name]


def _file_of(module: str) -> str:
    if loaded := sys.modules.get(module):
        return getattr(loaded, "__file__", None) or next(
            iter(getattr(loaded, "__path__", ())), ""
        )
    try:
        spec = find_spec(module)
    except (ImportError, AttributeError, ValueError):
        return ""
    return spec and spec.origin or ""


def _read(name: str) -> _Module:
    file = _file_of(name)
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return _Module()
    statements: dict[str, list[ast.AST]] = defaultdict(list)
    for statement in tree.body:
        for part in _one_name_each(statement):
            for bound in set(_bound_by(part)):
                statements[bound].append(part)
    package = name if file.endswith("__init__.py") else name.rpartition(".")[0]
    return _Module(package, statements)


def _one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    """Importing one more name from a module changes nothing for the other names."""
    if isinstance(statement, ast.ImportFrom):
        return [
            ast.ImportFrom(statement.module, [a], statement.level)
            for a in statement.names
        ]
    return [statement]


def _bound_by(statement: ast.stmt) -> Iterator[str]:
    for node in (
        [statement] if isinstance(statement, _Definition) else ast.walk(statement)
    ):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name
            case ast.alias(name=name, asname=asname):
                yield asname or name.partition(".")[0]
            case (
                ast.Name(id=name, ctx=ast.Store())
                | ast.Subscript(value=ast.Name(id=name), ctx=ast.Store())
                | ast.Attribute(value=ast.Name(id=name), ctx=ast.Store())
            ):
                yield name
