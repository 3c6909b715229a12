"""Measures a canvas's texts before they are parsed, against the limits on them."""

from collections.abc import Iterable
from typing import Any

from ..diagnostics import Code, Diagnostic
from ..limits import (
    MAX_BYTES,
    MAX_EXPRESSION_TEXT,
    MAX_PLACEHOLDERS,
    MAX_VALUES,
)
from ..nodes.field_types import Language
from ..nodes.spec import given_fields
from .model import Edge, Node

_LIMITS = {
    "characters of text": MAX_BYTES,
    "values": MAX_VALUES,
    "placeholders and other braces": MAX_PLACEHOLDERS,
    "characters of expressions and patterns": MAX_EXPRESSION_TEXT,
}


class Sizes:
    """The running totals for a canvas and its subflows."""

    def __init__(self) -> None:
        self._text = self._values = self._braces = self._expressions = 0

    def excess_with(self, parts: Iterable[Node | Edge]) -> list[Diagnostic]:
        """Adds the parts, and blames the first that takes a total over its limit, if any."""
        for part in parts:
            if isinstance(part, Edge):
                self._expressions += len(part.condition)
            else:
                for field, value in given_fields(part.config):
                    is_expression = field.language not in (None, Language.TEMPLATE)
                    self._measure(value, is_expression)
            totals = self._text, self._values, self._braces, self._expressions
            for total, (what, most) in zip(totals, _LIMITS.items(), strict=True):
                if total > most:
                    message = f"the workflow has more than {most:,} {what}"
                    hint = "split it. A node that runs in several places counts once for each"
                    return [
                        Diagnostic(Code.LIMIT_EXCEEDED, message, part.location, hint)
                    ]
        return []

    def _measure(self, value: Any, is_expression: bool) -> None:
        """Expressions and patterns have a limit of their own, as their parsers are slow."""
        self._values += 1
        if isinstance(value, str):
            self._text += len(value)
            self._braces += value.count("{")
            if is_expression:
                self._expressions += len(value)
        elif isinstance(value, dict):
            for name, item in value.items():
                self._measure(item, is_expression or name == "pattern")
        elif isinstance(value, list | tuple):
            for item in value:
                self._measure(item, is_expression)
