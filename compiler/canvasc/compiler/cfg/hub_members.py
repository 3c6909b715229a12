"""Works out which nodes of a hub may be absent from a round.

A `membership` node adds nodes to its hub and removes them while the hub runs. The lowering
gives each node that it names a presence test, and the data-flow analysis must not count
on the writes of a node that may never have run.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

from ..nodes.hub import MembershipConfig
from .regions import Composite, Group, Handoff, IsolatedScope, Leaf, Region

# Nodes of these types only control the hub, so they cannot be added or removed.
CONTROL_TYPES = ("membership", "exit", "end", "start")


class HubMembers(NamedTuple):
    """These are the nodes of one hub that a `membership` node adds or removes."""

    # This says for each of their ids whether the node is present when the hub starts.
    starts_inside: dict[str, bool]
    # This gives the id for each of their regions. A model's region includes its handoffs.
    ids: dict[Region, str]
    # These regions are sure to run in the hub's first round.
    in_first_round: set[Region]


def members_of(hub: Group) -> HubMembers:
    """Returns the changing members. One that `add` names first starts outside."""
    regions = list(regions_in_hub(hub))
    starts_inside: dict[str, bool] = {}
    for region in regions:
        for id_, is_added in _membership_changes(region):
            starts_inside.setdefault(id_, not is_added)

    handoff_of: dict[Region, Region] = {
        region.children[0]: region for region in regions if isinstance(region, Handoff)
    }
    ids = {
        handoff_of.get(region, region): region.node.id
        for region in regions
        if region.node and can_be_member(region) and region.node.id in starts_inside
    }

    unconditional = set(_unconditional_regions(hub, starts_inside))
    surely_present = dict(starts_inside)
    in_first_round = set()
    for region in regions:
        if region in ids and surely_present[ids[region]] and region in unconditional:
            in_first_round.add(region)
        for id_, is_added in _membership_changes(region):
            if not is_added:
                surely_present[id_] = False
            elif region in unconditional:
                surely_present[id_] = True
    return HubMembers(starts_inside, ids, in_first_round)


def regions_in_hub(region: Region) -> Iterator[Region]:
    """Yields the regions below it, but none in a nested hub or isolated scope."""
    if not isinstance(region, Composite):
        return
    for child in region.children:
        yield child
        if not (isinstance(child, IsolatedScope) or is_hub(child)):
            yield from regions_in_hub(child)


def is_hub(region: Region) -> bool:
    return isinstance(region, Group) and region.kind == "hub"


def can_be_member(region: Region) -> bool:
    """Returns whether a `membership` node can add and remove the region's node."""
    if not (isinstance(region, Leaf | Group) and region.node):
        return False
    return region.node.type not in CONTROL_TYPES


def _membership_changes(region: Region) -> list[tuple[str, bool]]:
    """Returns the ids that a `membership` node names, each with whether it is added."""
    config = region.node.config if isinstance(region, Leaf) else None
    if not isinstance(config, MembershipConfig):
        return []
    return [(id_, True) for id_ in config.add] + [(id_, False) for id_ in config.remove]


def _unconditional_regions(group: Group, changing: Container[str]) -> Iterator[Region]:
    """Yields the group's children, and those of the sequences that are always present."""
    for child in group.children:
        yield child
        may_be_absent = child.node and child.node.id in changing
        if type(child) is Group and child.kind == "sequential" and not may_be_absent:
            yield from _unconditional_regions(child, changing)
