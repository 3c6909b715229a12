"""Lists the files, the Python and the other canvases beside a canvas. Nothing is run."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import Any

from ....compiler.syntax.refs import Ref
from ....compiler.user_code.file_patterns import Entry, matches
from ....compiler.user_code.modules import Module, UserCodeError, parse_module
from ....compiler.user_code.symbols import roles_of
from ....service.files import CanvasFile
from ....shim.files.objects import FILE_PARAMETERS

# A canvas may lie in a home folder, so a listing goes only so deep and so far.
_DEPTH = 3
_MOST_FILES = 500
# canvasc passes these to a function that asks for them.
_SUPPLIED = ("history", *FILE_PARAMETERS)


def paths_beside(file: CanvasFile, name: str = "*") -> list[str]:
    """Returns the files whose names match, with the nearest first, and no `.env` file."""

    @cache
    def list_folder(folder: str) -> list[Entry]:
        try:
            return file.list_beside(folder)
        except OSError:
            return []

    def files_in(depth: int) -> Iterator[str]:
        for match in matches("*/" * depth + name, list_folder):
            # A folder whose name matches stands for all that is in it.
            if match.path.count("/") > depth:
                continue
            if not match.is_env_file:
                yield match.path

    found = chain.from_iterable(map(files_in, range(_DEPTH)))
    return list(islice(found, _MOST_FILES))


def python_beside(file: CanvasFile) -> dict[str, Any]:
    """Returns the functions and classes, and why any file could not be read."""
    definitions, faults = [], []
    for path in paths_beside(file, "*.py"):
        try:
            module = parse_module(path, file.read_beside(path) or b"")
        except UserCodeError as error:
            faults.append(error.args[0])
        except OSError:
            faults.append(f"`{path}` cannot be read")
        else:
            definitions += _definitions_in(module, path)
    return {"definitions": definitions, "faults": faults}


def _definitions_in(module: Module, path: str) -> list[dict[str, Any]]:
    found = {}
    for statement in module.tree.body:
        if isinstance(statement, ast.ClassDef):
            name = statement.name
            found[name] = {"signature": f"class {name}", "parameters": []}
        elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            name = statement.name
            found[name] = _described(statement)
        else:
            continue
        found[name] |= {
            "ref": f"{path}:{name}",
            "summary": (ast.get_docstring(statement) or "").partition("\n\n")[0],
            "roles": roles_of(module, Ref(path, (name,), ())),
        }
    return [entry for name, entry in found.items() if not name.startswith("_")]


def _described(function: ast.FunctionDef | ast.AsyncFunctionDef) -> dict[str, Any]:
    signature = function.args
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    positional = signature.posonlyargs + signature.args
    required = positional[: len(positional) - len(signature.defaults)]
    keywords = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
    required += [parameter for parameter, default in keywords if default is None]
    return {
        "signature": f"{function.name}({ast.unparse(signature)}){returns}",
        "takesState": bool(positional)
        and positional[0].arg in ("state", "_state", "_"),
        "parameters": [
            {
                "name": parameter.arg,
                "note": ast.unparse(parameter.annotation)
                if parameter.annotation
                else "",
                "isRequired": parameter in required,
            }
            for parameter in signature.args + signature.kwonlyargs
            if parameter.arg not in _SUPPLIED
        ],
    }


def canvases_beside(file: CanvasFile) -> Iterator[dict[str, Any]]:
    """Yields the other canvases, each with the inputs that it declares."""
    for path in paths_beside(file, "*.json"):
        raw: Any = None
        with suppress(OSError, ValueError, RecursionError):
            raw = json.loads(file.read_beside(path) or b"")
        match raw:
            case {"name": str(name), "nodes": list()} if path != file.path.name:
                yield {"path": path, "name": name, "parameters": _inputs_of(raw)}


def _inputs_of(canvas: dict[str, Any]) -> list[dict[str, Any]]:
    inputs = canvas.get("inputs")
    declared = [
        {
            "name": name,
            "note": str(spec.get("description") or spec.get("type") or ""),
            "isRequired": "default" not in spec and spec.get("required") is not False,
        }
        for name, spec in (inputs.items() if isinstance(inputs, dict) else ())
        if isinstance(spec, dict) and name != "user_input"
    ]
    note = "In place of the user's message"
    return [*declared, {"name": "user_input", "note": note, "isRequired": False}]
