"""Lowers a simple leaf to an `ir.Call`, as its spec describes it.

Teams and hubs are built from the same leaves, so this module also makes those.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..canvas.model import Node
from ..dataflow.fields import NodeFields
from ..ir import module as ir
from ..ir.names import Names
from ..ir.schemas import NULL, as_json_schema
from ..nodes.control_flow import NOOP
from ..nodes.custom import SET
from ..nodes.field_types import Mark
from ..nodes.hub import BROADCAST
from ..nodes.spec import NodeSpec


def lower_call(
    node: Node, fields: NodeFields, names: Names, lower_value: Callable[[Any], Any]
) -> ir.Call:
    """Returns the call of the agent that the node's spec names, with the node's fields.

    `lower_value` lowers the templates, expressions and references in a parsed field.
    """
    arguments: dict[str, Any] = {}
    for keyword, field in node.spec.keywords().items():
        value = getattr(node.config, field.attribute)
        if value == type(node.config).model_fields[field.attribute].default:
            continue
        if field.name in fields.parsed:
            value = lower_value(fields.parsed[field.name])
        elif Mark.READS in field.marks:
            value = tuple(dict.fromkeys(read.key for read in fields.reads))
        elif Mark.WRITES in field.marks and isinstance(value, tuple):
            value = tuple(dict.fromkeys(value))
        arguments[keyword] = value
    if node.spec.keyword_for_reads:
        arguments[node.spec.keyword_for_reads] = fields.keys_given
    if fields.output_key:
        arguments["output_key"] = fields.output_key.name
    call = _call(node.spec, names, **arguments)
    if node.spec.effect in ("external", "local"):
        return replace(call, external=_external(node, fields))
    return call


def _external(node: Node, fields: NodeFields) -> ir.External:
    expressions = [*fields.conditions.values(), *fields.expressions.values()]
    keys = {read.key for read in fields.reads}
    keys.update(read.key for parsed in expressions for read in parsed.reads)
    if node.spec.effect == "local":
        return ir.External(None, tuple(sorted(keys)))
    result = as_json_schema(node.spec.output_of(node.config) or NULL)
    return ir.External(result, tuple(sorted(keys)))


def noop(names: Names) -> ir.Call:
    return _call(NOOP, names)


def assign(names: Names, values: dict[str, Any]) -> ir.Call:
    return _call(SET, names, values=values)


def broadcast(names: Names, message: ir.Prompt) -> ir.Call:
    return _call(BROADCAST, names, message=message)


def _call(spec: NodeSpec, names: Names, /, **arguments: Any) -> ir.Call:
    assert spec.runs
    module, _, agent_class = spec.runs.partition(":")
    return ir.Call(names, module, agent_class, arguments, spec.requires)
