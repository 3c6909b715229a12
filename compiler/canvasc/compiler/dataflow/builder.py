"""Builds the graph of program points from the region tree, and solves it.

Each kind of region has a method that adds its points after a given point, and returns
the point at which it ends. The graph has a path for everything that a run can do,
including failures, retries, tool calls and handoffs. It may also have paths that no run
takes, because it does not know which way a test will go.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import or_

from ..canvas.model import Canvas, LocatedName, Node
from ..cfg.handoffs import model_of, parent_of, targets_of
from ..cfg.hub_members import HubMembers, members_of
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
from ..diagnostics import Location
from ..ir.expressions import Constant
from ..ir.schemas import ANYTHING, FILES, Scalar
from ..nodes.config import RepeatingConfig
from ..syntax.conditions import Condition
from .assigned_types import NOT_YET_TYPED, AssignedTypes
from .choices import add_choice, add_loop_edge
from .coercion import coerce
from .fields import MESSAGE_KEYS, SHARED_PREFIXES, NodeFields, reads_in
from .file_types import text_of_files
from .free_graphs import add_free_graph
from .point_builder import Flow, PointBuilder
from .reaching_definitions import TOOL_NOT_CALLED, Definition, Point
from .types import UNKNOWN, USER_INPUT, Value, WrittenValues, field_values, input_value

_POSITION = Value(Scalar("integer"))


def build_flow(
    canvas: Canvas,
    root: Region,
    fields: Mapping[Node, NodeFields],
    output: Condition | None,
) -> Flow:
    """Returns the solved graph of a canvas, in which `output` is read at the end."""
    builder = _FlowBuilder(fields, WrittenValues(fields, canvas.inputs))
    graph = builder.flow.graph
    start = builder.point([])
    message = Definition("user_input", USER_INPUT, Location(()), None)
    start.defines = graph.define(message)
    attachments = Definition("user_files", Value(FILES), Location(()), None)
    start.defines |= graph.define(attachments)
    for key, spec in canvas.inputs.items():
        location = Location(("inputs", key), on_name=True)
        start.defines |= graph.define(
            Definition(key, input_value(spec), location, None)
        )
    builder.finish(None, output, builder.merge_with_exits(builder.add(root, start)))
    for thread in builder.threads:
        if thread.parent:
            thread.concurrent_writes |= thread.parent.concurrent_writes
    shared = {
        key.name
        for node_fields in fields.values()
        for key in node_fields.all_writes
        if key.name.startswith(SHARED_PREFIXES)
    }
    graph.solve(
        set_at_start={*MESSAGE_KEYS, *canvas.inputs, *shared},
        persistent={*canvas.settings.persist, *shared},
    )
    builder.assigned_types.solve(graph)
    return builder.flow


class _FlowBuilder(PointBuilder):
    def __init__(
        self, fields: Mapping[Node, NodeFields], values: WrittenValues
    ) -> None:
        super().__init__(fields)
        self._values = values
        self.assigned_types = AssignedTypes(fields)
        self._open_hubs: list[HubMembers] = []
        # These are the points that lead to each entry of a cycle that has several.
        self._cycle_entries: dict[Cycle, dict[int, list[Point]]] = defaultdict(dict)
        # A round of a cycle starts at one of these points, which are in order of entry.
        self._cycle_headers: dict[Cycle, list[Point]] = {}
        # At this point a model has used its tools, but has not written its reply.
        self._before_reply: dict[Leaf, Point] = {}

    def add(self, region: Region, at: Point) -> Point | None:
        """Adds a region after `at`. Returns its end, or None if no run goes on from it."""
        if isinstance(region, Choice):
            return self._choice_with_arms(region, at)
        absent = self._absence_from_hub(region, at)
        node = region.node
        if isinstance(region, Leaf | Group) and node and catches_failures(node):
            end = self._attempts(region, node, at)
        else:
            end = self._one_attempt(region, at)
        return self.merge([end, absent])

    def add_vertex(self, region: Region, at: Point) -> list[Point | None]:
        """Adds the region of a vertex, and returns where each route starts."""
        match region:
            case Choice():
                return add_choice(self, region, at)
            case Repeat():
                return add_loop_edge(self, region, at)
            case Cycle():
                return self._cycle(region, at)
            case Dispatch():
                return [*self._cycle_headers[region.cycle]]
        return [self.add(region, at)]

    def merge_with_exits(self, end: Point | None) -> Point | None:
        """Returns the end of a workflow or an isolated scope, which exits also lead to."""
        return self.merge([end, *self.exits["workflow"], *self.exits["loop"]])

    def _one_attempt(self, region: Region, at: Point) -> Point | None:
        match region:
            case Leaf():
                return self._leaf(region, at)
            case IsolatedScope():
                return self._isolated_scope(region, at)
            case Handoff():
                return self._handoff(region, at)
            case Group(kind="hub"):
                return self._hub(region, at)
            case Group(kind="loop"):
                return self._loop(region, at)
            case Group(kind="parallel"):
                return self._parallel(region, at)
            case Group():
                return self._sequence(region.children, at)
            case Graph():
                return add_free_graph(self, region, at, self.add_vertex)
            case Enter(cycle, entry):
                self._cycle_entries[cycle].setdefault(entry, []).append(at)
                return at
        # Only a Jump or a Break is left.
        self.exits[region if isinstance(region, Jump) else "loop"].append(at)
        return None

    def _attempts(self, region: Leaf | Group, node: Node, at: Point) -> Point | None:
        """Adds a node that catches failures, which may leave its keys unwritten."""
        start = self.point([at])
        outer_failures, self.exits["failure"] = self.exits["failure"], []
        self.failure_handlers += 1
        end = self._one_attempt(region, start)
        self.failure_handlers -= 1
        failed = self.merge(self.exits["failure"])
        self.exits["failure"] = outer_failures
        if failed and node.config.retry > 1:
            start.predecessors.append(failed)
        if not node.config.error_key:
            self.may_fail(failed, node)
            return end
        if end:
            end = self.clear_error_key(node, end)
        if failed:
            unwritten = [
                key.name
                for inner in regions_in(region)
                if isinstance(inner, Leaf | Group) and inner.node
                for key in self.fields[inner.node].writes
            ]
            failed = self.set_error_key(node, failed, unwritten)
        return self.merge([end, failed])

    def _choice_with_arms(self, choice: Choice, at: Point) -> Point | None:
        entries: dict[Region | None, list[Point | None]] = defaultdict(list)
        # There may be one more entry than arms, for an error, and it runs nothing.
        bodies = [*(body for _, body in choice.arms), None]
        for body, entry in zip(bodies, add_choice(self, choice, at), strict=False):
            entries[body].append(entry)
        starts = {body: self.merge(points) for body, points in entries.items()}
        ends = [
            self.add(body, start) if body and start else start
            for body, start in starts.items()
        ]
        return self.merge(ends)

    def _leaf(self, leaf: Leaf, at: Point) -> Point | None:
        node, fields = leaf.node, self.fields[leaf.node]
        scope = exit_scope(leaf)
        self.may_fail(at, node)
        if scope and (when := fields.conditions.get("when")):
            test = self.evaluate(leaf, node, when, at)
            self.exits[scope].append(self.outcome(test, True, "exits"))
            return self.outcome(test, False)
        for expression in fields.expressions.values():
            at = self.evaluate(leaf, node, expression, at)
        point = self.point([at], node=node, reads=fields.reads)
        self.flow.points[leaf, ()] = point
        writes = fields.writes
        if node.type == "llm":
            writes = [key for key in writes if fields.is_output_key(key.name)]
            if after_tools := self._tool_calls(leaf, point):
                at, point = after_tools, self.point([after_tools], node=node)
            self._before_reply[leaf] = at
        if scope:
            # A model that calls `exit_loop` writes no reply, so the exit starts from `at`.
            note = "exits" if always_exits(node) else "calls exit_loop"
            self.exits[scope].append(self.point([at], node=node, note=note))
        for key in writes:
            self._write_of_leaf(leaf, point, key)
        return None if scope and always_exits(node) else point

    def _write_of_leaf(self, leaf: Leaf, point: Point, key: LocatedName) -> None:
        node, fields = leaf.node, self.fields[leaf.node]
        data = fields.assignments.get(key.name)
        if assigned := fields.assigned_expressions.get(key.name):
            bit = self.write(point, key, NOT_YET_TYPED)
            self.assigned_types.add_assigned(bit, self.flow.points[leaf, assigned.path])
        elif self.assigned_types.affects(reads_in(data)):
            bit = self.write(point, key, NOT_YET_TYPED)
            self.assigned_types.add_copy(bit, data, point)
        else:
            value = self._values.of(node, key.name)
            if node.type == "document" and (file := fields.expressions.get("file")):
                value = text_of_files(coerce(file, self._values.anywhere).values)
            self.write(point, key, value, is_trusted=node.spec.has_unchecked_writes)

    def _tool_calls(self, leaf: Leaf, request: Point) -> Point | None:
        """Adds what a model's tools write, if they write anything, and returns the end.

        The keys in `outputs` are trusted to be written. An agent tool may be called any
        number of times or never, so it loops back to the model's request.
        """
        node, fields = leaf.node, self.fields[leaf.node]
        outputs = [key for key in fields.writes if not fields.is_output_key(key.name)]
        if not (outputs or leaf.agent_tools):
            return None
        tool_ends = [self._tool_call(tool, request) for tool in leaf.agent_tools]
        unwritten = [key.name for _, key in self._writes_of_agent_tools(leaf)]
        end = self.point(
            [request], node=node, unwritten=unwritten, unset_reason=TOOL_NOT_CALLED
        )
        for key in outputs:
            self.write(end, key, UNKNOWN, is_trusted=True)
        request.predecessors += [*filter(None, tool_ends), end]
        return end

    def _tool_call(self, tool: Leaf | IsolatedScope, request: Point) -> Point | None:
        """Adds one call. A model's parameters stay inside it, and its writes come out."""
        if not (isinstance(tool, Leaf) and self.fields[tool.node].parameters):
            return self.add(tool, request)
        node, outer_items = tool.node, self._values.map_items
        with self.isolated_thread():
            start = self.point([request], node=node)
            self._bind_parameters(node, start)
            self.add(tool, start)
        self._values.map_items = outer_items
        end = self.point([request], node=node)
        own = [(node, key) for key in self.fields[node].writes]
        for writer, key in [*own, *self._writes_of_agent_tools(tool)]:
            self.write(end, key, self._values.of(writer, key.name))
        return end

    def _bind_parameters(self, node: Node, start: Point) -> None:
        """Sets the keys of a tool's `parameters`, whose values a model has written."""
        parameters = self.fields[node].parameters
        for key, schema in parameters.keys if parameters else ():
            value = Value(schema, "model")
            self._values.map_items = self._values.map_items | {key.name: value}
            self.write(start, key, value)

    def _writes_of_agent_tools(self, leaf: Leaf) -> Iterator[tuple[Node, LocatedName]]:
        """Yields the writes of the agent tools that share the model's state."""
        for tool in leaf.agent_tools:
            if isinstance(tool, Leaf):
                yield from ((tool.node, key) for key in self.fields[tool.node].writes)
                yield from self._writes_of_agent_tools(tool)

    def _handoff(self, handoff: Handoff, at: Point) -> Point | None:
        """Adds a model and its sub-agents. A model that hands off writes no reply.

        A sub-agent that keeps the conversation may run first in a later turn, without its
        parent. So all such models start at one point, to which each handoff leads back.
        """
        targets = targets_of(handoff)
        staying = [
            (target.staying, target.rest) for target in targets if target.staying
        ]
        start = self.point([at]) if staying else at
        ends: list[Point | None] = []
        handoffs = []
        for region, rest in [(parent_of(handoff), None), *staying]:
            model = model_of(region)
            node = model.node
            end = self.add(region, start)
            point = self.point([self._before_reply[model]], node=node, note="hands off")
            if node.config.error_key:
                point = self.clear_error_key(node, point)
            handoffs.append(point)
            if end:
                end = self.point([end], node=node, note="answers itself")
                ends.append(self.add(rest, end) if rest else end)
        if staying:
            start.predecessors += handoffs
        handed_off = self.merge(handoffs)
        assert handed_off
        for target in targets:
            if target.rest and not target.staying:
                ends.append(self.add(target.rest, handed_off))
        return self.merge(ends)

    def _sequence(self, children: list[Region], at: Point) -> Point | None:
        for index, child in enumerate(children):
            end = self.add(child, at)
            if not end:
                for later in children[index + 1 :]:
                    self.flow.unreachable.append((later, child))
                return None
            at = end
        return at

    def _parallel(self, group: Group, fork: Point) -> Point | None:
        ends, branches = [], []
        for child in group.children:
            with self.forked_thread() as branch:
                ends.append(self.add(child, fork))
            branches.append(branch)
        definitions = reduce(or_, (branch.definitions for branch in branches), 0)
        for branch in branches:
            branch.thread.concurrent_writes = definitions & ~branch.definitions
        if held_exits := [branch.exits for branch in branches if branch.exits]:
            ends_or_exits = [
                self.merge([end, *branch.exits.values()])
                for end, branch in zip(ends, branches, strict=True)
            ]
            self.exit_after_join(
                held_exits, [*filter(None, ends_or_exits)], definitions
            )
        reached = [end for end in ends if end]
        if len(reached) < len(branches):
            return None
        return self.point(reached, joined=definitions) if reached else fork

    def _loop(self, loop: Group, at: Point) -> Point | None:
        node = loop.node
        assert node and isinstance(node.config, RepeatingConfig)
        conditions, rounds = self.fields[node].conditions, rounds_of(node.config)
        outer_exits, self.exits["loop"] = self.exits["loop"], []
        leaving = []
        header = body_start = self.point([at], node=node)
        self.may_fail(header, node)
        if repeat_while := conditions.get("while"):
            test = self.evaluate(loop, node, repeat_while, header)
            if not _is_always(repeat_while, True):
                leaving.append(self.outcome(test, False, "`while` is false at once"))
            body_start = self.outcome(test, True)
        end = self._sequence(loop.children, body_start)
        if end and (until := conditions.get("until")):
            test = self.evaluate(loop, node, until, end)
            if not _is_always(until, False):
                leaving.append(self.outcome(test, True))
            end = self.outcome(test, False)
        if end and rounds:
            leaving.append(end)
        if end and rounds != 1:
            header.predecessors.append(end)
        leaving += self.exits["loop"]
        self.exits["loop"] = outer_exits
        return self.merge(leaving)

    def _cycle(self, cycle: Cycle, at: Point) -> list[Point | None]:
        """Adds a folded cycle, and turns the jumps in its body back into edges."""
        entries = self._cycle_entries.pop(cycle, {})
        headers = [
            self.point(list(entries.get(entry, [at])), node=cycle.first)
            for entry in range(cycle.entries)
        ]
        self._cycle_headers[cycle] = headers
        outer_exits = self.exits.pop("loop", []) if cycle.loop_exit is not None else []
        self.may_fail(headers[0], cycle.first)
        end = self.add(cycle.body, headers[0])
        leaving: list[list[Point | None]] = [[] for _ in range(cycle.route_count)]
        for jump in list(self.exits):
            if not (isinstance(jump, Jump) and jump.cycle is cycle):
                continue
            if jump.route == Jump.AGAIN:
                headers[jump.entry].predecessors += self.exits.pop(jump)
            else:
                leaving[jump.route] += self.exits.pop(jump)
        if cycle.loop_exit is not None:
            leaving[cycle.loop_exit] += self.exits.pop("loop", [])
            self.exits["loop"] = outer_exits
        leaving[-1].append(end)
        return [self.merge(points) for points in leaving]

    def _hub(self, hub: Group, at: Point) -> Point | None:
        """Adds a hub, which is a loop that writes its transcript at the end."""
        assert hub.node
        node, fields = hub.node, self.fields[hub.node]
        start = self.point([at], node=node, reads=fields.reads)
        self.flow.points[hub, ()] = start
        self._open_hubs.append(members_of(hub))
        end = self._loop(hub, start)
        self._open_hubs.pop()
        if not end:
            return None
        self.may_fail(end, node)
        end = self.point([end], node=node)
        for key in fields.writes:
            self.write(end, key, self._values.of(node, key.name))
        output = fields.expressions.get("output")
        return self.evaluate(hub, node, output, end) if output else end

    def _absence_from_hub(self, region: Region, at: Point) -> Point | None:
        """Adds a path past a member of a hub that may be absent before it has ever run."""
        if not self._open_hubs:
            return None
        members = self._open_hubs[-1]
        if region not in members.ids or region in members.in_first_round:
            return None
        node = next(inner.node for inner in regions_in(region) if inner.node)
        return self.point([at], node=node, note="is not in the hub")

    def _isolated_scope(self, scope: IsolatedScope, at: Point) -> Point:
        """Adds the body as a dead end, so that its writes reach nothing outside."""
        node = scope.node
        fields = self.fields[node] if node else NodeFields(output_key=None, writes=[])
        if over := fields.expressions.get("over"):
            at = self.evaluate(scope, node, over, at)
        self.may_fail(at, node)
        first, outer_items = len(self.flow.graph.points), self._values.map_items
        with self.isolated_thread():
            start = self.point([at], node=node, reads=fields.reads)
            self.flow.points[scope, ()] = start
            if not node:
                self._bind_parameters(scope.owner, start)
            if fields.item:
                element = self._element_of(over)
                self._values.map_items = outer_items | {fields.item.name: element}
                if over and self.assigned_types.affects(over.reads):
                    bit = self.write(start, fields.item, NOT_YET_TYPED)
                    self.assigned_types.add_item(bit, at)
                else:
                    self.write(start, fields.item, element)
            if fields.index:
                self._values.map_items[fields.index.name] = _POSITION
                self.write(start, fields.index, _POSITION)
            # A carried key has its value from before the map, or from an element's end.
            sources = [start]
            self._carry(fields, start, sources)
            if scope.kind == "workforce":
                # Each subtask goes to one of the workers.
                end = self.merge([self.add(worker, start) for worker in scope.children])
            else:
                end = self._sequence(scope.children, start)
            end = self.merge_with_exits(end)
            if end and fields.carried:
                sources.append(self.point([end], node=node))
            self.finish(scope, fields.expressions.get("output"), end)
        self._values.map_items = outer_items
        self.flow.scope_points[scope] = self.flow.graph.points[first:]
        after = self.point([at], node=node)
        for key in fields.writes:
            if key.name not in fields.carried:
                self.write(after, key, self._values.of(scope.owner, key.name))
        self._carry(fields, after, sources)
        return after

    def _carry(self, fields: NodeFields, point: Point, sources: list[Point]) -> None:
        """Writes a map's carried keys, with the types that they have at the sources."""
        for key in fields.writes:
            if key.name in fields.carried:
                bit = self.write(point, key, NOT_YET_TYPED)
                self.assigned_types.add_carried(bit, key.name, sources)

    def _element_of(self, over: Condition | None) -> Value:
        """Returns the type of a map's item.

        It goes by all writes of the list, as the graph is not solved yet.
        """
        lists = coerce(over, self._values.anywhere).values if over else []
        elements = field_values(lists, None)
        if len(elements) == 1:
            return elements[0]
        for element in elements:
            if element.voice != "exact":
                return Value(ANYTHING, element.voice)
        return UNKNOWN


def _is_always(condition: Condition, truth: bool) -> bool:
    expression = condition.expression
    return isinstance(expression, Constant) and bool(expression.value) == truth
