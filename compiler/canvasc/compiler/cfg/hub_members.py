"""Who is in a hub: which of its nodes come and go, and which of those are sure to speak."""

from collections.abc import Iterator
from typing import NamedTuple

from ..nodes.hub import MembershipConfig
from .regions import Composite, Group, Handoff, IsolatedScope, Leaf, Region

CONTROL_TYPES = ("membership", "exit", "end", "start")


class HubMembers(NamedTuple):
    # The ids that a `membership` node names, each with whether it is in from the start.
    starts_inside: dict[str, bool]
    # Their places, each with its id. A model's has those that it hands over to in it.
    ids: dict[Region, str]
    # Those that every run of the hub goes through in its first round.
    sure: set[Region]


def members_of(hub: Group) -> HubMembers:
    """A node that is first named by `add` starts outside."""
    starts_inside: dict[str, bool] = {}
    places = list(regions_in_hub(hub))
    for region in places:
        for id_, is_added in _changes(region):
            starts_inside.setdefault(id_, not is_added)
    whole: dict[Region, Region] = {
        p.children[0]: p for p in places if isinstance(p, Handoff)
    }
    ids = {
        whole.get(p, p): p.node.id
        for p in places
        if p.node and can_be_member(p) and p.node.id in starts_inside
    }
    certain, sure = set(_unconditional(hub, starts_inside)), set[Region]()
    present = dict(starts_inside)
    for region in places:
        if region in ids and present[ids[region]] and region in certain:
            sure.add(region)
        for id_, is_added in _changes(region):
            present[id_] = is_added and (present[id_] or region in certain)
    return HubMembers(starts_inside, ids, sure)


def regions_in_hub(region: Region) -> Iterator[Region]:
    """What is beneath it in canvas order, but not in a hub or a body of its own."""
    for child in region.children if isinstance(region, Composite) else ():
        yield child
        if not (isinstance(child, IsolatedScope) or is_hub(child)):
            yield from regions_in_hub(child)


def is_hub(region: Region) -> bool:
    return isinstance(region, Group) and region.kind == "hub"


def can_be_member(region: Region) -> bool:
    """Whether it can be added and removed. What only steers the hub cannot."""
    return isinstance(region, Leaf | Group) and bool(
        region.node and region.node.type not in CONTROL_TYPES
    )


def _changes(region: Region) -> Iterator[tuple[str, bool]]:
    if isinstance(region, Leaf) and isinstance(
        config := region.node.config, MembershipConfig
    ):
        yield from ((id_, True) for id_ in config.add)
        yield from ((id_, False) for id_ in config.remove)


def _unconditional(group: Group, starts_inside: dict[str, bool]) -> Iterator[Region]:
    for child in group.children:
        yield child
        is_sequence = type(child) is Group and child.kind == "sequential"
        if is_sequence and not (child.node and child.node.id in starts_inside):
            assert isinstance(child, Group)
            yield from _unconditional(child, starts_inside)
