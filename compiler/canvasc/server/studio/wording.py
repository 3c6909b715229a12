"""Words a diagnostic for someone who sees the board and its forms, and never the JSON.

The compiler names a node with `node_title`, and a field in backticks as the file spells it.
Here the first becomes the node's label, and the second the title that the JSON Schema gives
the field. A hint that spells out JSON has a `form_hint` of its own.
"""

import re
from functools import cache
from typing import Self

from ...compiler.canvas import json_text
from ...compiler.canvas.json_schema import json_schema
from ...compiler.canvas.model import Canvas
from ...compiler.canvas.reader import read_canvas
from ...compiler.diagnostics import Code, node_title, one_line
from ...compiler.diagnostics.located import LocatedDiagnostic

# This matches the title of a node that has a label, or else anything in backticks.
_REFERENCE = re.compile(r'`(?P<code>[^`]*)`(?: \("(?P<label>.*?)"\))?')
_HOLDERS = re.compile(r"^(data\.|config\.)+")
# These are about what the user has typed, where `default` or `as` is a word and no field.
_ABOUT_TEXT = (Code.INVALID_CONDITION, Code.INVALID_TEMPLATE, Code.INVALID_SCHEMA)
_OWN_DATA = ("outputSchema", "parameters")


class Wording:
    """A wording knows the labels of one canvas."""

    def __init__(self, canvas: Canvas | None) -> None:
        self._labels = canvas.labels if canvas else {}
        nodes = canvas.nodes if canvas else []
        self._configs = {node.path: type(node.config).__name__ for node in nodes}

    @classmethod
    def of_text(cls, text: str) -> Self:
        return cls(read_canvas(json_text.parse(text, []), []))

    def of(self, fault: LocatedDiagnostic) -> tuple[str, str]:
        """Returns the message and the hint."""
        message, hint = fault.message, fault.form_hint or fault.hint
        return self._worded(message, fault), self._worded(hint, fault)

    def _worded(self, text: str, fault: LocatedDiagnostic) -> str:
        def word(match: re.Match[str]) -> str:
            code = match["code"]
            label = self._labels.get(code)
            if label and match["label"] and match[0] == node_title(code, label):
                return f"“{one_line(label)}”"
            title = self._title_of(code, fault)
            return match[0].replace(f"`{code}`", f"“{title}”", 1) if title else match[0]

        return (
            _REFERENCE.sub(word, text).replace("” -> ", "” → ").replace(" -> ", " → ")
        )

    def _title_of(self, code: str, fault: LocatedDiagnostic) -> str | None:
        """Returns the title of the field that the code names, unless it is the user's word."""
        name = _HOLDERS.sub("", code)
        # The form shows an unknown field by its name, which the user has to correct.
        if fault.code == Code.UNKNOWN_FIELD.value or code in self._labels:
            return None
        is_plain_word = code.isalpha() and code.islower()
        if is_plain_word and _may_quote(code, fault):
            return None
        titles = _titles()
        holders = [self._configs.get(fault.path[:2], "")]
        if code.startswith("data."):
            holders.insert(0, "EdgeData")
        for holder in holders:
            if title := titles.get(holder, {}).get(name):
                return title
        return next((own[name] for own in titles.values() if name in own), None)


def _may_quote(word: str, fault: LocatedDiagnostic) -> bool:
    """Says whether a word that names a field may also come from the faulty text itself."""
    if word in fault.path[-1:] and not fault.on_name:
        return False
    return (
        any(fault.code == code.value for code in _ABOUT_TEXT)
        or any(step in _OWN_DATA for step in fault.path[:-1])
        or word in re.findall(r"\w+", fault.main.marked)
    )


@cache
def _titles() -> dict[str, dict[str, str]]:
    """Returns the title of each field, by the name of the object that has it."""
    schema = json_schema()
    objects = {"Document": schema, **schema["$defs"]}
    return {
        holder: {
            name: field.get("title", name)
            for name, field in described.get("properties", {}).items()
        }
        for holder, described in objects.items()
    }
