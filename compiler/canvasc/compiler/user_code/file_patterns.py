"""Finds the files that a path or a glob names, from listings of folders.

Names are compared exactly and in sorted order, so every file system gives the same result.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..manifest import STAGING_FOLDER

_ENV_FILE = re.compile(r"\.env([._-].*|rc|~)?|.*\.env", re.IGNORECASE)
_TOOL_FOLDERS = (".git", ".adk", ".canvasc", "__pycache__", "node_modules")
# A folder with one of these in it is a virtual environment or a generated package.
_TOOL_FILES = {"pyvenv.cfg", "_shim", STAGING_FOLDER}


class Entry(NamedTuple):
    """An entry is a file or a folder in a listing."""

    name: str
    is_folder: bool = False
    # It is true for a link to a `.env` file.
    is_env_link: bool = False
    # It is true for the canvas's own folder, and for those above it.
    holds_canvas: bool = False


# This takes a POSIX path from the canvas's folder, and returns [] for a missing folder.
ListFolder = Callable[[str], Sequence[Entry]]


class Match(NamedTuple):
    path: str
    is_env_file: bool


def is_env_file(name: str) -> bool:
    """Says whether a file of this name holds environment variables, and so secrets."""
    return bool(_ENV_FILE.fullmatch(name))


def is_tool_folder(name: str, contents: Collection[str]) -> bool:
    """Says whether a tool has filled this folder, so that a search should skip it."""
    return name in _TOOL_FOLDERS or not _TOOL_FILES.isdisjoint(contents)


def matches(pattern: str, list_folder: ListFolder) -> Iterator[Match]:
    """Yields the files that a normalised pattern names. A folder stands for all in it."""
    steps = [step for step in pattern.split("/") if step != "."]
    ups = steps.count("..")
    return _matches("/".join(steps[:ups]), steps[ups:] or ["*"], list_folder)


def _matches(folder: str, steps: list[str], list_folder: ListFolder) -> Iterator[Match]:
    step, *rest = steps
    if step == "**" and rest:
        yield from _matches(folder, rest, list_folder)
    for entry in sorted(list_folder(folder)):
        path, is_named = posixpath.join(folder, entry.name), entry.name == step
        if not (is_named or _matches_wildcard(entry.name, step)):
            continue
        if not entry.is_folder:
            if not rest:
                yield Match(path, entry.is_env_link or is_env_file(entry.name))
        elif is_named or not is_tool_folder(
            entry.name, [inner.name for inner in list_folder(path)]
        ):
            inner_steps = steps if step == "**" else (rest or ["*"])
            yield from _matches(path, inner_steps, list_folder)


def _matches_wildcard(name: str, step: str) -> bool:
    """Matches as a shell does: a wildcard skips hidden files, which differ by machine."""
    return fnmatchcase(name, step) and (step.startswith(".") or name[0] != ".")
