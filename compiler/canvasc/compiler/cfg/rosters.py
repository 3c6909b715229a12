"""Who is in a hub: which of its nodes come and go, and which of those are sure to speak."""

from collections.abc import Iterator
from typing import NamedTuple

from ..nodes.hub import MembershipConfig
from .regions import Group, HandOver, Holder, IsolatedScope, Leaf, Region

STEERING = ("membership", "exit", "end", "start")


class Roster(NamedTuple):
    # The ids that a `membership` node names, each with whether it is in from the start.
    changing: dict[str, bool]
    # Their places, each with its id. A model's has those that it hands over to in it.
    seats: dict[Region, str]
    # Those that every run of the hub goes through in its first round.
    sure: set[Region]


def roster_of(hub: Group) -> Roster:
    """A node that is first named by `add` starts outside."""
    changing: dict[str, bool] = {}
    places = list(places_in_room(hub))
    for place in places:
        for id_, is_added in _changes(place):
            changing.setdefault(id_, not is_added)
    whole: dict[Region, Region] = {
        p.children[0]: p for p in places if isinstance(p, HandOver)
    }
    seats = {
        whole.get(p, p): p.node.id
        for p in places
        if p.node and is_seat(p) and p.node.id in changing
    }
    certain, sure = set(_unconditional(hub, changing)), set[Region]()
    present = dict(changing)
    for place in places:
        if place in seats and present[seats[place]] and place in certain:
            sure.add(place)
        for id_, is_added in _changes(place):
            present[id_] = is_added and (present[id_] or place in certain)
    return Roster(changing, seats, sure)


def places_in_room(place: Region) -> Iterator[Region]:
    """What is beneath it in canvas order, but not in a hub or a body of its own."""
    for child in place.children if isinstance(place, Holder) else ():
        yield child
        if not (isinstance(child, IsolatedScope) or is_hub(child)):
            yield from places_in_room(child)


def is_hub(place: Region) -> bool:
    return isinstance(place, Group) and place.kind == "hub"


def is_seat(place: Region) -> bool:
    """Whether it can be added and removed. What only steers the hub cannot."""
    return isinstance(place, Leaf | Group) and bool(
        place.node and place.node.type not in STEERING
    )


def _changes(place: Region) -> Iterator[tuple[str, bool]]:
    if isinstance(place, Leaf) and isinstance(
        config := place.node.config, MembershipConfig
    ):
        yield from ((id_, True) for id_ in config.add)
        yield from ((id_, False) for id_ in config.remove)


def _unconditional(group: Group, changing: dict[str, bool]) -> Iterator[Region]:
    for child in group.children:
        yield child
        is_sequence = type(child) is Group and child.kind == "sequential"
        if is_sequence and not (child.node and child.node.id in changing):
            assert isinstance(child, Group)
            yield from _unconditional(child, changing)
