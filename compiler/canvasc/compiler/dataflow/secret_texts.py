"""Lists a node's texts that may hold a secret or a `${NAME}`, also those in files."""

from collections.abc import Iterator
from typing import NamedTuple

from ..canvas.model import Node
from ..diagnostics import Location
from ..nodes.field_types import Mark
from ..nodes.spec import given_fields
from .fields import NodeFields


class SecretText(NamedTuple):
    # This is the config's field, and the innermost name in it, such as a header's.
    field: str
    name: str
    text: str
    location: Location
    reads_state: bool = False


def secret_texts(node: Node, fields: NodeFields) -> Iterator[SecretText]:
    for spec, value in given_fields(node.config):
        if Mark.MAY_HOLD_SECRET not in spec.marks:
            continue
        if spec.language:
            yield from _of_templates(spec.name, fields)
        elif isinstance(value, dict):
            for name, text in value.items():
                location = Location(node.field(spec.name, name))
                yield SecretText(spec.name, name, text, location)
        else:
            yield SecretText(
                spec.name, spec.name, value, Location(node.field(spec.name))
            )


def _of_templates(field: str, fields: NodeFields) -> Iterator[SecretText]:
    for path, template in fields.templates.items():
        first, *others = path.split(".")
        if first == field:
            name = next((s for s in reversed(others) if not s.isdecimal()), field)
            reads_state = bool(template.reads)
            yield SecretText(field, name, template.text, template.location, reads_state)
