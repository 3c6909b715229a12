"""Gives each key that an `assign` writes the type of its expression.

An expression's type depends on the writes that reach it, so this follows the solving of
the graph. Each write starts with no type, and is typed in canvas order until none changes.
The same goes for what is made from such a key: a map's item, and the text of a `set`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from ..canvas.model import Node
from ..ir.schemas import ANYTHING, Either
from ..syntax.reads import Read
from .coercion import coerce
from .derived_types import elements_of, loosest_voice, merged
from .fields import NodeFields, reads_in
from .reaching_definitions import FlowGraph, Point
from .read_status import values_at, values_in_expression
from .types import Value, field_values, kinds_of, literal_value

NOT_YET_TYPED = Value(Either(()))
# A type that still changes after so many rounds, as with `xs: [xs]` in a loop, is unknown.
_MAX_ROUNDS = 4


class _Write(NamedTuple):
    # This is the bit of its definition.
    bit: int
    # It returns the write's type, given the types that the graph has so far.
    type_in: Callable[[FlowGraph], Value]


class AssignedTypes:
    """Collects the writes whose types follow from an `assign`, and then types them."""

    def __init__(self, fields: Mapping[Node, NodeFields]) -> None:
        self._keys = _keys_made_from_assigned(fields)
        self._writes: list[_Write] = []

    def affects(self, reads: Iterable[Read]) -> bool:
        return any(read.key in self._keys for read in reads)

    def add_assigned(self, bit: int, evaluation: Point) -> None:
        self._writes.append(_Write(bit, partial(_value_of, evaluation)))

    def add_item(self, bit: int, evaluation: Point) -> None:
        self._writes.append(_Write(bit, partial(_item_of, evaluation)))

    def add_copy(self, bit: int, data: Any, point: Point) -> None:
        self._writes.append(_Write(bit, partial(_copy_of, data, point)))

    def add_carried(self, bit: int, key: str, sources: list[Point]) -> None:
        self._writes.append(_Write(bit, partial(_carried_value, key, sources)))

    def solve(self, graph: FlowGraph) -> None:
        types = {write.bit: NOT_YET_TYPED for write in self._writes}
        for round_ in range(2 * _MAX_ROUNDS):
            has_changed = False
            for bit, type_in in self._writes:
                value = type_in(graph)
                if value != types[bit] and round_ >= _MAX_ROUNDS:
                    value = Value(ANYTHING, loosest_voice([value, types[bit]]))
                if value != types[bit]:
                    graph.retype(bit, value)
                    types[bit], has_changed = value, True
            if not has_changed:
                return


def _value_of(evaluation: Point, graph: FlowGraph) -> Value:
    assert evaluation.condition
    values_of = partial(values_in_expression, evaluation, graph=graph)
    return merged(coerce(evaluation.condition, values_of).values)


def _item_of(evaluation: Point, graph: FlowGraph) -> Value:
    return merged(elements_of([_value_of(evaluation, graph)]))


def _carried_value(key: str, sources: list[Point], graph: FlowGraph) -> Value:
    return merged([value for at in sources for value in values_at(at, key, graph)])


def _copy_of(data: Any, point: Point, graph: FlowGraph) -> Value:
    """Text that a `set` copies keeps its voice."""
    sources = []
    for read in reads_in(data):
        values = values_at(point, read.key, graph)
        for name in read.fields:
            values = field_values(values, name)
        sources += values
    # A boolean that is copied into text may give "false", which is truthy.
    voice = "model" if "boolean" in kinds_of(sources) else loosest_voice(sources)
    return Value(literal_value(data).schema, voice)


def _keys_made_from_assigned(fields: Mapping[Node, NodeFields]) -> set[str]:
    waiting: list[str] = []
    made_from: dict[str, list[str]] = defaultdict(list)
    for own in fields.values():
        waiting += [*own.assigned_expressions, *own.carried]
        for key, data in own.assignments.items():
            for read in reads_in(data):
                made_from[read.key].append(key)
        if own.item and (over := own.expressions.get("over")):
            for read in over.reads:
                made_from[read.key].append(own.item.name)
    keys = set()
    while waiting:
        if (key := waiting.pop()) not in keys:
            keys.add(key)
            waiting += made_from[key]
    return keys
