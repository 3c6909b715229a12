"""Parses the `parameters` of a node that is a tool, and gives the type of each as a key."""

from typing import NamedTuple

from ..canvas.model import LocatedName, Node
from ..diagnostics import Report
from ..ir.schemas import NULL, Either, Record, Schema, is_nullable, options_of
from ..syntax.output_schemas import RepeatedParts, parse_schema


class Parameters(NamedTuple):
    record: Record
    # Each field is a key inside the tool. It is listed with the shape of its value.
    keys: list[tuple[LocatedName, Schema]]


def parse_parameters(
    node: Node, repeated: RepeatedParts, report: Report
) -> Parameters | None:
    if not (raw := node.config.parameters):
        return None
    path = node.field("parameters")
    record = parse_schema(raw, path, repeated, report, may_be_list=False)
    if not isinstance(record, Record):
        record = Record("", "", {}, "allow")
    keys = []
    for name, field in record.properties.items():
        schema = field.schema
        may_be_left_out = not field.required and field.default is None
        if may_be_left_out and not is_nullable(schema):
            schema = Either((*options_of(schema), NULL))
        keys.append((LocatedName(name, (*path, "properties", name)), schema))
    return Parameters(record, keys)
