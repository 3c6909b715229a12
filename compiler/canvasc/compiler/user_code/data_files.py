"""Reads the data files that a canvas lists in `files`, and decides where they are copied.

A copied module must still find them from `__file__`, so each file lies at the same
relative path from the copy as it did from the original. A copy's folders may have other
names, such as `my_steps` for `my-steps`, so a file that two modules can reach may be
copied twice.
"""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from ..diagnostics import Code, Diagnostic, JsonPath, Location, Report, code_span
from ..limits import MAX_BYTES, MAX_DATA_BYTES, MAX_DATA_FILES
from .file_patterns import Entry, ListFolder, matches

# This takes a POSIX path from the canvas's folder, and returns None for a missing file.
ReadFile = Callable[[str], bytes | None]

_KEEP_OUTSIDE = (
    "keep large data outside the package: give its path in an environment variable, "
    "or search it with a `retriever`"
)

_MAY_HAVE_LOOKUP = re.compile(
    r"__file__|__path__|resources|pkgutil|__spec__|getfile|getsourcefile|co_filename"
)
_PATH_ATTRIBUTES = ("__file__", "__path__")
_OWN_PACKAGE = ("__package__", "__name__", "__spec__.parent")
# These functions of `importlib.resources` and `pkgutil` take a package first.
_RESOURCE_FUNCTIONS = (
    "files",
    "read_text",
    "read_binary",
    "open_text",
    "open_binary",
    "get_data",
)


class _PatternError(Exception):
    """The arguments are a diagnostic's code, its message and its hint."""


class DataFiles:
    """This collects the data files of a canvas and its subflows."""

    def __init__(self, read_file: ReadFile, list_folder: ListFolder) -> None:
        self._read_file, self._list_folder = read_file, cache(list_folder)
        # All paths are from the folder of the canvas that is being built.
        self.contents: dict[str, bytes] = {}
        # This also has the documents of knowledge bases, as the limits are for them all.
        self._all_read: dict[str, bytes] = {}
        self._listed_by: dict[str, list[str]] = {}
        self._size = 0

    def add(
        self,
        canvas: str,
        patterns: Sequence[str] | None,
        outer: Sequence[str],
        report: Report,
    ) -> None:
        """Reads the `files` of one canvas, which is a subflow of the `outer` ones."""
        folder = posixpath.dirname(canvas)
        if patterns is None:
            # A canvas may list the files in its subflow's folder on the subflow's behalf.
            lists = (self._listed_by.get(other, ()) for other in outer)
            start = posixpath.join(folder, "")
            if any(path.startswith(start) for paths in lists for path in paths):
                self._listed_by[canvas] = []
            return
        listed = self._listed_by[canvas] = []
        for index, pattern in enumerate(patterns):
            files = self.read(pattern, folder, ("files", index), report)
            listed += files
            self.contents |= files

    def read(
        self, pattern: str, folder: str, at: JsonPath, report: Report
    ) -> dict[str, bytes]:
        """Returns the files that a path or a glob matches, or reports why there are none."""
        # An empty row is how a form says that there are none.
        if not pattern.strip():
            return {}
        try:
            paths = self._read_all(pattern.strip(), folder)
        except _PatternError as error:
            code, message, hint = error.args
            report.append(Diagnostic(code, message, Location(at), hint))
            return {}
        return {path: self._all_read[path] for path in paths}

    def empty_folder_of(self, pattern: str, folder: str) -> str | None:
        """Returns the folder that a pattern searches, if it is there and has no files."""
        steps = pattern.strip().replace("\\", "/").split("/")
        named = "/".join(takewhile(lambda step: "*" not in step, steps))
        path = posixpath.normpath(posixpath.join(folder, named))
        parent, name = posixpath.split(path)
        if posixpath.isabs(path) or Entry(name, True) not in self._list_folder(parent):
            return None
        return None if any(matches(path, self._list_folder)) else named

    def are_listed_for(self, canvas: str) -> bool:
        """Says whether this canvas's data files have been given, even as none."""
        return canvas in self._listed_by

    def folder_name(self, levels_up: int) -> str | None:
        """Returns the name of the canvas's folder, or of one above it."""
        entries = self._list_folder("/".join([".."] * (levels_up + 1)))
        return next((entry.name for entry in entries if entry.holds_canvas), None)

    def _read_all(self, pattern: str, folder: str) -> list[str]:
        """Reads the files that one entry of `files` matches, and returns their paths."""
        shown = code_span(pattern)
        if re.match(r"[/\\~]|\w:", pattern):
            hint = "give the path from the canvas's folder, so it builds anywhere"
            raise _PatternError(
                Code.MISSING_FILES, f"{shown} is not a relative path", hint
            )
        whole = posixpath.normpath(posixpath.join(folder, pattern.replace("\\", "/")))
        paths, has_env_file = [], False
        for match in matches(whole, self._list_folder):
            if match.is_env_file:
                has_env_file = True
            elif self._read(match.path):
                paths.append(match.path)
        if not paths and has_env_file:
            message = f"{shown} is a `.env` file, and those are never copied"
            hint = "remove it, and set the environment variables where the package runs"
            raise _PatternError(Code.MISSING_FILES, message, hint)
        if not paths:
            hint = "the path is from the canvas's folder, and is case-sensitive"
            raise _PatternError(Code.MISSING_FILES, f"no file matches {shown}", hint)
        return paths

    def _read(self, path: str) -> bool:
        """Reads a file within the limits, and says whether it exists."""
        if path in self._all_read:
            return True
        if (content := self._read_file(path)) is None:
            return False
        if len(content) > MAX_BYTES:
            message = f"{code_span(path)} is over {MAX_BYTES >> 20} MB"
            raise _PatternError(Code.LIMIT_EXCEEDED, message, _KEEP_OUTSIDE)
        if self._size + len(content) > MAX_DATA_BYTES:
            message = f"the data files come to over {MAX_DATA_BYTES >> 20} MB"
            raise _PatternError(Code.LIMIT_EXCEEDED, message, _KEEP_OUTSIDE)
        if len(self._all_read) == MAX_DATA_FILES:
            message = f"there are more than {MAX_DATA_FILES:,} data files"
            raise _PatternError(Code.LIMIT_EXCEEDED, message, _KEEP_OUTSIDE)
        self._all_read[path] = content
        self._size += len(content)
        return True


class Lookup(NamedTuple):
    """A lookup is an expression with which a module looks for files beside itself."""

    line: int
    # This is the expression's source, such as `__file__`.
    text: str
    # It is true if it may start from another module's file, as `helper.__file__` does.
    is_indirect: bool = False


def find_lookups(tree: ast.Module, text: str) -> list[Lookup]:
    """Returns a module's lookups, sorted by line. `text` is the tree's source."""
    return sorted(_lookups(tree)) if _MAY_HAVE_LOOKUP.search(text) else []


def _lookups(tree: ast.Module) -> Iterator[Lookup]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Load()) if name in _PATH_ATTRIBUTES:
                yield Lookup(node.lineno, name)
            case ast.Attribute(attr=name, ctx=ast.Load()) if name in _PATH_ATTRIBUTES:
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
    is_reader = function.rpartition(".")[2] in _RESOURCE_FUNCTIONS
    return is_reader and ast.unparse(call.args[0]) in _OWN_PACKAGE


class DataReader(NamedTuple):
    """A data reader is a module that looks for files beside itself."""

    folder: str
    # This is the folder of its copy, from the top of all the copies.
    copy_folder: str
    text: str


class Layout(NamedTuple):
    """A layout says where copied modules and their data files go in the package."""

    # This folder of the package holds the copies. It is nested as deep as the data needs:
    # with `../data`, modules go into `user_code/user_code`, beside `user_code/data`.
    top: str
    # These are the data files, by their path in the package.
    files: dict[str, bytes]
    # These are two different files that would have the same path, if there are any.
    clash: tuple[str, str] | None


def lay_out(name: str, readers: Sequence[DataReader], data: DataFiles) -> Layout:
    """Returns the layout for the modules that are copied into the folder `name`."""
    destinations = {
        (_destination(path, reader, data), path)
        for reader in readers
        for path in data.contents
    }
    depth = max((_levels_up(destination) for destination, _ in destinations), default=0)
    top = "/".join([name] * (depth + 1))
    sources: dict[str, str] = {}
    clash = None
    for destination, path in sorted(destinations):
        other = sources.setdefault(posixpath.normpath(f"{top}/{destination}"), path)
        if data.contents[other] != data.contents[path]:
            clash = other, path
    return Layout(
        top,
        {destination: data.contents[p] for destination, p in sources.items()},
        clash,
    )


def _destination(path: str, reader: DataReader, data: DataFiles) -> str:
    """Returns a file's path from the top of the copies, which may start with `..`."""
    levels = max(_levels_up(path), _levels_up(reader.folder))
    home = "/".join(_folder_name(n, reader, data) for n in reversed(range(levels)))
    relative_path = posixpath.relpath(f"/{home}/{path}", f"/{home}/{reader.folder}")
    return posixpath.normpath(posixpath.join(reader.copy_folder, relative_path))


def _folder_name(levels_up: int, reader: DataReader, data: DataFiles) -> str:
    """Returns the name for the canvas's folder, or one above it, in a data file's path.

    The real name may differ between checkouts, so it is used only for a module that lies
    outside that folder and spells the name out.
    """
    name = (
        data.folder_name(levels_up) if levels_up < _levels_up(reader.folder) else None
    )
    if name and re.search(rf"[\"'/]{re.escape(name)}[\"'/]", reader.text):
        return name
    return "_canvas"


def _levels_up(path: str) -> int:
    return path.split("/").count("..")
