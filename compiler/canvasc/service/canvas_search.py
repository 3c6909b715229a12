"""Finds the canvases that a folder or a glob stands for, among other JSON files."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..compiler.canvas import json_text
from ..compiler.canvas.other_formats import other_format_of
from ..compiler.diagnostics import Report
from ..compiler.user_code.file_patterns import matches
from ..errors import NoCanvas
from .files import TEST_SUFFIX, CanvasFile, list_folder

_WILDCARD = re.compile(r"[*?[]")
_CANVAS_FIELD = re.compile(r'"(?:root_?agent_?id|nodes)"', re.IGNORECASE)


def canvases_named(arguments: Iterable[Path]) -> list[Path]:
    """Returns the canvases that these files, folders and globs stand for, each once."""
    files: list[Path] = []
    canvases: list[Path] = []
    for argument in arguments:
        if argument.is_dir() or not argument.exists():
            canvases += _canvases_at(argument)
        elif not argument.name.endswith(TEST_SUFFIX):
            files.append(argument)
    # A shell expands `*.json` to other JSON too. Only if there is nothing else is such
    # a file kept, so that the compiler says what is wrong with it.
    canvases = [file for file in files if not _is_other_json(file)] + canvases
    canvases = canvases or files
    if not canvases:
        raise NoCanvas(f"a NAME{TEST_SUFFIX} is for `canvasc test`")
    return list({path.resolve(): path for path in canvases}.values())


def canvas_fields(path: Path) -> dict[str, Any] | None:
    """Returns a canvas's fields, none if its JSON is broken, or None for any other file."""
    if path.suffix != ".json" or path.name.endswith(TEST_SUFFIX):
        return None
    text, value = _parsed(path)
    if other_format_of(text):
        return None
    if value is None:
        return {} if _CANVAS_FIELD.search(text) else None
    if not isinstance(value, dict):
        return None
    has_root = "rootAgentId" in value or "root_agent_id" in value
    return value if has_root or _has_drawn_nodes(value) else None


def _canvases_at(argument: Path) -> list[Path]:
    is_glob = not argument.exists()
    if is_glob and not _WILDCARD.search(str(argument)):
        raise NoCanvas(f"{argument} does not exist")
    found = [path for path in _files_at(argument) if canvas_fields(path) is not None]
    if not found:
        raise NoCanvas(f"there is no canvas in {argument}")
    return found


def _files_at(argument: Path) -> Iterator[Path]:
    top = next(path for path in (argument, *argument.parents) if path.is_dir())
    pattern = os.path.normpath(argument.relative_to(top)).replace(os.sep, "/")
    for match in matches(pattern, cache(partial(list_folder, top))):
        yield top / match.path


def _has_drawn_nodes(fields: dict[str, Any]) -> bool:
    """A canvas that lacks its root is still a canvas, and a graph in a data file is not."""
    nodes = fields.get("nodes")
    return isinstance(nodes, list) and any(
        isinstance(node, dict) and {"id", "type", "data"} <= node.keys()
        for node in nodes
    )


def _is_other_json(path: Path) -> bool:
    # A pipe can be read only once.
    value = _parsed(path)[1] if path.is_file() else None
    if isinstance(value, dict) and {"name", "nodes"} <= value.keys():
        return False
    return bool(value) and path.suffix == ".json" and canvas_fields(path) is None


def _parsed(path: Path) -> tuple[str, Any]:
    """Returns the file's text, and its value if it is valid JSON."""
    report: Report = []
    data = CanvasFile(path).read()
    text = json_text.decode(data, report)
    value = None if report else json_text.parse(text, report)
    return text or data.decode("latin-1"), None if report else value
