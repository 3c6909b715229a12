"""Whether the edges that the outline was not made from agree with it."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..canvas.model import UNORDERED, Edge, Node
from ..nodes.config import RepeatingConfig
from ..nodes.control_flow import ConditionConfig
from .branches import Branching
from .regions import (
    Choice,
    EdgeConflict,
    Group,
    Region,
    RegionTree,
    always_exits,
    inner_regions,
    is_own_region,
    rounds_of,
)
from .topology import Topology


class _Step(NamedTuple):
    parent: Region
    position: int


class _Located(NamedTuple):
    number: int
    region: Region
    trail: tuple[_Step, ...]


def find_edge_conflicts(
    outline: RegionTree, topology: Topology, branchings: Mapping[Node, Branching]
) -> dict[Edge, EdgeConflict]:
    """An edge of a shared node need only agree with one of its places."""
    if not outline.unused_edges:
        return outline.clashes
    places: dict[str, list[_Located]] = defaultdict(list)
    for number, (node, region, trail) in enumerate(_trails(outline.root, ())):
        places[node.id].append(_Located(number, region, trail))
    branch_edges = {
        one.edge
        for each in branchings.values()
        for b in each.branches
        for one in (b, *b.also)
    }
    refused = {edge for one in branchings.values() for edge in one.refused}
    clashes = dict(outline.clashes)
    for edge in (edge for edge in outline.unused_edges if edge not in refused):
        source, targets = topology.nodes[edge.source], places[edge.target]
        if not places[edge.source] or (targets and always_exits(source)):
            continue
        if not targets:
            is_dead = always_exits(source)
            clash = (
                EdgeConflict.JUMPS
                if edge in branch_edges
                else EdgeConflict.CROSSES_CONTAINER
            )
            clashes[edge] = EdgeConflict.FOLLOWS_END if is_dead else clash
            continue
        found = [
            _clash(edge, start, end, edge in branch_edges)
            for start in places[edge.source]
            for end in _nearest(start, targets)
        ]
        if found[0] and all(found):
            clashes[edge] = found[0]
    return clashes


def _trails(
    region: Region, trail: tuple[_Step, ...]
) -> Iterator[tuple[Node, Region, tuple[_Step, ...]]]:
    if region.node and is_own_region(region):
        yield region.node, region, trail
    for position, child in enumerate(inner_regions(region)):
        yield from _trails(child, (*trail, _Step(region, position)))


def _nearest(start: _Located, targets: list[_Located]) -> list[_Located]:
    at = bisect(targets, start.number, key=lambda target: target.number)
    return targets[max(at - 1, 0) : at + 1][::-1]


def _clash(
    edge: Edge, start: _Located, end: _Located, is_branch: bool
) -> EdgeConflict | None:
    shared = 0
    while (
        shared < len(start.trail) and end.trail[shared:][:1] == start.trail[shared:][:1]
    ):
        shared += 1
    up, down = start.trail[shared:], end.trail[shared:]
    if not is_branch and _closes_round(edge, start, end, up, down):
        return None
    if (
        up
        and down
        and not (isinstance(fork := up[0].parent, Group) and _is_ordered(fork))
    ):
        return (
            EdgeConflict.JOINS_PARALLEL
            if isinstance(fork, Group)
            else EdgeConflict.JUMPS
        )
    leaves_branch = is_branch or any(not isinstance(step.parent, Group) for step in up)
    if not down or (up and up[0].position > down[0].position):
        is_guarded = leaves_branch or edge.type == "loop"
        return EdgeConflict.CROSSES_CONTAINER if is_guarded else EdgeConflict.GOES_BACK
    if leaves_branch or edge.type == "loop":
        return (
            EdgeConflict.CLOSES_NO_CYCLE if edge.type == "loop" else EdgeConflict.JUMPS
        )
    if up and any(not isinstance(step.parent, Group) for step in down):
        return EdgeConflict.CROSSES_CONTAINER
    return None


def _is_ordered(group: Group) -> bool:
    return group.kind not in UNORDERED


def _closes_round(
    edge: Edge,
    start: _Located,
    end: _Located,
    up: tuple[_Step, ...],
    down: tuple[_Step, ...],
) -> bool:
    """Whether the edge only draws what a loop does: from its last child to its first."""
    if start.region is end.region:
        up = down = start.trail[-1:]
    loop = up[0].parent.node if up else None
    if not (loop and isinstance(loop.config, RepeatingConfig)) or edge.condition:
        return False
    source = start.region.node.config if isinstance(start.region, Choice) else None
    if isinstance(source, ConditionConfig) and (source.switch or source.router):
        return False
    return (
        edge.max_iterations in (None, rounds_of(loop.config))
        and all(map(_is_last, up))
        and all(map(_is_first, down))
    )


def _is_last(step: _Step) -> bool:
    if type(step.parent) is not Group or not _is_ordered(step.parent):
        return True
    # The branches that leave a last child are a place of their own, after it.
    child, *rest = step.parent.children[step.position : step.position + 3]
    owner = child.node
    return all(isinstance(region, Choice) and region.node is owner for region in rest)


def _is_first(step: _Step) -> bool:
    if not isinstance(step.parent, Group):
        return not isinstance(step.parent, Choice) and step.position == 0
    return step.position == 0 or not _is_ordered(step.parent)
