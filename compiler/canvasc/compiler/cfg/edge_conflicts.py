"""Checks the edges that the region tree was not built from against that tree.

Most such edges only repeat what containers say, as `a -> b` does in `sequential[a, b]`.
The rest contradict the tree, and would mislead if they were ignored. To tell them apart,
an edge's two ends are compared below their lowest common ancestor in the tree: `up` is
the path from that ancestor to the source, and `down` is the path to the target.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import filterfalse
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
    """This is one step down the tree, from a region to its child at `position`."""

    parent: Region
    position: int


_Path = tuple[_Step, ...]


class _Occurrence(NamedTuple):
    """This is one region of a node, with its preorder rank and its path."""

    rank: int
    region: Region
    path: _Path


def find_edge_conflicts(
    tree: RegionTree, topology: Topology, branchings: Mapping[Node, Branching]
) -> dict[Edge, EdgeConflict]:
    """Returns every edge that contradicts the tree, including those the builder found.

    If a node has several regions, its edge has to agree with only one of them.
    """
    if not tree.unused_edges:
        return tree.conflicts
    occurrences: dict[str, list[_Occurrence]] = defaultdict(list)
    for rank, (node, region, path) in enumerate(_preorder(tree.root, ())):
        occurrences[node.id].append(_Occurrence(rank, region, path))
    branch_edges: set[Edge] = set()
    reported: set[Edge] = set()
    for branching in branchings.values():
        branch_edges.update(branching.edges)
        reported.update(branching.refused)
    conflicts = dict(tree.conflicts)
    for edge in tree.unused_edges:
        sources, targets = occurrences[edge.source], occurrences[edge.target]
        if edge in reported or not sources:
            continue
        is_branch = edge in branch_edges
        if always_exits(topology.nodes[edge.source]):
            if not targets:
                conflicts[edge] = EdgeConflict.FOLLOWS_END
        elif not targets and is_branch:
            conflicts[edge] = EdgeConflict.JUMPS
        elif not targets:
            conflicts[edge] = EdgeConflict.CROSSES_CONTAINER
        else:
            found = [
                _conflict(edge, source, target, is_branch)
                for source in sources
                for target in _nearest(source, targets)
            ]
            if found[0] and all(found):
                conflicts[edge] = found[0]
    return conflicts


def _preorder(region: Region, path: _Path) -> Iterator[tuple[Node, Region, _Path]]:
    if region.node and is_own_region(region):
        yield region.node, region, path
    for position, child in enumerate(inner_regions(region)):
        yield from _preorder(child, (*path, _Step(region, position)))


def _nearest(source: _Occurrence, targets: list[_Occurrence]) -> list[_Occurrence]:
    """Returns the first target after the source, and then the last one that is not."""
    after = bisect(targets, source.rank, key=lambda target: target.rank)
    return targets[max(after - 1, 0) : after + 1][::-1]


def _conflict(
    edge: Edge, source: _Occurrence, target: _Occurrence, is_branch: bool
) -> EdgeConflict | None:
    up, down = _without_common_prefix(source.path, target.path)
    if not is_branch and _pictures_next_round(edge, source, target, up, down):
        return None
    if up and down:
        ancestor = up[0].parent
        if not isinstance(ancestor, Group):
            return EdgeConflict.JUMPS
        if not _is_ordered(ancestor):
            return EdgeConflict.JOINS_PARALLEL
    is_loop_edge = edge.type == "loop"
    is_conditional = is_branch or not _passes_only_groups(up)
    goes_back = not down or (up and up[0].position > down[0].position)
    if goes_back and (is_conditional or is_loop_edge):
        return EdgeConflict.CROSSES_CONTAINER
    if goes_back:
        return EdgeConflict.GOES_BACK
    if is_loop_edge:
        return EdgeConflict.CLOSES_NO_CYCLE
    if is_conditional:
        return EdgeConflict.JUMPS
    # The target may be where a free graph starts.
    if up and not _passes_only_groups(tuple(filterfalse(_can_run_first, down))):
        return EdgeConflict.CROSSES_CONTAINER
    return None


def _without_common_prefix(first: _Path, second: _Path) -> tuple[_Path, _Path]:
    shared = 0
    while shared < min(len(first), len(second)) and first[shared] == second[shared]:
        shared += 1
    return first[shared:], second[shared:]


def _passes_only_groups(path: _Path) -> bool:
    return all(isinstance(step.parent, Group) for step in path)


def _is_ordered(group: Group) -> bool:
    return group.kind not in UNORDERED


def _pictures_next_round(
    edge: Edge, source: _Occurrence, target: _Occurrence, up: _Path, down: _Path
) -> bool:
    """Returns whether the edge leads from the end of a loop container to its start."""
    if source.region is target.region:
        up = down = source.path[-1:]
    loop = up[0].parent.node if up else None
    if not (loop and isinstance(loop.config, RepeatingConfig)) or edge.condition:
        return False
    if isinstance(source.region, Choice):
        config = source.region.node.config
        if isinstance(config, ConditionConfig) and (config.switch or config.router):
            return False
    return (
        edge.max_iterations in (None, rounds_of(loop.config))
        and all(map(_can_run_last, up))
        and all(map(_can_run_first, down))
    )


def _can_run_last(step: _Step) -> bool:
    if type(step.parent) is not Group or not _is_ordered(step.parent):
        return True
    # The branches that leave the last child are a region of their own, which follows it.
    child, *later = step.parent.children[step.position : step.position + 3]
    return all(
        isinstance(region, Choice) and region.node is child.node for region in later
    )


def _can_run_first(step: _Step) -> bool:
    if not isinstance(step.parent, Group):
        return not isinstance(step.parent, Choice) and step.position == 0
    return step.position == 0 or not _is_ordered(step.parent)
