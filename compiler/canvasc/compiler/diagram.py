"""A checked canvas as a picture: what runs after what, inside its containers."""

from itertools import count
from typing import NamedTuple

from ..diagram import Arrow, Box, Picture
from .analysis import Analysis
from .canvas.model import UNORDERED, Node
from .cfg import branch_ids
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
    exit_scope,
    rounds_of,
)
from .nodes.config import RepeatingConfig
from .nodes.containers import LoopConfig, MapConfig
from .nodes.control_flow import ExitConfig

# The label is enough for these. Any other node is shown with its type.
_PLAIN_TYPES = ("llm", "custom", "noop")


class _Tail(NamedTuple):
    """An arrow that has yet to find its target."""

    source: int
    label: str = ""
    goes_back: bool = False
    way: branch_ids.BranchId | None = None


def picture_of(analysis: Analysis) -> Picture:
    assert analysis.region_tree
    painter = _Painter({node for node, one in analysis.fields.items() if one.may_end})
    painter.draw(analysis.region_tree.root, [], None)
    return Picture(painter.boxes, list(dict.fromkeys(painter.arrows)))


class _Painter:
    def __init__(self, may_end: set[Node]) -> None:
        self._may_end = may_end
        self.boxes: list[Box] = []
        self.arrows: list[Arrow] = []
        # What leaves the innermost loop, and what ends a round of each cycle.
        self._exits: dict[Jump | None, list[_Tail]] = {}
        self._openings = count(-1, -1)
        self._entries: dict[Cycle, dict[int, list[_Tail]]] = {}

    def draw(
        self, region: Region, tails: list[_Tail], frame: int | None
    ) -> list[_Tail]:
        return [tail for route in self._routes(region, tails, frame) for tail in route]

    def _routes(
        self, region: Region, tails: list[_Tail], frame: int | None
    ) -> list[list[_Tail]]:
        match region:
            case Leaf():
                return [self._leaf(region, tails, frame)]
            case Handoff(children=[first, *targets]):
                ends = own = self.draw(first, tails, frame)
                assert first.node
                for target, one in zip(region.targets, targets, strict=True):
                    way = branch_ids.handoff_id(first.node, target)
                    handing = [_Tail(end.source, "hands over", way=way) for end in own]
                    ends = ends + self.draw(one, handing, frame)
                return [ends]
            case Group():
                return [self._group(region, tails, frame)]
            case Choice():
                return self._choice(region, tails, frame)
            case Graph():
                return [self._graph(region, tails, frame)]
            case Cycle():
                return self._cycle(region, tails, frame)
            case Repeat():
                limit = f"at most {region.rounds} rounds" if region.rounds else ""
                label = ", ".join(
                    filter(None, [region.test and region.test.text, limit])
                )
                way = branch_ids.loop_edge_id(region, True)
                return [[_Tail(tail.source, label, True, way) for tail in tails], tails]
            case Dispatch(cycle):
                return [self._entries[cycle][entry] for entry in range(cycle.entries)]
            case Enter(cycle, entry):
                self._entries.setdefault(cycle, {}).setdefault(entry, []).extend(tails)
                return [[]]
        self._exits.setdefault(
            None if isinstance(region, Break) else region, []
        ).extend(tails)
        return [[]]

    def _box(self, box: Box, tails: list[_Tail]) -> int:
        self.boxes.append(box)
        self._point(tails, len(self.boxes) - 1)
        return len(self.boxes) - 1

    def _point(self, tails: list[_Tail], target: int) -> None:
        self.arrows += (Arrow(t.source, target, *t[1:]) for t in tails)

    def _leaf(self, leaf: Leaf, tails: list[_Tail], frame: int | None) -> list[_Tail]:
        node = leaf.node
        shape, label = "work", node.label
        if node.spec.is_terminal:
            shape = "stop"
        elif node.type not in _PLAIN_TYPES:
            label += f" ({node.type})"
        index = self._box(Box(shape, label, frame, node.id), tails)
        for helper in leaf.agent_tools:
            self.draw(helper, [_Tail(index, "tool")], frame)
        when = node.config.when if isinstance(node.config, ExitConfig) else "exit_loop"
        way = (
            branch_ids.outcome_id(node, "when", True)
            if node.type == "exit"
            else branch_ids.exit_loop_id(node.id)
        )
        if exit_scope(leaf) == "loop":
            self._exits.setdefault(None, []).append(_Tail(index, when, way=way))
        elif node.type == "exit" and when:
            self._box(Box("stop", "end", frame), [_Tail(index, when, way=way)])
        return [] if always_exits(node) else [_Tail(index)]

    def _group(
        self, group: Group, tails: list[_Tail], frame: int | None
    ) -> list[_Tail]:
        if group.kind in UNORDERED:
            tails = self._narrowed(tails, frame, len(group.children))
        if node := group.node:
            config, kind = node.config, node.type
            if isinstance(config, MapConfig):
                kind = f"for each {config.item} in {config.over}"
            frame = self._box(Box("frame", f"{node.label} ({kind})", frame), [])
        if not group.children:
            return [_Tail(self._box(Box("point", "", frame), tails))]
        if node and isinstance(node.config, RepeatingConfig):
            return self._loop(group, node.config, tails, frame)
        if group.kind in UNORDERED:
            return [
                end
                for child in group.children
                for end in self.draw(child, tails, frame)
            ]
        for child in group.children:
            tails = self.draw(child, tails, frame)
        return tails

    def _loop(
        self,
        loop: Group,
        config: RepeatingConfig,
        tails: list[_Tail],
        frame: int | None,
    ) -> list[_Tail]:
        outer, rounds = self._exits.pop(None, []), rounds_of(config)
        first, opening = len(self.arrows), self._opening()
        ends = self.draw(Group(None, loop.children), [opening], frame)
        rules = [
            f"while {config.repeat_while}"
            if isinstance(config, LoopConfig) and config.repeat_while
            else "",
            config.until and f"until {config.until}",
            f"at most {rounds} rounds" if rounds else "",
        ]
        ends = self._narrowed(ends, frame, 2)
        rule = ", ".join(filter(None, rules))
        assert loop.node
        way = branch_ids.outcome_id(loop.node, "until", False) if config.until else None
        back = [
            _Tail(
                end.source,
                ": ".join(filter(None, [end.label, rule])),
                True,
                way or end.way,
            )
            for end in ends
            if rounds != 1
        ]
        self._close({opening.source: tails + back}, first)
        left, self._exits[None] = self._exits.get(None, []), outer
        return ends + left

    def _opening(self) -> _Tail:
        """Stands for the arrows into a loop, some of which are not known yet."""
        return _Tail(next(self._openings))

    def _close(self, openings: dict[int, list[_Tail]], first: int) -> None:
        drawn, self.arrows[first:] = self.arrows[first:], []
        for arrow in drawn:
            if arrow.source in openings:
                self._point(openings[arrow.source], arrow.target)
            else:
                self.arrows.append(arrow)

    def _narrowed(
        self, tails: list[_Tail], frame: int | None, targets: int
    ) -> list[_Tail]:
        """Many to many is drawn through a point."""
        if len(tails) < 2 or targets < 2:
            return tails
        return [_Tail(self._box(Box("point", "", frame), tails))]

    def _choice(
        self, choice: Choice, tails: list[_Tail], frame: int | None
    ) -> list[list[_Tail]]:
        node, subject = choice.node, choice.branching.subject
        if node.type == "condition" or len(tails) != 1 or tails[0].source < 0:
            about = subject or (choice.arms[0][0].test if _is_if_else(choice) else None)
            label = f"{node.label}\n{about.text}" if about else node.label
            tails = [_Tail(self._box(Box("choice", label, frame), tails))]
        arms = zip(choice.arms, branch_ids.arm_ids(choice), strict=True)
        routes = [
            [_Tail(tails[0].source, _caption(b, choice), way=way)]
            for (b, _), way in arms
        ]
        for body in choice.children:
            taken = [
                route
                for route, (_, to) in zip(routes, choice.arms, strict=True)
                if to is body
            ]
            ends = self.draw(body, [route.pop() for route in taken], frame)
            taken[0] += ends
        if node in self._may_end:
            self._box(
                Box("stop", "END", frame),
                [tails[0]._replace(way=branch_ids.router_end_id(node))],
            )
        if node.type == "condition" and node.config.error_key:
            routes.append([_Tail(tails[0].source, "fails")])
        return routes

    def _graph(
        self, graph: Graph, tails: list[_Tail], frame: int | None
    ) -> list[_Tail]:
        arriving, ends = {graph.vertices[0]: tails}, []
        for vertex in graph.vertices:
            assert vertex.region
            routes = self._routes(vertex.region, arriving.get(vertex, []), frame)
            for leaving, targets in zip(routes, vertex.routes, strict=False):
                ends += [] if targets else leaving
                for target in targets:
                    arriving.setdefault(target, []).extend(leaving)
        return ends

    def _cycle(
        self, cycle: Cycle, tails: list[_Tail], frame: int | None
    ) -> list[list[_Tail]]:
        entered = self._entries.get(cycle) or {0: tails}
        probes = {entry: self._opening() for entry in range(cycle.entries)}
        self._entries[cycle] = {entry: [probe] for entry, probe in probes.items()}
        first, outer = len(self.arrows), self._exits.pop(None, [])
        routes: list[list[_Tail]] = [[] for _ in range(cycle.route_count)]
        routes[-1] = self.draw(cycle.body, [probes[0]], frame)
        for jump in [j for j in self._exits if j and j.cycle is cycle]:
            leaving = self._exits.pop(jump)
            if jump.route == Jump.AGAIN:
                entered[jump.entry] = entered.get(jump.entry, []) + [
                    t._replace(goes_back=True) for t in leaving
                ]
            else:
                routes[jump.route] += leaving
        left = self._exits.pop(None, [])
        (outer if cycle.loop_exit is None else routes[cycle.loop_exit]).extend(left)
        self._exits[None] = outer
        self._close(
            {probes[entry].source: some for entry, some in entered.items()}, first
        )
        return routes


def _is_if_else(choice: Choice) -> bool:
    return bool(getattr(choice.node.config, "condition", ""))


def _caption(branch: Branch, choice: Choice) -> str:
    if _is_if_else(choice):
        return "true" if branch.test else "false"
    if branch.test or branch.label:
        return (
            branch.test.text
            if branch.test
            else branch.label.name
            if branch.label
            else ""
        )
    return {"tests": "else", "switch": "default"}.get(choice.branching.form, "")
