"""Parses a reference to Python code, which the docs call a REF.

`steps.py:clean` names a file beside the canvas, and `pkg.mod:clean` an installed module.
"""

import keyword
import posixpath
import re
from typing import NamedTuple

from ..diagnostics import Code, Diagnostic, JsonPath, Location, Report, code_span


class Ref(NamedTuple):
    """A reference names a function, a class or an object in the user's Python."""

    # This is a normalised path from the canvas's folder, or an installed module's name.
    source: str
    # These are the parts of the dotted name after the colon.
    names: tuple[str, ...]
    path: JsonPath

    @property
    def is_file(self) -> bool:
        return self.source.endswith(".py")


def parse_ref(text: str, path: JsonPath, report: Report) -> Ref | None:
    """Returns the reference, or None after reporting that it is invalid."""
    source, _, name = (part.strip() for part in text.rpartition(":"))
    names = tuple(name.split("."))
    hint = "write `steps.py:name` for a file, or `package.module:name` if installed"
    if source.endswith(".py") and _are_names(names) and source.isprintable():
        if not re.match(r"[/\\~]|\w:", source):
            return Ref(posixpath.normpath(source.replace("\\", "/")), names, path)
        hint = "give the file's path from the canvas's folder, so it builds anywhere"
    elif _are_names((*source.split("."), *names)):
        return Ref(source, names, path)
    message = f"{code_span(text)} is not a reference to Python code"
    report.append(Diagnostic(Code.INVALID_REF, message, Location(path), hint))
    return None


def _are_names(words: tuple[str, ...]) -> bool:
    return all(word.isidentifier() and not keyword.iskeyword(word) for word in words)
