"""Reads the data files that a canvas and its subflows list in `files`."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cache

from ..diagnostics import Code, Diagnostic, Location, Report, code_span
from ..limits import MAX_BYTES, MAX_DATA_BYTES, MAX_DATA_FILES
from .file_patterns import ListFolder, matches

# Takes a POSIX path from the canvas's folder. None if there is no such file.
ReadFile = Callable[[str], bytes | None]

_KEEP_OUTSIDE = "keep large data outside the package, and give its path in a variable"


class _Refused(Exception):
    """The arguments are a diagnostic's code, its message and its hint."""


class DataFiles:
    def __init__(self, read_file: ReadFile, list_folder: ListFolder) -> None:
        self._read_file, self._list_folder = read_file, cache(list_folder)
        # All paths are from the folder of the canvas that is being built.
        self.contents: dict[str, bytes] = {}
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
            # An empty row is how a form says that there are none.
            if not pattern.strip():
                continue
            try:
                listed += self._read_all(pattern.strip(), folder)
            except _Refused as fault:
                code, message, hint = fault.args
                report.append(
                    Diagnostic(code, message, Location(("files", index)), hint)
                )

    def are_listed_for(self, canvas: str) -> bool:
        """Says whether this canvas's data files have been given, even as none."""
        return canvas in self._listed_by

    def folder_name(self, levels_up: int) -> str | None:
        """Gives the name of the canvas's folder, or of one above it."""
        entries = self._list_folder("/".join([".."] * (levels_up + 1)))
        return next((entry.name for entry in entries if entry.holds_canvas), None)

    def _read_all(self, pattern: str, folder: str) -> list[str]:
        shown = code_span(pattern)
        if re.match(r"[/\\~]|\w:", pattern):
            hint = "give the path from the canvas's folder, so it builds anywhere"
            raise _Refused(Code.MISSING_FILES, f"{shown} is not a relative path", hint)
        whole = posixpath.normpath(posixpath.join(folder, pattern.replace("\\", "/")))
        paths, has_env_file = [], False
        for match in matches(whole, self._list_folder):
            if match.is_env_file:
                has_env_file = True
            elif self._read(match.path):
                paths.append(match.path)
        if not paths and has_env_file:
            message = f"{shown} is a `.env` file, and those are never copied"
            hint = "remove it, and set the variables where the package runs"
            raise _Refused(Code.MISSING_FILES, message, hint)
        if not paths:
            hint = (
                "the path is from the canvas's folder, and upper and lower case differ"
            )
            raise _Refused(Code.MISSING_FILES, f"no file matches {shown}", hint)
        return paths

    def _read(self, path: str) -> bool:
        if path in self.contents:
            return True
        if (content := self._read_file(path)) is None:
            return False
        if len(content) > MAX_BYTES:
            message = f"{code_span(path)} is over {MAX_BYTES >> 20} MB"
            raise _Refused(Code.LIMIT_EXCEEDED, message, _KEEP_OUTSIDE)
        if self._size + len(content) > MAX_DATA_BYTES:
            message = f"the data files come to over {MAX_DATA_BYTES >> 20} MB"
            raise _Refused(Code.LIMIT_EXCEEDED, message, _KEEP_OUTSIDE)
        if len(self.contents) == MAX_DATA_FILES:
            message = f"there are more than {MAX_DATA_FILES:,} data files"
            raise _Refused(Code.LIMIT_EXCEEDED, message, _KEEP_OUTSIDE)
        self.contents[path] = content
        self._size += len(content)
        return True
