"""The operations with which the graph of program points is built.

They add single points, and keep track of what surrounds them: the current thread, and
the exits that have yet to reach the region that handles them. Throughout the builders,
`at` is the point after which something is added, and None is a point that no run reaches.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..canvas.model import LocatedName, Node
from ..cfg.regions import Exit, IsolatedScope, Region
from ..diagnostics import JsonPath, Location
from ..syntax.conditions import Condition
from ..syntax.reads import keys_proved_empty, keys_proved_set
from .fields import NodeFields
from .reaching_definitions import Definition, FlowGraph, Point, Thread
from .types import ERROR, UNSET, Value


class Flow(NamedTuple):
    """This is the graph of program points, with its links to the region tree."""

    graph: FlowGraph
    # This gives the point at which a region evaluates the condition at a path in the
    # file. The empty path gives the point at which it reads the keys of its templates.
    points: dict[tuple[Region | None, JsonPath], Point]
    # No run reaches these regions. Each comes with the region that stops before it.
    unreachable: list[tuple[Region, Region]]
    scope_points: dict[IsolatedScope, list[Point]]
    # The workflow or an isolated scope ends here, with the latest result as its output.
    ends: list[Point]


@dataclass
class ThreadSummary:
    """This records what was added on one thread, for the join that follows it."""

    thread: Thread
    points: list[Point] = field(default_factory=list)
    definitions: int = 0
    exits: dict[Exit, Point] = field(default_factory=dict)


class PointBuilder:
    def __init__(self, fields: Mapping[Node, NodeFields]) -> None:
        self.fields = fields
        self.flow = Flow(FlowGraph(), {}, [], {}, [])
        # Each exit is taken from these points. The region that handles it removes them.
        self.exits: dict[Exit, list[Point]] = defaultdict(list)
        # These are the forked threads, each after its parent.
        self.threads: list[Thread] = []
        # This counts the enclosing nodes that catch failures.
        self.failure_handlers = 0
        self._thread = Thread()
        # These definitions have been made on the current thread.
        self._definitions = 0

    def point(self, predecessors: list[Point], **attributes: Any) -> Point:
        return self.flow.graph.add(Point(predecessors, self._thread, **attributes))

    def merge(self, alternatives: Iterable[Point | None]) -> Point | None:
        """Returns the point after several paths of which a run takes only one."""
        reached = [point for point in alternatives if point]
        if len(reached) > 1:
            return self.point(reached)
        return reached[0] if reached else None

    def evaluate(
        self, region: Region | None, node: Node | None, condition: Condition, at: Point
    ) -> Point:
        """Adds the point at which a condition or an expression reads its keys."""
        point = self.point([at], node=node, condition=condition, reads=condition.reads)
        self.flow.points[region, condition.path] = point
        return point

    def finish(
        self, scope: IsolatedScope | None, output: Condition | None, end: Point | None
    ) -> None:
        """Ends the workflow or a scope, whose output is an expression or its last result."""
        if end and output:
            self.evaluate(scope, scope.node if scope else None, output, end)
        elif end:
            self.flow.ends.append(end)

    def outcome(self, test: Point, holds: bool, note: str = "") -> Point:
        """Adds the point after one outcome of a test, with what that outcome proves."""
        expression = test.condition.expression if test.condition else None
        if not expression:
            return self.point([test], node=test.node, note=note)
        return self.point(
            [test],
            node=test.node,
            note=note,
            assumes=(expression, holds),
            proved_set=sorted(keys_proved_set(expression, holds)),
            proved_empty=sorted(keys_proved_empty(expression, holds)),
        )

    def write(
        self, point: Point, key: LocatedName, value: Value, is_trusted: bool = False
    ) -> int:
        """Adds a write to the point, and returns the bit of its definition."""
        point.written.append(key.name)
        definition = Definition(key.name, value, Location(key.path), point, is_trusted)
        bit = self.flow.graph.define(definition)
        point.defines |= bit
        self._definitions |= bit
        return bit

    def clear_error_key(self, node: Node, at: Point) -> Point:
        """Adds the point after a node that has an `errorKey` has succeeded."""
        key = self.fields[node].error_key
        assert key
        point = self.point([at], node=node)
        self.write(point, key, UNSET)
        return point

    def set_error_key(self, node: Node, at: Point, unwritten: Sequence[str]) -> Point:
        """Adds the point after such a node has failed, maybe before writing its keys."""
        key = self.fields[node].error_key
        assert key
        point = self.point([at], node=node, unwritten=unwritten, unset_reason=key.name)
        self.write(point, key, ERROR)
        return point

    def may_fail(self, at: Point | None, node: Node | None) -> None:
        """Adds an exit for a failure, if an enclosing node would catch it."""
        if self.failure_handlers and at:
            self.exits["failure"].append(self.point([at], node=node, note="fails"))

    @contextmanager
    def forked_thread(self) -> Iterator[ThreadSummary]:
        """Adds points on a new thread, whose exits are held back for the join."""
        parent, exits, definitions = self._thread, self.exits, self._definitions
        summary = ThreadSummary(Thread(parent=parent))
        first = len(self.flow.graph.points)
        self.threads.append(summary.thread)
        self._thread, self.exits, self._definitions = (
            summary.thread,
            defaultdict(list),
            0,
        )
        yield summary
        for kind, points in self.exits.items():
            if merged := self.merge(points):
                summary.exits[kind] = merged
        summary.points = self.flow.graph.points[first:]
        summary.definitions = self._definitions
        self._thread, self.exits = parent, exits
        self._definitions |= definitions

    @contextmanager
    def isolated_thread(self) -> Iterator[None]:
        """Adds points whose writes, exits and failures have no effect outside."""
        saved = self._thread, self.exits, self._definitions, self.failure_handlers
        thread = Thread(copied_from=self._thread)
        first = len(self.flow.graph.points)
        self._thread, self.exits = thread, defaultdict(list)
        self._definitions = self.failure_handlers = 0
        yield
        for point in self.flow.graph.points[first:]:
            thread.private_writes |= point.defines
        self._thread, self.exits, self._definitions, self.failure_handlers = saved

    def exit_after_join(
        self, held_exits: list[dict[Exit, Point]], ends: list[Point], definitions: int
    ) -> None:
        """Takes the exits of parallel threads, which happens once all of them have ended.

        `ends` has the points at which they end, whether normally or by an exit.
        """
        for kind in dict.fromkeys(kind for exits in held_exits for kind in exits):
            exited = self.merge(exits.get(kind) for exits in held_exits)
            assert exited
            self.exits[kind].append(self.point([exited, *ends], joined=definitions))
