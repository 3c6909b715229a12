"""Finds the places where a module looks for files beside itself."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

_HINTS = re.compile(
    r"__file__|__path__|resources|pkgutil|__spec__|getfile|getsourcefile|co_filename"
)
_OWN_PLACE = ("__file__", "__path__")
_OWN_PACKAGE = ("__package__", "__name__", "__spec__.parent")
# These functions of `importlib.resources` and `pkgutil` take a package first.
_READERS = ("files", "read_text", "read_binary", "open_text", "open_binary", "get_data")


class Lookup(NamedTuple):
    line: int
    # The code that does it, such as `__file__`.
    text: str
    # Whether it may start from another module's file, as `helper.__file__` does.
    is_indirect: bool = False


def find_lookups(tree: ast.Module, text: str) -> list[Lookup]:
    """Gives them in the order of their lines. `text` is the tree's source."""
    return sorted(_lookups(tree)) if _HINTS.search(text) else []


def _lookups(tree: ast.Module) -> Iterator[Lookup]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Load()) if name in _OWN_PLACE:
                yield Lookup(node.lineno, name)
            case ast.Attribute(attr=name, ctx=ast.Load()) if name in _OWN_PLACE:
                yield Lookup(node.lineno, ast.unparse(node), is_indirect=True)
            case (
                ast.Attribute(value=ast.Name(id="__spec__"), attr="origin")
                | ast.Attribute(attr="co_filename")
            ):
                yield Lookup(node.lineno, ast.unparse(node), is_indirect=True)
            case ast.Call(
                func=ast.Attribute(
                    value=ast.Name(id="inspect"), attr="getfile" | "getsourcefile"
                )
            ):
                yield Lookup(node.lineno, ast.unparse(node.func), is_indirect=True)
            case ast.Call() if _reads_own_package(node):
                yield Lookup(node.lineno, ast.unparse(node.func))


def _reads_own_package(call: ast.Call) -> bool:
    function = ast.unparse(call.func)
    if not call.args:
        return function.endswith("resources.files") and not call.keywords
    is_reader = function.rpartition(".")[2] in _READERS
    return is_reader and ast.unparse(call.args[0]) in _OWN_PACKAGE
