"""REFs: `steps.py:clean` names a file beside the canvas, `pkg.mod:clean` a module."""

import keyword
import posixpath
import re
from typing import NamedTuple

from ..diagnostics import Code, Diagnostic, JsonPath, Location, Report, code_span


class Ref(NamedTuple):
    # A normalised path from the canvas's folder, or the name of an installed module.
    source: str
    names: tuple[str, ...]
    path: JsonPath

    @property
    def is_file(self) -> bool:
        return self.source.endswith(".py")


def parse_ref(text: str, path: JsonPath, report: Report) -> Ref | None:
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
