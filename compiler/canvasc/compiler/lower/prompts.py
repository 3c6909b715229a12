"""Lowers a template, and decides whether ADK can fill it in or the shim has to."""

from collections.abc import Callable, Iterator
from itertools import chain

from ..dataflow.types import UNSET, Value, field_values, may_lack
from ..ir.module import Prompt
from ..ir.schemas import Scalar
from ..syntax.reads import Read
from ..syntax.templates import Interpolation, Template

ValuesOf = Callable[[str], list[Value]]


def lower_prompt(template: Template, values_of: ValuesOf) -> Prompt:
    if template.is_jinja:
        names = (_optional_names(read, values_of(read.key)) for read in template.reads)
        optional = tuple(sorted(set(chain.from_iterable(names))))
        return Prompt(template.text, is_jinja=True, optional=optional)
    pieces, suits_adk = [], True
    for part in template.parts:
        if isinstance(part, str):
            pieces.append(part)
            suits_adk = suits_adk and "{" not in part and "}" not in part
        else:
            values = values_of(part.read.key) if part.read else []
            pieces.append(_slot_text(part, values))
            suits_adk = suits_adk and _is_plain_text(part, values)
    return Prompt("".join(pieces), suits_adk, indexed=template.indexed)


def _slot_text(slot: Interpolation, values: list[Value]) -> str:
    if slot.read and any(_optional_names(slot.read, values)):
        return f"{{{slot.placeholder.name}?}}"
    return slot.text


def _optional_names(read: Read, values: list[Value]) -> Iterator[str]:
    """Yields what renders as nothing if it is unset, as a field that a model may leave out."""
    if UNSET in values:
        yield read.key
    for name in read.fields:
        if name and may_lack(values, name):
            yield name
        values = field_values(values, name)


def _is_plain_text(slot: Interpolation, values: list[Value]) -> bool:
    """ADK shows any other value as Python would, and cannot reach into one."""
    schemas = [value.schema for value in values]
    is_text = all(isinstance(s, Scalar) and s.type == "string" for s in schemas)
    return bool(slot.read) and is_text and not slot.placeholder.fields
