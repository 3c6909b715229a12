"""Checks the text in a canvas's configs against the size limits, before it is parsed."""

from collections.abc import Iterable
from typing import Any

from ..diagnostics import Code, Diagnostic
from ..limits import (
    MAX_BYTES,
    MAX_EXPRESSION_TEXT,
    MAX_PLACEHOLDERS,
    MAX_VALUES,
)
from ..nodes.field_types import Language, TemplateObject, TextOf
from ..nodes.spec import given_fields
from .model import Edge, Node

_LIMITS = {
    "characters of text": MAX_BYTES,
    "values": MAX_VALUES,
    "placeholders and other braces": MAX_PLACEHOLDERS,
    "characters of expressions, Jinja and patterns": MAX_EXPRESSION_TEXT,
}


class Sizes:
    """This keeps the running totals for a canvas and its subflows."""

    def __init__(self) -> None:
        self._text = self._values = self._braces = self._expressions = 0

    def excess_with(
        self, parts: Iterable[Node | Edge], text_of: TextOf
    ) -> list[Diagnostic]:
        """Adds these to the totals, and reports the first that takes one over its limit."""
        for part in parts:
            if isinstance(part, Edge):
                self._expressions += len(part.condition)
            else:
                for field, value in given_fields(part.config):
                    is_expression = field.language not in (None, Language.TEMPLATE)
                    self._measure(value, is_expression, text_of)
            totals = self._text, self._values, self._braces, self._expressions
            for total, (what, limit) in zip(totals, _LIMITS.items(), strict=True):
                if total > limit:
                    message = f"the workflow has more than {limit:,} {what}"
                    hint = "split it. A shared node counts once for each use"
                    return [
                        Diagnostic(Code.LIMIT_EXCEEDED, message, part.location, hint)
                    ]
        return []

    def _measure(self, value: Any, is_expression: bool, text_of: TextOf) -> None:
        """Counts a value. Expressions have their own total, as they are slow to parse."""
        self._values += 1
        if isinstance(value, str):
            self._text += len(value)
            self._braces += value.count("{")
            if is_expression:
                self._expressions += len(value)
        elif isinstance(value, TemplateObject):
            self._measure(text_of(value), value.is_jinja, text_of)
        elif isinstance(value, dict):
            for name, item in value.items():
                self._measure(item, is_expression or name == "pattern", text_of)
        elif isinstance(value, list | tuple):
            for item in value:
                self._measure(item, is_expression, text_of)
