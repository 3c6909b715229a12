"""This package records what is wrong with a file, and shows it to the user.

A check adds a `Diagnostic`, which points at a JSON path, to a `Report`. `located` takes
the report and the file's text, and returns `LocatedDiagnostic`s with lines, columns and
excerpts. `render` turns each of those into text for a terminal.
"""

from .codes import Code
from .diagnostic import (
    Diagnostic,
    Hint,
    JsonPath,
    Label,
    Location,
    Report,
    TextFile,
    code_span,
    collect_diagnostics,
    listed,
    node_title,
    one_line,
    too_many_errors,
)
from .suggest import SpellChecker, closest, did_you_mean

__all__ = [
    "Code",
    "Diagnostic",
    "Hint",
    "JsonPath",
    "Label",
    "Location",
    "Report",
    "SpellChecker",
    "TextFile",
    "closest",
    "code_span",
    "collect_diagnostics",
    "did_you_mean",
    "listed",
    "node_title",
    "one_line",
    "too_many_errors",
]
