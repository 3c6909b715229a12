"""Chooses the modules of the shim that are copied into a package."""

import ast
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from ... import shim

_FOLDER = Path(shim.__file__).parent


def shim_files(wanted: set[str]) -> dict[str, str]:
    """Gives the text of these modules, and of all that they import, by path."""
    texts: dict[str, str] = {}
    waiting = list(wanted)
    while waiting:
        path, text, imported = _module(waiting.pop())
        if path not in texts:
            texts[path] = text
            waiting += imported
    return {f"_shim/{path}": texts[path] for path in sorted(texts)}


@cache
def _module(name: str) -> tuple[str, str, list[str]]:
    file = _file_of(name)
    assert file, name
    text, parent = file.read_text("utf-8"), name.rpartition(".")[0]
    imported = [parent]
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            relative = "." * statement.level + (statement.module or "")
            source = resolve_name(relative, f"shim.{parent}".rstrip("."))
            for module in (source, *(f"{source}.{a.name}" for a in statement.names)):
                imported.append(module.partition(".")[2])
    path = file.relative_to(_FOLDER).as_posix()
    return path, text, [module for module in imported if _file_of(module)]


def _file_of(name: str) -> Path | None:
    base = _FOLDER.joinpath(*name.split("."))
    files = (base / "__init__.py", base.with_suffix(".py"))
    return next((file for file in files if file.is_file()), None)
