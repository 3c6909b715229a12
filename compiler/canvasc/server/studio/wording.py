"""Words a diagnostic for someone who sees the board and its forms, and never the JSON.

The compiler names a node with `node_title`, and a field in backticks as the file spells it.
Here the first becomes the node's label, and the second the title that the JSON Schema gives
the field. A hint that spells out JSON is a `Hint`, which has its own wording for forms.
"""

import re
from collections.abc import Iterable
from functools import cache

from ...compiler.canvas.json_schema import json_schema
from ...compiler.canvas.model import Canvas
from ...compiler.diagnostics import Code, node_title, one_line
from ...compiler.diagnostics.located import LocatedDiagnostic
from ...compiler.nodes.registry import SPECS

# This matches the title of a node that has a label, or else anything in backticks.
_REFERENCE = re.compile(
    r'(?P<suggestion>did you mean )?(?P<name>`(?P<code>[^`]*)`)(?P<label> \(".*?"\))?'
)
# The palette has other names for the types, and a card shows its own.
_TYPE_BEFORE_NODE = re.compile(
    rf"\bthe (?:{'|'.join(SPECS)}) (?:node |container )?(?=`)"
)
# What a node lacks is a field, even if a key or a node has the same name.
_BEFORE_MISSING_FIELD = ("has no ", "give ")
_HOLDER_PREFIX = re.compile(r"^(data\.|config\.)+")
# These quote the user's code and data, where a word such as `name` or `default` is no field.
_ABOUT_DATA = (
    Code.INVALID_CONDITION,
    Code.INVALID_SCHEMA,
    Code.INVALID_TEMPLATE,
    Code.MISSING_CASE,
    Code.OPEN_WORK,
    Code.UNKNOWN_CASE,
    Code.UNKNOWN_KEY,
)
# Those hints name only these fields by a plain word.
_NAMED_BESIDE_DATA = ("inputs", "arguments", "outputs", "reads", "router", "choices")
# The schema describes the entries of these fields of a canvas under these names.
_ENTRIES = {
    "edges": ["EdgeData", "EdgeEntry"],
    "inputs": ["InputSpec"],
    "knowledge": ["KnowledgeSpec"],
    "mcpServers": ["McpServer"],
}


class Wording:
    """A wording knows the labels of one canvas, and the names that its user has chosen."""

    def __init__(self, canvas: Canvas | None, keys: Iterable[str] = ()) -> None:
        self._labels = canvas.labels if canvas else {}
        nodes = canvas.nodes if canvas else []
        self._configs = {node.path: type(node.config).__name__ for node in nodes}
        self._own_names = {*keys, *self._labels}
        if canvas:
            self._own_names.update(canvas.inputs, canvas.servers, canvas.knowledge)

    def of(self, fault: LocatedDiagnostic) -> tuple[str, str]:
        """Returns the message and the hint."""
        message, hint = fault.message, fault.form_hint or fault.hint
        return self._worded(message, fault), self._worded(hint, fault)

    def _worded(self, text: str, fault: LocatedDiagnostic) -> str:
        def word(match: re.Match[str]) -> str:
            code, suggestion = match["code"], match["suggestion"] or ""
            label = self._labels.get(code, code)
            if match["label"] and match[0] == suggestion + node_title(code, label):
                return f"{suggestion}“{one_line(label)}”"
            # What is suggested is for the user to type, so it keeps its spelling.
            if suggestion:
                return match[0]
            is_missing = fault.code == Code.MISSING_FIELD.value and text.endswith(
                _BEFORE_MISSING_FIELD, 0, match.start()
            )
            if not is_missing and self._is_quotation(code, fault):
                return match[0]
            title = self._title_of(code, fault)
            return f"“{title}”{match['label'] or ''}" if title else match[0]

        def without_type(match: re.Match[str]) -> str:
            named = text[match.end() + 1 :].partition("`")[0]
            return "" if named in self._labels else match[0]

        text = _TYPE_BEFORE_NODE.sub(without_type, text)
        return _REFERENCE.sub(word, text).replace(" -> ", " → ")

    def _title_of(self, code: str, fault: LocatedDiagnostic) -> str | None:
        """Returns the title of the field that the code names, if it names one."""
        name, titles = _HOLDER_PREFIX.sub("", code), _titles()
        nearest = [self._configs.get(fault.path[:2], "")]
        if fault.path:
            nearest += _ENTRIES.get(str(fault.path[0]), [])
        if code.startswith("data."):
            nearest.insert(0, "EdgeData")
        if "modelConfig" in fault.path or "embedding" in fault.path:
            nearest.insert(0, "ModelConfig")
        holders = (titles.get(holder, {}) for holder in [*nearest, *titles])
        return next((fields[name] for fields in holders if name in fields), None)

    def _is_quotation(self, code: str, fault: LocatedDiagnostic) -> bool:
        if code in self._own_names:
            return True
        if fault.code == Code.UNKNOWN_FIELD.value:
            # The form shows such a field by its name, which the user has to correct.
            return code in fault.path[-1:]
        if not (code.isalpha() and code.islower()):
            return False
        if any(fault.code == about.value for about in _ABOUT_DATA):
            return code not in _NAMED_BESIDE_DATA or code in fault.main.marked
        return not fault.on_name and code in re.findall(r"\w+", fault.main.marked)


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
