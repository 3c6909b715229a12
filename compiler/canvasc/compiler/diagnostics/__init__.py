"""Faults in a canvas: what they are, where they are, and how they are shown."""

from .codes import Code
from .diagnostic import (
    Diagnostic,
    JsonPath,
    Label,
    Report,
    Spot,
    code_span,
    listed,
    node_title,
    one_line,
)
from .suggest import Vocabulary, closest, did_you_mean

__all__ = [
    "Code",
    "Diagnostic",
    "JsonPath",
    "Label",
    "Report",
    "Spot",
    "Vocabulary",
    "closest",
    "code_span",
    "did_you_mean",
    "listed",
    "node_title",
    "one_line",
]
