"""Turning the outline into a control-flow graph."""

from collections.abc import Mapping
from typing import Any, NamedTuple, assert_never

from ..canvas.configs import LoopConfig
from ..canvas.model import Canvas, Node
from ..contents import Contents
from ..diagnostics import JsonPath, Spot, code_span
from ..ir.expressions import Constant, opposite_of
from ..shim.placeholders import PREFIXES
from ..structure.branches import Branch
from ..structure.outline import (
    Break,
    Choice,
    Group,
    Leaf,
    Place,
    always_exits,
    exit_scope,
    rounds_of,
)
from ..syntax.conditions import Condition
from ..syntax.reads import keys_proved_set
from .graph import Definition, FlowGraph, Lane, Point
from .values import USER_INPUT, WrittenValues, input_value

# The points from which a loop, and the workflow, are left early.
_Exits = dict[str, list[Point]]


class Flow(NamedTuple):
    graph: FlowGraph
    # A leaf's point, and by its path the point of each condition of a place.
    points: dict[tuple[Place | None, JsonPath], Point]
    # The places that nothing leads to, each with the place before it.
    unreachable: list[tuple[Place, Place]]


def build_flow(
    canvas: Canvas,
    root: Place,
    contents: Mapping[Node, Contents],
    output: Condition | None,
) -> Flow:
    builder = _Builder(contents, WrittenValues(contents, canvas.inputs))
    graph = builder.flow.graph
    start = builder.point([])
    start.defines = graph.define(Definition("user_input", USER_INPUT, Spot(()), None))
    for key, spec in canvas.inputs.items():
        spot = Spot(("inputs", key), on_name=True)
        start.defines |= graph.define(Definition(key, input_value(spec), spot, None))
    end = builder.run(root, start)
    last = builder.merge([end, *builder.exits["workflow"], *builder.exits["loop"]])
    if output and last:
        builder.test(None, None, output, last)
    for lane in builder.lanes:
        lane.rivals |= lane.outer.rivals if lane.outer else 0
    written = (key.name for one in contents.values() for key in one.writes)
    stored = {key for key in written if key.startswith(PREFIXES[:2])}
    graph.solve(
        {"user_input", *canvas.inputs, *stored}, {*canvas.settings.persist, *stored}
    )
    return builder.flow


class _Builder:
    def __init__(
        self, contents: Mapping[Node, Contents], values: WrittenValues
    ) -> None:
        self._contents = contents
        self._values = values
        self.flow = Flow(FlowGraph(), {}, [])
        self.exits: _Exits = {"loop": [], "workflow": []}
        self.lanes: list[Lane] = []
        self._lane = Lane()
        self._defined = 0

    def point(self, predecessors: list[Point], **fields: Any) -> Point:
        return self.flow.graph.add(Point(predecessors, self._lane, **fields))

    def merge(self, ends: list[Point | None]) -> Point | None:
        reached = [end for end in ends if end]
        return self.point(reached) if reached[1:] else next(iter(reached), None)

    def test(
        self, place: Place | None, node: Node | None, condition: Condition, at: Point
    ) -> Point:
        point = self.point([at], node=node, condition=condition, reads=condition.reads)
        self.flow.points[place, condition.path] = point
        return point

    def run(self, place: Place, at: Point) -> Point | None:
        """Adds the place after `at`. None if the run never goes on from it."""
        match place:
            case Leaf():
                return self._leaf(place, at)
            case Group(node=Node(config=LoopConfig() as config) as node):
                return self._loop(place, node, config, at)
            case Group(kind="parallel"):
                return self._parallel(place, at)
            case Group():
                return self._sequence(place.children, at)
            case Choice():
                return self._choice(place, at)
            case Break():
                self.exits["loop"].append(at)
                return None
            case _:
                assert_never(place)

    def _leaf(self, leaf: Leaf, at: Point) -> Point | None:
        node, contents = leaf.node, self._contents[leaf.node]
        scope = exit_scope(leaf)
        if scope and (when := contents.conditions.get("when")):
            test = self.test(leaf, node, when, at)
            self.exits[scope].append(self._outcome(test, True, "exits"))
            return self._outcome(test, False, "")
        point = self.point([at], node=node, reads=contents.reads)
        self.flow.points[leaf, ()] = point
        if scope:
            note = "exits" if always_exits(node) else "calls exit_loop"
            self.exits[scope].append(self.point([at], node=node, note=note))
        point.written = [key.name for key in contents.writes]
        for key, path in contents.writes:
            value = self._values.of(node, key)
            definition = Definition(key, value, Spot(path), point)
            point.defines |= self.flow.graph.define(definition)
        self._defined |= point.defines
        return None if always_exits(node) else point

    def _sequence(self, children: list[Place], at: Point) -> Point | None:
        for index, child in enumerate(children):
            if not (end := self.run(child, at)):
                self.flow.unreachable.extend((p, child) for p in children[index + 1 :])
                return None
            at = end
        return at

    def _parallel(self, group: Group, fork: Point) -> Point | None:
        outer_lane, outer_exits, defined = self._lane, self.exits, self._defined
        ends, branch_exits, own = [], [], {}
        everyone = 0
        for child in group.children:
            self._lane = Lane(outer=outer_lane)
            self.lanes.append(self._lane)
            self.exits, self._defined = {"loop": [], "workflow": []}, 0
            ends.append(self.run(child, fork))
            branch_exits.append(self.exits)
            own[self._lane] = self._defined
            everyone |= self._defined
        for lane, bits in own.items():
            lane.rivals = everyone & ~bits
        self._lane, self.exits, self._defined = (
            outer_lane,
            outer_exits,
            defined | everyone,
        )

        # An exit takes effect at the join, when each branch has ended somehow.
        for scope, exits in self.exits.items():
            if exited := self.merge([p for one in branch_exits for p in one[scope]]):
                somehow = [
                    self.merge([end, *one["loop"], *one["workflow"]])
                    for end, one in zip(ends, branch_exits, strict=True)
                ]
                exits.append(
                    self.point([exited, *filter(None, somehow)], joined=everyone)
                )
        if not all(ends):
            return None
        return self.point([*filter(None, ends)], joined=everyone) if ends else fork

    def _loop(
        self, loop: Group, node: Node, config: LoopConfig, at: Point
    ) -> Point | None:
        conditions = self._contents[node].conditions
        outer_exits, self.exits["loop"] = self.exits["loop"], []
        leaving: list[Point | None] = []
        end: Point | None
        head = end = self.point([at], node=node)
        if repeat := conditions.get("while"):
            test = self.test(loop, node, repeat, head)
            if not _is_constant(repeat, True):
                leaving.append(self._outcome(test, False, "`while` is false at once"))
            end = self._outcome(test, True, "")
        end = self._sequence(loop.children, end)
        if end and (until := conditions.get("until")):
            test = self.test(loop, node, until, end)
            if not _is_constant(until, False):
                leaving.append(self._outcome(test, True, ""))
            end = self._outcome(test, False, "")
        if end and rounds_of(config):
            leaving.append(end)
        if end and rounds_of(config) != 1:
            head.predecessors.append(end)
        exits, self.exits["loop"] = self.exits["loop"], outer_exits
        return self.merge([*leaving, *exits])

    def _choice(self, choice: Choice, at: Point) -> Point | None:
        node, branching = choice.node, choice.branching
        if branching.subject:
            at = self.test(choice, node, branching.subject, at)
        elif branching.form == "router" and node.type == "condition":
            at = self.point([at], node=node, reads=self._contents[node].reads)
            if self._contents[node].may_end:
                self.exits["workflow"].append(self.point([at], node=node, note="END"))
        entries: dict[Place | None, list[Point | None]] = {}
        for branch, body in choice.arms:
            if branch.test:
                test = self.test(choice, node, branch.test, at)
                text = code_span(branch.test.text)
                entry = self._outcome(test, True, f"{text} is true")
                at = self._outcome(test, False, f"{text} is false")
            elif branching.form == "tests":
                if not branch.target and _one_must_hold(branching.branches):
                    break
                entry = at
            else:
                target = branch.target.id if branch.target else ""
                rest = "default" if branching.form == "switch" else code_span(target)
                note = code_span(branch.label.name) if branch.label else rest
                entry = self.point([at], node=node, note=f"takes {note}")
            entries.setdefault(body, []).append(entry)
        ends = []
        for body, points in entries.items():
            entered = self.merge(points)
            ends.append(self.run(body, entered) if body and entered else entered)
        return self.merge(ends) if ends else at

    def _outcome(self, test: Point, outcome: bool, note: str) -> Point:
        expression = test.condition.expression if test.condition else None
        proved = sorted(keys_proved_set(expression, outcome)) if expression else []
        return self.point([test], node=test.node, note=note, proved=proved)


def _is_constant(condition: Condition, truth: bool) -> bool:
    expression = condition.expression
    return isinstance(expression, Constant) and bool(expression.value) == truth


def _one_must_hold(branches: list[Branch]) -> bool:
    """Whether one guard is the opposite of another, as `n > 5` is of `n <= 5`."""
    tests = {b.test.expression for b in branches if b.test and b.test.expression}
    return any(opposite_of(test) in tests for test in tests)
