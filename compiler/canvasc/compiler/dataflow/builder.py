"""Turning the outline into a control-flow graph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import or_

from ...shim.core.placeholders import PREFIXES
from ..canvas.model import Canvas, LocatedName, Node
from ..cfg.branch_ids import tests_are_exhaustive
from ..cfg.branches import Branch, Branching
from ..cfg.handoffs import model_of, parent_of, targets_of
from ..cfg.regions import (
    Choice,
    Cycle,
    Dispatch,
    Enter,
    Graph,
    Group,
    Handoff,
    IsolatedScope,
    Jump,
    Leaf,
    Region,
    Repeat,
    always_exits,
    catches_failures,
    exit_scope,
    regions_in,
    rounds_of,
)
from ..diagnostics import Location, code_span
from ..ir.expressions import Constant, Expression, Items, Operation
from ..nodes.config import RepeatingConfig
from ..syntax.conditions import Condition
from .fields import NodeFields
from .free_graphs import add_graph
from .hubs import Hubs
from .isolated_scopes import add_sealed
from .points import Flow, Points
from .reaching_definitions import TOOL_NOT_CALLED, Definition, Point
from .types import ERROR, UNKNOWN, UNSET, USER_INPUT, WrittenValues, input_value


def build_flow(
    canvas: Canvas,
    root: Region,
    contents: Mapping[Node, NodeFields],
    output: Condition | None,
) -> Flow:
    builder = _Builder(contents, WrittenValues(contents, canvas.inputs))
    graph = builder.flow.graph
    start = builder.point([])
    start.defines = graph.define(
        Definition("user_input", USER_INPUT, Location(()), None)
    )
    for key, spec in canvas.inputs.items():
        location = Location(("inputs", key), on_name=True)
        start.defines |= graph.define(
            Definition(key, input_value(spec), location, None)
        )
    end = builder.run(root, start)
    last = builder.merge([end, *builder.exits["workflow"], *builder.exits["loop"]])
    if output and last:
        builder.test(None, None, output, last)
    for thread in builder.lanes:
        thread.concurrent_writes |= (
            thread.outer.concurrent_writes if thread.outer else 0
        )
    written = (key.name for one in contents.values() for key in one.all_writes)
    stored = {key for key in written if key.startswith(PREFIXES[:2])}
    graph.solve(
        {"user_input", *canvas.inputs, *stored}, {*canvas.settings.persist, *stored}
    )
    return builder.flow


class _Builder(Points):
    def __init__(
        self, contents: Mapping[Node, NodeFields], values: WrittenValues
    ) -> None:
        super().__init__(contents)
        self.values, self._hubs = values, Hubs(self, values)
        # For a cycle, by entry: the points that lead into it, and where a round begins.
        self._entered: dict[Cycle, dict[int, list[Point]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self._heads: dict[Cycle, list[Point]] = {}
        # For a model: where it has used its tools, and has yet to reply.
        self._unanswered: dict[Leaf, Point] = {}

    def run(self, region: Region, at: Point) -> Point | None:
        """Adds the place after `at`. None if the run never goes on from it."""
        if isinstance(region, Choice):
            entries: dict[Region | None, list[Point | None]] = defaultdict(list)
            bodies = [*(body for _, body in region.arms), None]
            for body, entry in zip(bodies, self.routes(region, at), strict=False):
                entries[body].append(entry)
            entered = [(body, self.merge(points)) for body, points in entries.items()]
            return self.merge([self.run(b, p) if b and p else p for b, p in entered])
        skipped = self._hubs.way_round(region, at)
        if (
            isinstance(region, Leaf | Group)
            and region.node
            and catches_failures(region.node)
        ):
            return self.merge([self._attempts(region, region.node, at), skipped])
        return self.merge([self._plainly(region, at), skipped])

    def routes(self, region: Region, at: Point) -> list[Point | None]:
        """The same for a vertex: where each of its routes starts."""
        match region:
            case Choice():
                return self._choice(region, at)
            case Repeat():
                return self._repeat(region, at)
            case Cycle():
                return self._cycle(region, at)
            case Dispatch():
                return [*self._heads[region.cycle]]
        return [self.run(region, at)]

    def _plainly(self, region: Region, at: Point) -> Point | None:
        match region:
            case Leaf():
                return self._leaf(region, at)
            case IsolatedScope(kind="workforce"):
                return add_sealed(region, at, self, self.values, self._one_of)
            case IsolatedScope():
                return add_sealed(region, at, self, self.values, self._sequence)
            case Group(kind="hub"):
                return self._hubs.add(region, at, self._loop)
            case Handoff():
                return self._hand_over(region, at)
            case Group(kind="loop"):
                return self._loop(region, at)
            case Group(kind="parallel"):
                return self._parallel(region, at)
            case Group():
                return self._sequence(region.children, at)
            case Graph():
                return add_graph(region, at, self, self.routes)
            case Enter():
                self._entered[region.cycle][region.entry].append(at)
                return at
        self.exits[region if isinstance(region, Jump) else "loop"].append(at)
        return None

    def _attempts(self, region: Leaf | Group, node: Node, at: Point) -> Point | None:
        """What has failed has written some of its keys, or none."""
        head = self.point([at])
        outer, self.exits["failure"] = self.exits["failure"], []
        self.watchers += 1
        end = self._plainly(region, head)
        self.watchers -= 1
        failed, self.exits["failure"] = self.merge([*self.exits["failure"]]), outer
        if failed and node.config.retry > 1:
            head.predecessors.append(failed)
        if not node.config.error_key:
            self.may_fail(failed, node)
            return end
        inside = (p.node for p in regions_in(region) if isinstance(p, Leaf | Group))
        keys = [key.name for one in inside if one for key in self.contents[one].writes]
        return self.merge(
            [end and self._error(node, end), failed and self._error(node, failed, keys)]
        )

    def _error(
        self, node: Node, at: Point, unwritten: list[str] | None = None
    ) -> Point:
        """Writes the node's `errorKey`. With `unwritten`, it has failed."""
        key = self.contents[node].error_key
        assert key
        excuses = None if unwritten is None else (unwritten, key.name)
        point = self.point([at], node=node, excuses=excuses)
        self.write(point, key, ERROR if excuses else UNSET)
        return point

    def _leaf(self, leaf: Leaf, at: Point) -> Point | None:
        node, contents = leaf.node, self.contents[leaf.node]
        scope = exit_scope(leaf)
        self.may_fail(at, node)
        if scope and (when := contents.conditions.get("when")):
            test = self.test(leaf, node, when, at)
            self.exits[scope].append(self.outcome(test, True, "exits"))
            return self.outcome(test, False, "")
        for expression in contents.expressions.values():
            at = self.test(leaf, node, expression, at)
        point = self.point([at], node=node, reads=contents.reads)
        self.flow.points[leaf, ()] = point
        writes = contents.writes
        if node.type == "llm":
            writes = [key for key in writes if self._is_reply(key, node)]
            if called := self._tool_calls(leaf, point):
                at, point = called, self.point([called], node=node)
            self._unanswered[leaf] = at
        if scope:
            note = "exits" if always_exits(node) else "calls exit_loop"
            self.exits[scope].append(self.point([at], node=node, note=note))
        is_trusted = node.spec.has_unchecked_writes
        for key in writes:
            self.write(point, key, self.values.of(node, key.name), is_trusted)
        return None if scope and always_exits(node) else point

    def _is_reply(self, key: LocatedName, node: Node) -> bool:
        reply = self.contents[node].output_key
        return bool(reply and reply.name == key.name)

    def _tool_calls(self, leaf: Leaf, asked: Point) -> Point | None:
        """`outputs` are a promise. A helper may be called any number of times, or never."""
        node = leaf.node
        outputs = [k for k in self.contents[node].writes if not self._is_reply(k, node)]
        if not (outputs or leaf.agent_tools):
            return None
        ends = [self.run(helper, asked) for helper in leaf.agent_tools]
        left = [key.name for key in self._writes_of_helpers(leaf)]
        called = self.point([asked], node=node, excuses=(left, TOOL_NOT_CALLED))
        for key in outputs:
            self.write(called, key, UNKNOWN, is_trusted=True)
        asked.predecessors += [*filter(None, ends), called]
        return called

    def _writes_of_helpers(self, leaf: Leaf) -> Iterator[LocatedName]:
        """A helper that runs on a copy of the state writes nothing to this one."""
        for helper in leaf.agent_tools:
            if isinstance(helper, Leaf):
                yield from self.contents[helper.node].writes
                yield from self._writes_of_helpers(helper)

    def _hand_over(self, region: Handoff, at: Point) -> Point | None:
        """A model that keeps the conversation may run first, with no turn of its parent."""
        parent, targets = parent_of(region), targets_of(region)
        staying = [(t.staying, t.rest) for t in targets if t.staying]
        head = self.point([at]) if staying else at
        ends, handed = [], []
        for inner, rest in [(parent, None), *staying]:
            end, node = self.run(inner, head), model_of(inner).node
            point = self.point(
                [self._unanswered[model_of(inner)]], node=node, note="hands over"
            )
            handed.append(self._error(node, point) if node.config.error_key else point)
            end = end and self.point([end], node=node, note="answers itself")
            ends.append(self.run(rest, end) if rest and end else end)
        if staying:
            head.predecessors += handed
        onward = self.merge([*handed])
        assert onward
        ends += [self.run(t.rest, onward) for t in targets if t.rest and not t.staying]
        return self.merge(ends)

    def _sequence(self, children: list[Region], at: Point) -> Point | None:
        for index, child in enumerate(children):
            if not (end := self.run(child, at)):
                self.flow.unreachable.extend((p, child) for p in children[index + 1 :])
                return None
            at = end
        return at

    def _one_of(self, children: list[Region], at: Point) -> Point | None:
        return self.merge([self.run(child, at) for child in children])

    def _parallel(self, group: Group, fork: Point) -> Point | None:
        branches = []
        for child in group.children:
            with self.apart() as branch:
                branches.append((self.run(child, fork), branch))
        everyone = reduce(or_, (branch.defined for _, branch in branches), 0)
        for _, branch in branches:
            branch.thread.concurrent_writes = everyone & ~branch.defined
        if exits := [branch.exits for _, branch in branches if branch.exits]:
            somehow = [
                self.merge([end, *branch.exits.values()]) for end, branch in branches
            ]
            self.exit_at_join(exits, [*filter(None, somehow)], everyone)
        ends = [end for end, _ in branches if end]
        if len(ends) < len(branches):
            return None
        return self.point(ends, joined=everyone) if ends else fork

    def _loop(self, loop: Group, at: Point) -> Point | None:
        node = loop.node
        assert node and isinstance(node.config, RepeatingConfig)
        conditions, config = self.contents[node].conditions, node.config
        outer_exits, self.exits["loop"] = self.exits["loop"], []
        leaving: list[Point | None] = []
        end: Point | None
        head = end = self.point([at], node=node)
        self.may_fail(head, node)
        if repeat := conditions.get("while"):
            test = self.test(loop, node, repeat, head)
            if not _is_constant(repeat, True):
                leaving.append(self.outcome(test, False, "`while` is false at once"))
            end = self.outcome(test, True, "")
        end = self._sequence(loop.children, end)
        if end and (until := conditions.get("until")):
            test = self.test(loop, node, until, end)
            if not _is_constant(until, False):
                leaving.append(self.outcome(test, True, ""))
            end = self.outcome(test, False, "")
        if end and rounds_of(config):
            leaving.append(end)
        if end and rounds_of(config) != 1:
            head.predecessors.append(end)
        exits, self.exits["loop"] = self.exits["loop"], outer_exits
        return self.merge([*leaving, *exits])

    def _cycle(self, cycle: Cycle, at: Point) -> list[Point | None]:
        entered = self._entered.pop(cycle, {0: [at]})
        starts = (entered.get(entry) or [at] for entry in range(cycle.entries))
        self._heads[cycle] = heads = [
            self.point([*s], node=cycle.first) for s in starts
        ]
        outer = self.exits.pop("loop", []) if cycle.loop_exit is not None else None
        self.may_fail(heads[0], cycle.first)
        end = self.run(cycle.body, heads[0])
        ways: dict[int, list[Point | None]] = defaultdict(list)
        for jump in [j for j in self.exits if isinstance(j, Jump) and j.cycle is cycle]:
            points = self.exits.pop(jump)
            (
                heads[jump.entry].predecessors
                if jump.route == Jump.AGAIN
                else ways[jump.route]
            ).extend(points)
        if cycle.loop_exit is not None:
            ways[cycle.loop_exit] += self.exits.pop("loop", [])
            self.exits["loop"] = outer or []
        ways[cycle.route_count - 1].append(end)
        return [self.merge(ways[route]) for route in range(cycle.route_count)]

    def _repeat(self, repeat: Repeat, at: Point) -> list[Point | None]:
        back: Point | None = at
        if repeat.test:
            at = self.test(repeat, repeat.source, repeat.test, at)
            back = self.outcome(at, True, "")
            at = at if repeat.rounds else self.outcome(at, False, "")
        return [None if repeat.rounds == 1 else back, at]

    def _choice(self, choice: Choice, start: Point) -> list[Point | None]:
        node, branching, at = choice.node, choice.branching, start
        if branching.subject:
            at = self.test(choice, node, branching.subject, at)
        elif branching.form == "router" and node.type == "condition":
            at = self.point([at], node=node, reads=self.contents[node].reads)
            if self.contents[node].may_end:
                self.exits["workflow"].append(self.point([at], node=node, note="END"))
        entries: list[Point | None] = []
        for branch, _ in choice.arms:
            if branch.test:
                test = self.test(choice, node, branch.test, at)
                text = code_span(branch.test.text)
                entries.append(self.outcome(test, True, f"{text} is true"))
                at = self.outcome(test, False, f"{text} is false")
            elif branching.form == "tests":
                entries.append(
                    None
                    if not branch.target and tests_are_exhaustive(branching.branches)
                    else at
                )
            else:
                target = branch.target.title if branch.target else ""
                rest = "default" if branching.form == "switch" else target
                note = code_span(branch.label.name) if branch.label else rest
                entry = self.point([at], node=node, note=f"takes {note}")
                entry.assumes = _assumed_in(branch, branching)
                entries.append(entry)
        if node.type == "condition" and node.config.error_key:
            failed = self._error(node, self.point([start], node=node, note="fails"), [])
            return [*(one and self._error(node, one) for one in entries), failed]
        self.may_fail(start, node)
        return entries or [at]


def _assumed_in(branch: Branch, branching: Branching) -> tuple[Expression, bool] | None:
    """A switch's subject is its branch's case, or in the default none of the cases."""
    subject = branching.subject.expression if branching.subject else None
    if not subject or branching.form != "switch":
        return None
    named = [branch] if branch.label else branching.branches
    cases = Items(tuple(Constant(one.label.name) for one in named if one.label))
    return Operation("in", (subject, cases)), bool(branch.label)


def _is_constant(condition: Condition, truth: bool) -> bool:
    expression = condition.expression
    return isinstance(expression, Constant) and bool(expression.value) == truth
