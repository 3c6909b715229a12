"""The control-flow graph while it is being built."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..canvas.model import LocatedName, Node
from ..cfg.regions import Exit, IsolatedScope, Region
from ..diagnostics import JsonPath, Location
from ..syntax.conditions import Condition
from ..syntax.reads import keys_proved_empty, keys_proved_set
from .fields import NodeFields
from .reaching_definitions import Definition, FlowGraph, Lane, Point
from .types import Value


class Flow(NamedTuple):
    graph: FlowGraph
    # A leaf's point, and by its path the point of each condition of a place.
    points: dict[tuple[Region | None, JsonPath], Point]
    # The places that nothing leads to, each with the place before it.
    unreachable: list[tuple[Region, Region]]
    scope_points: dict[IsolatedScope, list[Point]]


@dataclass
class Stretch:
    """Points that others may run beside."""

    thread: Lane
    points: list[Point] = field(default_factory=list)
    # The definitions that are made in it.
    defined: int = 0
    exits: dict[Exit, Point] = field(default_factory=dict)


class Points:
    def __init__(self, contents: Mapping[Node, NodeFields]) -> None:
        self.contents = contents
        self.flow = Flow(FlowGraph(), {}, [], {})
        # The points from which each thing is left early.
        self.exits: dict[Exit, list[Point]] = defaultdict(list)
        self.lanes: list[Lane] = []
        # How many nodes around here catch a failure.
        self.watchers = 0
        self._lane = Lane()
        self._defined = 0

    def point(self, predecessors: list[Point], **fields: Any) -> Point:
        return self.flow.graph.add(Point(predecessors, self._lane, **fields))

    def merge(self, ends: list[Point | None]) -> Point | None:
        reached = [end for end in ends if end]
        return self.point(reached) if reached[1:] else next(iter(reached), None)

    def test(
        self, region: Region | None, node: Node | None, condition: Condition, at: Point
    ) -> Point:
        point = self.point([at], node=node, condition=condition, reads=condition.reads)
        self.flow.points[region, condition.path] = point
        return point

    def outcome(self, test: Point, outcome: bool, note: str) -> Point:
        expression = test.condition.expression if test.condition else None
        if not expression:
            return self.point([test], node=test.node, note=note)
        return self.point(
            [test],
            node=test.node,
            note=note,
            assumes=(expression, outcome),
            proved=sorted(keys_proved_set(expression, outcome)),
            no_errors=sorted(keys_proved_empty(expression, outcome)),
        )

    def write(
        self, point: Point, key: LocatedName, value: Value, is_trusted: bool = False
    ) -> None:
        point.written.append(key.name)
        definition = Definition(key.name, value, Location(key.path), point, is_trusted)
        bit = self.flow.graph.define(definition)
        point.defines |= bit
        self._defined |= bit

    def may_fail(self, at: Point | None, node: Node | None) -> None:
        if self.watchers and at:
            self.exits["failure"].append(self.point([at], node=node, note="fails"))

    @contextmanager
    def apart(self) -> Iterator[Stretch]:
        """What is added inside gets a lane of its own, and its exits are held back."""
        thread, exits, defined = self._lane, self.exits, self._defined
        stretch, first = Stretch(Lane(outer=thread)), len(self.flow.graph.points)
        self.lanes.append(stretch.thread)
        self._lane, self.exits, self._defined = stretch.thread, defaultdict(list), 0
        yield stretch
        merged = {kind: self.merge([*points]) for kind, points in self.exits.items()}
        stretch.exits = {kind: point for kind, point in merged.items() if point}
        stretch.defined, stretch.points = self._defined, self.flow.graph.points[first:]
        self._lane, self.exits, self._defined = thread, exits, defined | stretch.defined

    @contextmanager
    def sealed(self) -> Iterator[None]:
        """What is added inside has no effect on what is around it."""
        around = self._lane, self.exits, self._defined, self.watchers
        thread, first = Lane(copied_from=self._lane), len(self.flow.graph.points)
        self._lane, self.exits, self._defined, self.watchers = (
            thread,
            defaultdict(list),
            0,
            0,
        )
        yield
        for point in self.flow.graph.points[first:]:
            thread.private |= point.defines
        self._lane, self.exits, self._defined, self.watchers = around

    def exit_at_join(
        self, exits: list[dict[Exit, Point]], ended: list[Point], defined: int
    ) -> None:
        """An exit takes effect when each path beside it has ended somehow."""
        for kind in dict.fromkeys(kind for some in exits for kind in some):
            exited = self.merge([some.get(kind) for some in exits])
            self.exits[kind].append(
                self.point([*filter(None, [exited]), *ended], joined=defined)
            )
