"""Faults in a canvas: what they are, where they are, and how they are shown."""

from .codes import Code
from .diagnostic import (
    Diagnostic,
    JsonPath,
    Label,
    Location,
    Report,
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
    "JsonPath",
    "Label",
    "Location",
    "Report",
    "SpellChecker",
    "closest",
    "code_span",
    "collect_diagnostics",
    "did_you_mean",
    "listed",
    "node_title",
    "one_line",
    "too_many_errors",
]
