"""Finds the source of a function or a class, and of all the user's code that it uses.

Fingerprints are taken from this text. It is printed from the syntax tree, so comments and
layout are not in it, and it leaves out libraries and a generated package's shim.
"""

import ast
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef


class _Module(NamedTuple):
    package: str
    # These top-level statements bind or change each name.
    statements: dict[str, list[ast.AST]]
    # This has every function, class and lambda, however deep, by its name.
    definitions: dict[str, list[ast.AST]]
    is_generated: bool = False

    def names_used_in(self, nodes: list[ast.AST]) -> Iterator[str]:
        for node in nodes:
            # A field of a generated schema may have the name of some agent's variable.
            if isinstance(node, ast.Name) and not (
                self.is_generated and isinstance(node.ctx, ast.Store)
            ):
                yield node.id


class Sources:
    """Reads each module once, so it does not see a change that is made later."""

    def __init__(self) -> None:
        self._modules: dict[str, _Module] = {}

    def of(self, module: str, qualified_name: str, line: int | None) -> list[str]:
        """Returns the statements, or nothing if there is no such definition or no file."""
        return self.used_by(module, self.defining(module, qualified_name, line))

    def defining(
        self, module: str, qualified_name: str, line: int | None
    ) -> list[ast.AST]:
        """Returns the definitions with this name, or only those on `line` if any is."""
        name = qualified_name.rpartition(".")[2]
        found = self._module(module).definitions.get(name, [])
        return [node for node in found if _first_line(node) == line] or found

    def used_by(self, module: str, definitions: list[ast.AST]) -> list[str]:
        """Returns the text of the definitions, and of each statement that they depend on."""
        texts, seen = set(), set()
        waiting = [(module, "", definitions, frozenset[str]())]
        while waiting:
            home, name, statements, attributes = waiting.pop()
            for statement in statements:
                nodes, used = list(ast.walk(statement)), list[tuple[str, str]]()
                if not isinstance(statement, ast.Import | ast.ImportFrom):
                    texts.add(ast.unparse(statement))
                    attributes = frozenset(
                        node.attr for node in nodes if isinstance(node, ast.Attribute)
                    )
                    names = self._module(home).names_used_in(nodes)
                    used += ((home, used_name) for used_name in names)
                for node in nodes:
                    for other, wanted in self._imported(node, home, name, attributes):
                        if self._is_own(other, module):
                            used.append((other, wanted))
                for other, wanted in used:
                    if (other, wanted, attributes) not in seen:
                        seen.add((other, wanted, attributes))
                        found = self._module(other).statements
                        binding = found.get(wanted) or found.get("*", [])
                        waiting.append((other, wanted, binding, attributes))
        return sorted(texts)

    def _imported(
        self, node: ast.AST, home: str, name: str, attributes: frozenset[str]
    ) -> Iterator[tuple[str, str]]:
        """Yields each module and name that an import statement may stand for.

        A name that is imported may be a module, of which `attributes` are used.
        """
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
        return not _file_of(top).startswith(LIBRARIES)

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
    return (spec.origin or "") if spec else ""


def _read(name: str) -> _Module:
    file = _file_of(name)
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return _Module("", {}, {})
    is_generated = _remove_shim(tree)
    statements: dict[str, list[ast.AST]] = defaultdict(list)
    for statement in tree.body:
        for part in _one_name_each(statement):
            for bound in set(_bound_by(part)):
                statements[bound].append(part)
    definitions: dict[str, list[ast.AST]] = defaultdict(list)
    for node in ast.walk(tree):
        if isinstance(node, _Definition | ast.Lambda):
            definitions[getattr(node, "name", "<lambda>")].append(node)
        if isinstance(node, _Function) and ast.get_docstring(node):
            del node.body[0]
    package = name if file.endswith("__init__.py") else name.rpartition(".")[0]
    return _Module(package, statements, definitions, is_generated)


def _remove_shim(tree: ast.Module) -> bool:
    """Takes the calls of the shim, such as `rt.as_node(agent)`, out of a generated module.

    They name other agents, on which a condition would otherwise seem to depend. Returns
    whether the module imports the shim.
    """
    aliases = {
        alias.asname
        for statement in tree.body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
        if alias.name == "_shim"
    }

    def calls_shim(node: ast.AST) -> bool:
        match node:
            case ast.Expr(value=call):
                return calls_shim(call)
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name))):
                return name in aliases
        return False

    tree.body = [statement for statement in tree.body if not calls_shim(statement)]
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef):
            decorators = statement.decorator_list
            statement.decorator_list = [d for d in decorators if not calls_shim(d)]
    return bool(aliases)


def _first_line(node: ast.AST) -> int:
    return min(
        getattr(part, "lineno", 0)
        for part in [node, *getattr(node, "decorator_list", ())]
    )


def _one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    """Importing one more name from a module changes nothing for the other names."""
    if isinstance(statement, ast.ImportFrom):
        return [
            ast.ImportFrom(statement.module, [a], statement.level)
            for a in statement.names
        ]
    return [statement]


def _bound_by(statement: ast.stmt) -> Iterator[str]:
    """Yields the names that a top-level statement binds, or whose values it may change."""
    nodes = [statement] if isinstance(statement, _Definition) else ast.walk(statement)
    for node in nodes:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name
            case ast.alias(name=name, asname=asname):
                yield asname or name.partition(".")[0]
            case (
                ast.Name(id=name, ctx=ast.Store())
                | ast.Subscript(value=ast.Name(id=name), ctx=ast.Store())
                | ast.Attribute(value=ast.Name(id=name), ctx=ast.Store())
                | ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name))))
            ):
                yield name
