"""These annotations tell an editor how to show a field. They change nothing that is compiled.

Each becomes a keyword of the JSON Schema, from which the studio makes its forms. A field
with none of them is always shown, with the control that suits its type.
"""

from typing import Any, Literal

from pydantic import Field

Picker = Literal[
    # These are among the canvas's own parts.
    "knowledge",
    "mcp-server",
    "own-tool",
    "tool",
    # These come from the price table.
    "model",
    "provider",
    # These are beside the canvas.
    "canvas",
    "path",
    "python",
    # A server lists these when it is asked to.
    "mcp-tool",
]
# A form has these folded sections below its common fields, in this order.
SECTIONS = (
    "Model settings",
    "Tool use",
    "Conversation",
    "Handoffs",
    "Prompts",
    "As a tool",
    "On failure",
    "More",
)


def _hint(keyword: str, value: Any) -> Any:
    return Field(json_schema_extra={keyword: value})


def section(title: str) -> Any:
    """Folds the field away in this section, for as long as it is not set."""
    assert title in SECTIONS
    return _hint("x-section", title)


def only_if(**conditions: bool | list[str]) -> Any:
    """Hides the field while it is not set, unless all the conditions hold.

    Each names another field of the same object, as a canvas spells it. That field has to
    be set (True), unset (False), or have one of the listed values. `isContainer`,
    `isTool` and `isSubAgent` are no fields, and say what the node is on the canvas.
    """
    return _hint("x-only-if", conditions)


def one_of(group: str, option: str, neither: str = "") -> Any:
    """Makes the field one option of a group, of which an object has only one.

    `neither` names a further option, with which the object has no field of the group.
    """
    return _hint("x-one-of", {"group": group, "option": option, "neither": neither})


def picker(kind: Picker) -> Any:
    """Offers values for the field, or for each of its items. Any other text is taken too."""
    return _hint("x-picker", kind)


def python_picker(role: str) -> Any:
    """Offers the user's Python that suits this role of `check_symbol`."""
    return Field(json_schema_extra={"x-picker": "python", "x-role": role})


def keys_from(field: str) -> Any:
    """Offers as this object's keys the parameters of what that other field names."""
    return _hint("x-keys-from", field)


def only_fields(*names: str) -> Any:
    """Names those fields of this object that have an effect here."""
    return _hint("x-only-fields", list(names))


def labels(**by_value: str) -> Any:
    """Gives the words that are shown for the values of an enum."""
    return _hint("x-labels", by_value)


def when_empty(meaning: str) -> Any:
    """Says what an empty list means, where that differs from leaving the field out."""
    return _hint("x-when-empty", meaning)


def control(
    name: Literal[
        "fields", "inputs", "json-body", "line", "messages", "schema", "words"
    ],
) -> Any:
    """Chooses a control that the field's type does not imply.

    `schema` builds a JSON Schema, and `fields` one that has to be an object's. `line`
    keeps a template low, and `words` puts a list's short items side by side.
    """
    return _hint("x-control", name)


MORE = section("More")
WORDS = control("words")
# An editor offers the canvas's nodes for such a field.
NODE_ID = _hint("format", "node-id")
# An editor does not suggest such a field. The keyword is VS Code's.
UNUSUAL = _hint("doNotSuggest", True)
