"""Building the outline: containers give the tree, and edges fill in the branches.

From each child that branches, edges are followed for as long as they lead to nodes
that are in no container. Those nodes run in that child's place. Branches that meet
again do so at a join; if only some of them meet, the shared nodes are placed in each.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ..canvas.model import CONTAINERS, Edge, Node
from ..canvas.reader import too_many_nodes
from ..diagnostics import Code, Diagnostic, Report
from ..limits import MAX_DEPTH, MAX_NODES
from .branches import Branch, Branching
from .joins import Joins, Target, Way
from .outline import (
    Break,
    Choice,
    Group,
    Leaf,
    Outline,
    Place,
    always_exits,
    exit_scope,
)
from .wiring import Wiring


class _Setting(NamedTuple):
    """What is around a place."""

    # The nodes that an edge may name to say "go on".
    followers: tuple[Node, ...] = ()
    # The same for "leave the loop". None outside a loop.
    after_loop: tuple[Node, ...] | None = None
    depth: int = 0


class _Region(NamedTuple):
    targets: dict[Node, list[Target]]
    joins: Joins


class _TooLarge(Exception):
    pass


def build_outline(
    wiring: Wiring, branchings: Mapping[Node, Branching], report: Report
) -> Outline | None:
    if not wiring.root:
        return None
    placer = _Placer(wiring, branchings)
    try:
        root = _as_one(placer.run_from(wiring.root, _Setting()))
    except _TooLarge as limit:
        report.append(limit.args[0])
        return None
    assert root
    used = placer.used - placer.misused
    return Outline(root, [edge for edge in wiring.edges if edge not in used])


class _Placer:
    def __init__(self, wiring: Wiring, branchings: Mapping[Node, Branching]) -> None:
        self._wiring, self._branchings = wiring, branchings
        self.used: set[Edge] = set()
        # Branches that lead nowhere in one of their node's places.
        self.misused: set[Edge] = set()
        # The nodes of the regions around the one that is being placed.
        self._outer: set[Node] = set()
        # The containers around it.
        self._open: list[Node] = []
        self._count = 0

    def run_from(self, start: Node, setting: _Setting) -> list[Place]:
        if self._wiring.containers_of(start) and start not in self._branchings:
            return [self._place(start, setting)]
        region = self._explore(start, setting)
        added = region.targets.keys() - self._outer
        self._outer |= added
        places = self._walk(start, Way.AFTER_LOOP, region, setting)
        self._outer -= added
        return places

    def _place(self, node: Node, setting: _Setting) -> Place:
        self._count_in(node, setting)
        children = [child.node for child in self._wiring.children(node)]
        if not (children or node.type in CONTAINERS):
            return Leaf(node, setting.after_loop is not None)
        last, after_loop = setting.followers, setting.after_loop
        if node.type == "loop":
            last, after_loop = (*children[:1], node), setting.followers
        self._open.append(node)
        places: list[Place] = []
        for index, child in enumerate(children, 1):
            is_last = node.type == "parallel" or index == len(children)
            followers = last if is_last else (children[index],)
            run = self.run_from(
                child, _Setting(followers, after_loop, setting.depth + 1)
            )
            places += filter(None, [_as_one(run)]) if node.type == "parallel" else run
        self._open.pop()
        return Group(node, places)

    def _walk(
        self, at: Target, stop: Target, region: _Region, setting: _Setting
    ) -> list[Place]:
        places: list[Place] = []
        while isinstance(at, Node) and at is not stop:
            join = region.joins.after[at]
            if at.type != "condition":
                followers = () if at in self._branchings else _named_by(join, setting)
                places.append(self._place(at, setting._replace(followers=followers)))
            if at in self._branchings:
                places.append(self._choice(at, region, setting))
            at = join
        if at is not stop and at in (Way.AFTER_LOOP, Way.OUT_OF_LOOP):
            places.append(Break())
        return places

    def _choice(self, node: Node, region: _Region, setting: _Setting) -> Choice:
        if node.type == "condition":
            self._count_in(node, setting)
        inside = setting._replace(depth=setting.depth + 1)
        join, targets = region.joins.after[node], region.targets[node]
        bodies = {
            target: _as_one(self._walk(target, join, region, inside))
            for target in dict.fromkeys(targets)
        }
        branching = self._branchings[node]
        arms = zip(branching.branches, targets, strict=False)
        return Choice(node, branching, [(branch, bodies[to]) for branch, to in arms])

    def _count_in(self, node: Node, setting: _Setting) -> None:
        self._count += 1
        if self._count > MAX_NODES:
            raise _TooLarge(too_many_nodes(node.spot))
        if setting.depth > MAX_DEPTH:
            message = f"{node.title} is nested more than {MAX_DEPTH} levels deep"
            hint = "flatten the containers and branches around it"
            raise _TooLarge(Diagnostic(Code.LIMIT_EXCEEDED, message, node.spot, hint))

    def _explore(self, start: Node, setting: _Setting) -> _Region:
        """Depth first and without recursion, as a chain may be thousands long."""
        region = _Region({}, Joins())
        trail: dict[Node, list[Target]] = {start: []}
        while trail:
            node = next(reversed(trail))
            if node not in region.targets:
                region.targets[node] = self._targets(node, setting, trail)
                trail[node] = region.targets[node][::-1]
            if not trail[node]:
                listed = {child.node for child in self._wiring.children(node)}
                region.joins.add(trail.popitem()[0], region.targets[node], listed)
            elif isinstance(to := trail[node].pop(), Node) and to not in region.targets:
                trail[to] = []
        return region

    def _targets(
        self, node: Node, setting: _Setting, trail: Mapping[Node, object]
    ) -> list[Target]:
        if branching := self._branchings.get(node):
            targets = [self._taken(b, setting, trail) for b in branching.branches]
            return targets or [Way.ON]
        if always_exits(node):
            return [Way.NOWHERE]
        if self._wiring.containers_of(node):
            return [Way.ON]
        ends: dict[Edge, Target] = {}
        for edge in self._leaving(node):
            target = self._wiring.nodes[edge.target]
            if self._wiring.holds(node, target):
                continue
            if (end := self._resolve(target, setting, trail)) is not None:
                ends[edge] = end
        nodes = [end for end in ends.values() if isinstance(end, Node)]
        chosen = next(iter([*nodes, *ends.values()]), Way.ON)
        self.used.update(edge for edge, end in ends.items() if end in (chosen, Way.ON))
        # From a node that exits by itself, this edge only shows where the exit leads.
        if chosen is Way.AFTER_LOOP and exit_scope(Leaf(node, True)):
            return [Way.ON]
        return [chosen]

    def _taken(
        self, branch: Branch, setting: _Setting, trail: Mapping[Node, object]
    ) -> Target:
        if not branch.target:
            return Way.ON
        if not branch.edge and branch.target not in trail:
            return branch.target
        end = self._resolve(branch.target, setting, trail, is_branch=True)
        if branch.edge:
            (self.misused if end is None else self.used).add(branch.edge)
        return Way.OUT_OF_LOOP if end is Way.AFTER_LOOP else end or Way.ON

    def _resolve(
        self,
        target: Node,
        setting: _Setting,
        trail: Mapping[Node, object],
        is_branch: bool = False,
    ) -> Target | None:
        """An edge to a container's first child is an edge to the container."""
        entered = [target]
        for inner in entered:
            if inner in setting.followers:
                return Way.ON
            if inner in (setting.after_loop or ()):
                return Way.AFTER_LOOP
            entered += [
                outer
                for outer in self._wiring.containers_of(inner)
                if self._starts(inner, outer, is_branch)
                and outer not in self._open
                and outer not in entered
            ]
        if target.type == "end" and target not in self._branchings:
            return target
        for node in entered:
            if not (self._wiring.containers_of(node) or node in self._outer):
                return None if node in trail else node
        return None

    def _starts(self, node: Node, container: Node, is_branch: bool) -> bool:
        if container.type == "parallel":
            return not is_branch
        return self._wiring.children(container)[0].node is node

    def _leaving(self, node: Node) -> list[Edge]:
        """The plain edges of a node and of the children that it ends with."""
        edges: list[Edge] = []
        level = [node]
        for _ in range(MAX_DEPTH + 1):
            inner: dict[Node, None] = {}
            for one in level:
                if one not in self._branchings:
                    edges += (e for e in self._wiring.outgoing(one) if e.type != "loop")
                    children = self._wiring.children(one)
                    tail = children if one.type == "parallel" else children[-1:]
                    inner.update((child.node, None) for child in tail)
            if not (level := list(inner)):
                break
        return edges


def _named_by(target: Target, setting: _Setting) -> tuple[Node, ...]:
    if isinstance(target, Node):
        return (target,)
    return setting.after_loop or () if target is Way.AFTER_LOOP else setting.followers


def _as_one(places: list[Place]) -> Place | None:
    return Group(None, places) if places[1:] else next(iter(places), None)
