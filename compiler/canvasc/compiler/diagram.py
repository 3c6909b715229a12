"""Draws a checked canvas as boxes and arrows, inside a frame for each container.

It draws the region tree and not the canvas's own edges, so the picture shows what will
really run after what. `canvasc.diagram` renders the result as Mermaid, DOT or SVG.

Each region is drawn from a list of open arrows, which have a source but no target yet. It
points them at its first box, and returns the open arrows that lead on from it. The arrows
back to the start of a loop are known only after its body is drawn. So the body is drawn
from a placeholder, which is then replaced with all the arrows that really lead there.
"""

from itertools import count
from typing import NamedTuple

from ..diagram import Arrow, Box, Picture
from .analysis import Analysis
from .canvas.model import UNORDERED
from .cfg import branch_ids
from .cfg.branch_ids import BranchId
from .cfg.branches import Branch
from .cfg.regions import (
    Break,
    Choice,
    Cycle,
    Dispatch,
    Enter,
    Graph,
    Group,
    Handoff,
    Jump,
    Leaf,
    Region,
    Repeat,
    always_exits,
    concurrency_limit,
    exit_scope,
    rounds_of,
)
from .nodes.config import RepeatingConfig
from .nodes.containers import LoopConfig, MapConfig
from .nodes.control_flow import ConditionConfig, ExitConfig

# A node of any other type is shown with its type after its label.
_PLAIN_TYPES = ("llm", "custom", "noop")


class _OpenArrow(NamedTuple):
    """This is an arrow that has no target yet."""

    # This is the index of a box, or a negative number for a placeholder.
    source: int
    label: str = ""
    goes_back: bool = False
    branch_id: BranchId | None = None


_Arrows = list[_OpenArrow]
# This is the index of the frame to draw in, or None outside all containers.
_Frame = int | None


def picture_of(analysis: Analysis) -> Picture:
    assert analysis.region_tree
    builder = _PictureBuilder(analysis)
    builder.draw(analysis.region_tree.root, [], None)
    return Picture(builder.boxes, list(dict.fromkeys(builder.arrows)))


class _PictureBuilder:
    def __init__(self, analysis: Analysis) -> None:
        self._fields = analysis.fields
        self.boxes: list[Box] = []
        self.arrows: list[Arrow] = []
        # These arrows leave the innermost loop, and these end a round of a cycle.
        self._loop_exits: _Arrows = []
        self._jumps: dict[Jump, _Arrows] = {}
        # These lead to each entry of a cycle.
        self._cycle_entries: dict[Cycle, dict[int, _Arrows]] = {}
        self._placeholder_numbers = count(-1, -1)

    def draw(self, region: Region, incoming: _Arrows, frame: _Frame) -> _Arrows:
        """Draws a region, and returns the arrows that lead on from it."""
        routes = self._draw_routes(region, incoming, frame)
        return [arrow for route in routes for arrow in route]

    def _draw_routes(
        self, region: Region, incoming: _Arrows, frame: _Frame
    ) -> list[_Arrows]:
        """Draws a region, and returns the arrows of each of its routes."""
        match region:
            case Leaf():
                return [self._leaf(region, incoming, frame)]
            case Handoff():
                return [self._handoff(region, incoming, frame)]
            case Group():
                return [self._group(region, incoming, frame)]
            case Choice():
                return self._choice(region, incoming, frame)
            case Graph():
                return [self._graph(region, incoming, frame)]
            case Cycle():
                return self._cycle(region, incoming, frame)
            case Repeat():
                test = region.test.text if region.test else ""
                label = _join_texts(", ", test, _round_limit(region.rounds))
                id_ = branch_ids.loop_edge_id(region, goes_back=True)
                back = [
                    _OpenArrow(arrow.source, label, True, id_) for arrow in incoming
                ]
                return [back, incoming]
            case Dispatch(cycle):
                entries = self._cycle_entries[cycle]
                return [entries[entry] for entry in range(cycle.entries)]
            case Enter(cycle, entry):
                entries = self._cycle_entries.setdefault(cycle, {})
                entries.setdefault(entry, []).extend(incoming)
            case Jump():
                self._jumps.setdefault(region, []).extend(incoming)
            case Break():
                self._loop_exits += incoming
        return [[]]

    def _leaf(self, leaf: Leaf, incoming: _Arrows, frame: _Frame) -> _Arrows:
        node = leaf.node
        shape, label = "work", node.label
        if node.spec.is_terminal:
            shape = "stop"
        elif node.type not in _PLAIN_TYPES:
            label += f" ({node.type})"
        box = self._add_box(Box(shape, label, frame, node.id), incoming)
        for tool in leaf.agent_tools:
            self.draw(tool, [_OpenArrow(box, "tool")], frame)
        if isinstance(node.config, ExitConfig):
            when, id_ = node.config.when, branch_ids.outcome_id(node, "when", True)
        else:
            when, id_ = "exit_loop", branch_ids.exit_loop_id(node.id)
        exiting = _OpenArrow(box, when, branch_id=id_)
        if exit_scope(leaf) == "loop":
            self._loop_exits.append(exiting)
        elif node.type == "exit" and when:
            self._add_box(Box("stop", "end", frame), [exiting])
        return [] if always_exits(node) else [_OpenArrow(box)]

    def _handoff(self, handoff: Handoff, incoming: _Arrows, frame: _Frame) -> _Arrows:
        model, *regions = handoff.children
        assert model.node
        from_model = self.draw(model, incoming, frame)
        outgoing = list(from_model)
        for target, region in zip(handoff.targets, regions, strict=True):
            id_ = branch_ids.handoff_id(model.node, target)
            to_target = [
                _OpenArrow(arrow.source, "hands off", branch_id=id_)
                for arrow in from_model
            ]
            outgoing += self.draw(region, to_target, frame)
        return outgoing

    def _group(self, group: Group, incoming: _Arrows, frame: _Frame) -> _Arrows:
        node = group.node
        if group.kind in UNORDERED and len(group.children) > 1:
            # Otherwise each source would have an arrow to each child.
            incoming = self._through_one_point(incoming, frame)
        if node:
            kind = node.type
            if isinstance(node.config, MapConfig):
                kind = f"for each {node.config.item} in {node.config.over}"
            elif limit := concurrency_limit(group):
                kind = f"parallel, {limit} at a time"
            frame = self._add_box(Box("frame", f"{node.label} ({kind})", frame), [])
        if not group.children:
            return [_OpenArrow(self._add_box(Box("point", "", frame), incoming))]
        if node and isinstance(node.config, RepeatingConfig):
            return self._loop(group, incoming, frame)
        if group.kind not in UNORDERED:
            return self._sequence(group.children, incoming, frame)
        outgoing = []
        for child in group.children:
            outgoing += self.draw(child, incoming, frame)
        return outgoing

    def _sequence(
        self, regions: list[Region], arrows: _Arrows, frame: _Frame
    ) -> _Arrows:
        for region in regions:
            arrows = self.draw(region, arrows, frame)
        return arrows

    def _loop(self, loop: Group, incoming: _Arrows, frame: _Frame) -> _Arrows:
        assert loop.node and isinstance(loop.node.config, RepeatingConfig)
        config = loop.node.config
        outer_exits, self._loop_exits = self._loop_exits, []
        first_arrow, placeholder = len(self.arrows), self._placeholder()
        ends = self._sequence(loop.children, [placeholder], frame)
        ends = self._through_one_point(ends, frame)
        back = []
        if rounds_of(config) != 1:
            for end in ends:
                label = _join_texts(": ", end.label, _loop_label(config))
                id_ = end.branch_id
                if config.until:
                    id_ = branch_ids.outcome_id(loop.node, "until", False)
                back.append(_OpenArrow(end.source, label, True, id_))
        self._replace_placeholders({placeholder.source: incoming + back}, first_arrow)
        exits, self._loop_exits = self._loop_exits, outer_exits
        return ends + exits

    def _choice(
        self, choice: Choice, incoming: _Arrows, frame: _Frame
    ) -> list[_Arrows]:
        node = choice.node
        if node.type != "condition" and len(incoming) == 1 and incoming[0].source >= 0:
            # The branches can start at the node's own box, so they need no diamond.
            start = incoming[0]
        else:
            diamond = Box("choice", _choice_label(choice), frame)
            start = _OpenArrow(self._add_box(diamond, incoming))
        routes = []
        routes_to: dict[Region, list[_Arrows]] = {}
        ids = branch_ids.arm_ids(choice)
        for (branch, body), id_ in zip(choice.arms, ids, strict=True):
            route = [
                _OpenArrow(start.source, _branch_label(branch, choice), False, id_)
            ]
            routes.append(route)
            if body:
                routes_to.setdefault(body, []).append(route)
        for body, shared in routes_to.items():
            # A body that several arms share is drawn once, and leads on by the first.
            ends = self.draw(body, [route.pop() for route in shared], frame)
            shared[0] += ends
        if self._fields[node].may_end:
            ending = start._replace(branch_id=branch_ids.router_end_id(node))
            self._add_box(Box("stop", "END", frame), [ending])
        if node.type == "condition" and node.config.error_key:
            routes.append([_OpenArrow(start.source, "fails")])
        return routes

    def _graph(self, graph: Graph, incoming: _Arrows, frame: _Frame) -> _Arrows:
        arrows_to, outgoing = {graph.vertices[0]: incoming}, []
        for vertex in graph.vertices:
            assert vertex.region
            routes = self._draw_routes(vertex.region, arrows_to.get(vertex, []), frame)
            for arrows, targets in zip(routes, vertex.routes, strict=False):
                if not targets:
                    outgoing += arrows
                for target in targets:
                    arrows_to.setdefault(target, []).extend(arrows)
        return outgoing

    def _cycle(self, cycle: Cycle, incoming: _Arrows, frame: _Frame) -> list[_Arrows]:
        entering = self._cycle_entries.get(cycle) or {0: incoming}
        placeholders = [self._placeholder() for _ in range(cycle.entries)]
        self._cycle_entries[cycle] = {
            entry: [placeholder] for entry, placeholder in enumerate(placeholders)
        }
        first_arrow = len(self.arrows)
        outer_exits, self._loop_exits = self._loop_exits, []
        routes: list[_Arrows] = [[] for _ in range(cycle.route_count)]
        routes[-1] = self.draw(cycle.body, [placeholders[0]], frame)
        for jump in [jump for jump in self._jumps if jump.cycle is cycle]:
            arrows = self._jumps.pop(jump)
            if jump.route == Jump.AGAIN:
                back = [arrow._replace(goes_back=True) for arrow in arrows]
                entering[jump.entry] = entering.get(jump.entry, []) + back
            else:
                routes[jump.route] += arrows
        if cycle.loop_exit is None:
            outer_exits += self._loop_exits
        else:
            routes[cycle.loop_exit] += self._loop_exits
        self._loop_exits = outer_exits
        real = {
            placeholders[entry].source: arrows for entry, arrows in entering.items()
        }
        self._replace_placeholders(real, first_arrow)
        return routes

    def _add_box(self, box: Box, incoming: _Arrows) -> int:
        """Adds a box with arrows to it, and returns its index."""
        index = len(self.boxes)
        self.boxes.append(box)
        self._connect(incoming, index)
        return index

    def _connect(self, arrows: _Arrows, target: int) -> None:
        for source, label, goes_back, branch_id in arrows:
            self.arrows.append(Arrow(source, target, label, goes_back, branch_id))

    def _through_one_point(self, arrows: _Arrows, frame: _Frame) -> _Arrows:
        """Gathers several arrows at a point, and returns one arrow from it."""
        if len(arrows) < 2:
            return arrows
        return [_OpenArrow(self._add_box(Box("point", "", frame), arrows))]

    def _placeholder(self) -> _OpenArrow:
        return _OpenArrow(next(self._placeholder_numbers))

    def _replace_placeholders(self, real: dict[int, _Arrows], first_arrow: int) -> None:
        """Redraws each arrow from one of these placeholders as the arrows it stood for."""
        drawn = self.arrows[first_arrow:]
        del self.arrows[first_arrow:]
        for arrow in drawn:
            if arrow.source in real:
                self._connect(real[arrow.source], arrow.target)
            else:
                self.arrows.append(arrow)


def _is_if_else(choice: Choice) -> bool:
    config = choice.node.config
    return isinstance(config, ConditionConfig) and bool(config.condition)


def _choice_label(choice: Choice) -> str:
    tested = choice.branching.subject
    if not tested and _is_if_else(choice):
        tested = choice.branching.branches[0].test
    return f"{choice.node.label}\n{tested.text}" if tested else choice.node.label


def _branch_label(branch: Branch, choice: Choice) -> str:
    if _is_if_else(choice):
        return "true" if branch.test else "false"
    if branch.test:
        return branch.test.text
    if branch.label:
        return branch.label.name
    return {"tests": "else", "switch": "default"}.get(choice.branching.form, "")


def _loop_label(config: RepeatingConfig) -> str:
    parts = []
    if isinstance(config, LoopConfig) and config.repeat_while:
        parts.append(f"while {config.repeat_while}")
    if config.until:
        parts.append(f"until {config.until}")
    return _join_texts(", ", *parts, _round_limit(rounds_of(config)))


def _round_limit(rounds: int | None) -> str:
    return f"at most {rounds} rounds" if rounds else ""


def _join_texts(separator: str, *texts: str) -> str:
    return separator.join(text for text in texts if text)
