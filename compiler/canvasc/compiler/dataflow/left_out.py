"""Finds what may be left out: optional inputs, a tool's optional parameters, and fields.

An input or a parameter that is left out is null in the state, so the key check sees it as
set. A field is known from its schema, even where the type is lost, as after a map.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..canvas.document import InputSpec
from ..canvas.model import Node
from ..diagnostics import JsonPath
from ..ir.expressions import (
    Comprehension,
    Conditional,
    Expression,
    FunctionCall,
    Key,
    Operation,
    parts_of,
)
from ..ir.schemas import Collection, Record, Schema, options_of
from .fields import NodeFields
from .reaching_definitions import FlowGraph, Point
from .types import Value, may_lack


class OptionalKeys:
    """These are the inputs and the parameters that are null if they are not given."""

    def __init__(
        self, inputs: Mapping[str, InputSpec], fields: Mapping[Node, NodeFields]
    ) -> None:
        self._declarations: dict[str, set[JsonPath]] = defaultdict(set)
        for name, spec in inputs.items():
            if spec.required is False and spec.value_if_left_out is None:
                self._declarations[name].add(("inputs", name))
        for parameters in filter(None, (own.parameters for own in fields.values())):
            for key, _ in parameters.keys:
                field = parameters.record.properties[key.name]
                if not field.required and field.default is None:
                    self._declarations[key.name].add(key.path)

    def may_be_left_out(self, key: str, point: Point, graph: FlowGraph) -> bool:
        """Says whether the key may still be as its caller left it, and so null."""
        return key in self._declarations and any(
            definition.location.path in self._declarations[key]
            for definition in graph.definitions(key, point.before)
        )


def unguarded_keys(expression: Expression, tested: set[str]) -> Iterator[Key]:
    """Yields each key that fails a coerced expression if it is null, and is not tested."""
    match expression:
        case FunctionCall("not_none", (Key() as key, _)):
            if key.name not in tested:
                yield key
        case FunctionCall("first"):
            pass
        case Operation("and" | "or", operands):
            for operand in operands:
                yield from unguarded_keys(operand, tested)
                tested = tested | _keys_in(operand)
        case Conditional(test, then, otherwise):
            yield from unguarded_keys(test, tested)
            for outcome in (then, otherwise):
                yield from unguarded_keys(outcome, tested | _keys_in(test))
        case _:
            if isinstance(expression, Comprehension):
                tests = (test for clause in expression.clauses for test in clause.tests)
                tested = tested.union(*map(_keys_in, tests))
            for part in parts_of(expression):
                yield from unguarded_keys(part, tested)


def _keys_in(expression: Expression) -> set[str]:
    own = {expression.name} if isinstance(expression, Key) else set()
    return own.union(*map(_keys_in, parts_of(expression)))


def points_before_a_test(key: str, graph: FlowGraph) -> set[Point]:
    """Returns the points that a run can reach before any expression has read the key.

    Any expression counts, as a branch may test a flag that was assigned from the key.
    """
    reached: set[Point] = set()
    passed: set[Point] = set()
    for point in graph.points:
        if not point.predecessors or not passed.isdisjoint(point.predecessors):
            reached.add(point)
            if not (point.condition and any(read.key == key for read in point.reads)):
                passed.add(point)
    return reached


def optional_fields_of(node: NodeFields) -> set[str]:
    """Returns the names of the fields that a model may leave out, at any depth."""
    names: set[str] = set()
    seen: set[Record] = set()
    waiting: list[Schema] = [node.schema] if node.schema else []
    if node.parameters:
        waiting.append(node.parameters.record)
    while waiting:
        for option in options_of(waiting.pop()):
            if isinstance(option, Collection):
                waiting.append(option.item)
            elif isinstance(option, Record) and option not in seen:
                seen.add(option)
                fields = option.properties
                names.update(name for name in fields if may_lack([Value(option)], name))
                waiting += (field.schema for field in fields.values())
    return names
