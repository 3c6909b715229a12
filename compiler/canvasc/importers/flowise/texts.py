"""Writes a text of the flow as a template or an expression of the canvas.

What a template cannot say by itself is computed by a step before the node that reads it.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ...compiler.syntax.templates import literal
from ...shim.core import placeholders
from ..canvas.spelling import jinja_literal, keeping_last_line_break
from ..result import Json
from .conversion import Conversion, Text, Value
from .export import Node

_LONGEST_EXPRESSION = 400
_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")


def joined(*texts: Text) -> Text:
    """Puts texts together, with no empty piece and no two literal ones side by side."""
    whole: Text = []
    for piece in (piece for text in texts for piece in text):
        if isinstance(piece, str) and whole and isinstance(whole[-1], str):
            whole[-1] += piece
        elif piece:
            whole.append(piece)
    return whole


def constant(text: Text) -> str | None:
    """Returns the text if it reads nothing."""
    pieces = [piece for piece in text if isinstance(piece, str)]
    return "".join(pieces) if len(pieces) == len(text) else None


def sole_value(text: Text) -> Value | None:
    return text[0] if len(text) == 1 and isinstance(text[0], Value) else None


class Texts:
    """Writes the texts of one flow, and adds the steps that they need."""

    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion

    def prompt(self, node: Node, text: Text, title: str = "") -> str | Json:
        """Returns a template, which is put into a file if it is long."""
        return self._conversion.steps.in_file_if_long(
            self.template(node, text), f"{node.label} {title}", exact=True
        )

    def template(self, node: Node, text: Text) -> str | Json:
        """Returns a plain template, unless the text's own braces would be misread in one."""
        text = [
            p if isinstance(p, str) else self._readable(node, p) for p in joined(text)
        ]
        plain = "".join(
            literal(piece) if isinstance(piece, str) else f"{{{piece.expression}}}"
            for piece in text
        )
        if _is_read_as(plain, text):
            return plain
        source = ""
        for piece in text:
            if isinstance(piece, str):
                source += jinja_literal(piece)
            else:
                source += f"{{{{ {self.expression(node, [piece])} }}}}"
        return {"jinja": keeping_last_line_break(source)}

    def expression(self, node: Node, text: Text) -> str:
        """Returns an expression whose value is this text."""
        text = joined(text)
        is_short = (
            len(text) < 8 and sum(len(piece) for piece in text) < _LONGEST_EXPRESSION
        )
        if is_short and all(isinstance(p, str) or p.type == "string" for p in text):
            terms = [repr(p) if isinstance(p, str) else p.expression for p in text]
            return " + ".join(terms) or "''"
        return self.stored(node, text, "text")

    def stored(self, node: Node, text: Text, title: str) -> str:
        """Returns a key that gets this text just before the node."""
        return self._computed(
            node,
            title,
            repr(text),
            lambda key: {"set": {key: self.prompt(node, text, title)}},
        )

    def result_of(
        self, node: Node, function: Callable[..., Any], arguments: Mapping[str, Any]
    ) -> str:
        """Returns a key that gets a helper's result just before the node."""
        config = {
            "function": self._conversion.steps.helper(function),
            "arguments": dict(arguments),
        }
        title = function.__name__.replace("_", " ")
        return self._computed(
            node, title, repr(config), lambda key: config | {"outputKey": key}
        )

    def _readable(self, node: Node, value: Value) -> Value:
        if _PATH.fullmatch(value.expression):
            return value
        name = re.findall(r"[^\W\d]\w*\b(?!\()", value.expression)[0]
        key = self._computed(
            node,
            f"{name.replace('_', ' ')} value",
            value.expression,
            lambda key: {"assign": {key: value.expression}},
        )
        return value._replace(expression=key)

    def _computed(
        self, node: Node, title: str, what: str, config_for: Callable[[str], Json]
    ) -> str:
        """Adds a step once for each node and each `what`, and returns the key that it sets."""
        conversion = self._conversion
        chain = conversion.chains[node]
        if what not in chain.computed:
            key = chain.computed[what] = conversion.builder.new_key(title)
            add = conversion.add_after if chain.is_done else conversion.add_before
            add(node, title.capitalize(), "custom", config_for(key))
        return chain.computed[what]


def _is_read_as(template: str, text: Text) -> bool:
    """Says whether the template has just these pieces, whichever keys the canvas has."""
    for piece in text:
        if not isinstance(piece, str):
            continue
        for braced in placeholders.find_braced(piece):
            start = braced.inside.strip().partition("[")[0]
            if start != braced.inside and placeholders.as_placeholder(start):
                return False
    read = [
        part if isinstance(part, str) else Value(part.name)
        for part in placeholders.parse(template)
    ]
    wanted = [p if isinstance(p, str) else Value(p.expression) for p in text]
    return "{%" not in template and joined(read) == joined(wanted)
