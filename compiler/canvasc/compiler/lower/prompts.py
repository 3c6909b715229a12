"""Lowers a template, and decides whether ADK can fill it in or the shim has to."""

import re
from collections.abc import Iterator

from ..dataflow.types import UNSET, Value, field_values, may_lack
from ..ir.module import Prompt
from ..ir.schemas import Scalar
from ..syntax.reads import Read
from ..syntax.templates import Interpolation, Template
from .key_types import KeyTypes


def lower_prompt(template: Template, values_of: KeyTypes) -> Prompt:
    if template.is_jinja:
        return _lower_jinja(template, values_of)
    pieces, suits_adk = [], True
    for part in template.parts:
        if isinstance(part, str):
            pieces.append(part)
            suits_adk = suits_adk and "{" not in part and "}" not in part
        else:
            values = values_of(part.read.key) if part.read else []
            pieces.append(_slot_text(part, values_of))
            suits_adk = suits_adk and _is_plain_text(part, values)
    return Prompt("".join(pieces), suits_adk, indexed=template.indexed)


def _lower_jinja(template: Template, values_of: KeyTypes) -> Prompt:
    keys = {read.key for read in template.reads}
    # A macro or a filter may read a field in a way that no read shows.
    words = set(re.findall(r"\w+", template.text))
    optional = values_of.origins.optional_fields(keys) & words
    for read in template.reads:
        optional.update(_optional_names(read, values_of(read.key)))
    return Prompt(
        template.text,
        is_jinja=True,
        optional=tuple(sorted(optional)),
        optional_inputs=tuple(sorted(filter(values_of.may_be_left_out, keys))),
    )


def _slot_text(slot: Interpolation, values_of: KeyTypes) -> str:
    if not (read := slot.read):
        return slot.text
    is_inside_optional = bool(read.fields) and values_of.may_be_left_out(read.key)
    if is_inside_optional or any(_optional_names(read, values_of(read.key))):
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
