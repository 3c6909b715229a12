"""Lowers a template, and decides whether ADK can fill it in or the shim has to."""

from collections.abc import Callable

from ..dataflow.types import UNSET, Value, field_values, may_lack
from ..ir.module import Prompt
from ..ir.schemas import Scalar
from ..syntax.templates import Interpolation, Template

ValuesOf = Callable[[str], list[Value]]


def lower_prompt(template: Template, values_of: ValuesOf) -> Prompt:
    pieces, suits_adk = [], True
    for part in template.parts:
        if isinstance(part, str):
            pieces.append(part)
            suits_adk = suits_adk and "{" not in part and "}" not in part
        else:
            values = values_of(part.read.key) if part.read else []
            pieces.append(_slot_text(part, values))
            suits_adk = suits_adk and _is_plain_text(part, values)
    return Prompt("".join(pieces), suits_adk)


def _slot_text(slot: Interpolation, values: list[Value]) -> str:
    """A field that its schema lets the model leave out renders as nothing."""
    if UNSET in values:
        return f"{{{slot.placeholder.name}?}}"
    for name in slot.placeholder.fields:
        if may_lack(values, name):
            return f"{{{slot.placeholder.name}?}}"
        values = field_values(values, name)
    return slot.text


def _is_plain_text(slot: Interpolation, values: list[Value]) -> bool:
    """ADK shows any other value as Python would, and cannot reach into one."""
    schemas = [value.schema for value in values]
    is_text = all(isinstance(s, Scalar) and s.type == "string" for s in schemas)
    return bool(slot.read) and is_text and not slot.placeholder.fields
