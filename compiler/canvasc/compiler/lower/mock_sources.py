"""Follows a value back to the nodes that a mock run makes it up for.

`{rows[0].id}` asks something of the key `rows`, but a mock stands for a node. The value may
have come from there through `set`, `assign`, a map, or a subflow's inputs and output.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..analysis import Analysis
from ..canvas.model import Node
from ..dataflow.mock_constraints import MockConstraint
from ..dataflow.mock_shapes import constraints_through
from ..dataflow.reaching_definitions import Point
from ..dataflow.types import kinds_of
from ..diagnostics import JsonPath
from ..nodes.containers import MapConfig
from ..open_work import to_do_in
from ..syntax.conditions import Condition
from .team import part_id

# At most so many writes of a key are followed, and a value through so many copies.
_MOST_WRITES, _MOST_COPIES = 20, 30
# A team's output is the reply of this part.
_LAST_PARTS = {"roleplay": "assistant", "workforce": "composer"}


class Source(NamedTuple):
    """This is a node whose made-up result has to meet a constraint."""

    node: Node
    # This is the node's id, or for a team that of the part which gives its output.
    mock_id: str
    constraint: MockConstraint


class _KeyRead(NamedTuple):
    """The constraint's key is read at this point, and has yet to be followed."""

    canvas: CanvasUse
    constraint: MockConstraint
    point: Point


_Steps = Iterator[Source | _KeyRead]


class CanvasUse:
    """This is the main canvas, or a canvas as one `subflow` node calls it."""

    def __init__(
        self, analysis: Analysis, caller: tuple[CanvasUse, Node] | None = None
    ) -> None:
        self.analysis = analysis
        self._caller = caller
        self._subflows = {
            node: CanvasUse(inner, (self, node))
            for node, inner in analysis.source.subflows.items()
        }
        # A node that runs in several regions evaluates a condition at several points.
        self._points: dict[JsonPath, list[Point]] = defaultdict(list)
        for point in analysis.flow.graph.points if analysis.flow else ():
            if point.condition:
                self._points[point.condition.path].append(point)

    def with_subflows(self) -> Iterator[CanvasUse]:
        yield self
        for subflow in self._subflows.values():
            yield from subflow.with_subflows()

    def sources_of(self, constraint: MockConstraint, at: Point) -> Iterator[Source]:
        """Yields the nodes whose result can be the key's value here, or a part of it."""
        pending = deque([_KeyRead(self, constraint, at)])
        seen: set[object] = set()
        while pending and len(seen) < _MOST_COPIES:
            canvas, wanted, point = pending.popleft()
            if (visit := (canvas, wanted.key, wanted.fields, point)) in seen:
                continue
            seen.add(visit)
            for step in canvas._behind_key(wanted, point):
                if isinstance(step, Source):
                    yield step
                else:
                    pending.append(step)

    def _behind_key(self, wanted: MockConstraint, at: Point) -> _Steps:
        assert self.analysis.flow
        graph = self.analysis.flow.graph
        # An input that is not declared has no definition.
        may_be_input = graph.may_be_unset(wanted.key, at.before)
        for write in islice(graph.definitions(wanted.key, at.before), _MOST_WRITES):
            if not write.point:
                may_be_input = True
            elif write.point.node:
                yield from self._behind_write(write.point.node, wanted, write.point)
        if may_be_input and self._caller:
            caller, node = self._caller
            given = caller.analysis.fields[node].parsed.get("inputs", {})
            yield from caller._behind_expression(given.get(wanted.key), wanted)

    def _behind_write(self, node: Node, wanted: MockConstraint, at: Point) -> _Steps:
        fields = self.analysis.fields[node]
        if fields.item and fields.item.name == wanted.key:
            on_list = wanted._replace(fields=(None, *wanted.fields))
            yield from self._behind_expression(fields.expressions.get("over"), on_list)
        elif fields.is_output_key(wanted.key):
            yield from self._behind_result(node, wanted)
        for values in (fields.assignments, fields.assigned_expressions):
            for moved in constraints_through(values.get(wanted.key), wanted):
                yield _KeyRead(self, moved, at)

    def _behind_expression(
        self, expression: Condition | None, wanted: MockConstraint
    ) -> _Steps:
        if not expression:
            return
        for point in self._points[expression.path][:_MOST_WRITES]:
            for moved in constraints_through(expression, wanted):
                yield _KeyRead(self, moved, point)

    def _behind_result(self, node: Node, wanted: MockConstraint) -> _Steps:
        if (
            node.spec.effect in ("model", "external")
            or node.type == "retrieve"
            or to_do_in(self.analysis.fields[node].ref, self.analysis) is not None
        ):
            yield Source(node, node.id, wanted)
        elif node.type in _LAST_PARTS and not wanted.fields:
            yield Source(node, part_id(node, _LAST_PARTS[node.type]), wanted)
        elif isinstance(node.config, MapConfig):
            yield from self._behind_map(node, node.config.flatten, wanted)
        elif node in self._subflows:
            yield from self._subflows[node]._behind_output(wanted)
        elif node.type in ("sequential", "loop"):
            yield from self._behind_last_child(node, wanted)

    def _behind_map(self, node: Node, flatten: bool, wanted: MockConstraint) -> _Steps:
        expressions = self.analysis.fields[node].expressions
        if not wanted.fields and wanted.test.startswith("len"):
            yield from self._behind_expression(expressions.get("over"), wanted)
        on_element = wanted._replace(fields=wanted.fields[1:])
        if output := expressions.get("output"):
            # The list that `flatten` joins has the same shape as its parts.
            if flatten and self._may_be_list(output):
                yield from self._behind_expression(output, wanted)
            elif wanted.fields:
                yield from self._behind_expression(output, on_element)
            return
        # A node's own schema decides which of these two applies.
        if flatten:
            yield from self._behind_last_child(node, wanted)
        if wanted.fields:
            yield from self._behind_last_child(node, on_element)

    def _may_be_list(self, expression: Condition) -> bool:
        typed = self.analysis.typed_conditions
        points = self._points[expression.path][:_MOST_WRITES]
        return any(kinds_of(typed[at].values) & {"any", "array"} for at in points)

    def _behind_output(self, wanted: MockConstraint) -> _Steps:
        tree = self.analysis.region_tree
        if self.analysis.output:
            yield from self._behind_expression(self.analysis.output, wanted)
        elif tree and tree.root.node:
            yield from self._behind_result(tree.root.node, wanted)

    def _behind_last_child(self, node: Node, wanted: MockConstraint) -> _Steps:
        nodes = self.analysis.topology.nodes
        if node.children and (last := nodes.get(node.children[-1].name)):
            yield from self._behind_result(last, wanted)
