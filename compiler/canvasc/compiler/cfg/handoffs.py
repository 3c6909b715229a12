"""Who may hand a conversation off to whom, and with whom it stays."""

from collections.abc import Iterable
from typing import NamedTuple

from ..canvas.model import Node
from ..nodes.llm import LlmConfig
from .regions import Graph, Group, HandOver, Leaf, Region, Vertex, as_one


class Target(NamedTuple):
    node: Node
    # For a model that keeps the conversation: its place, with its own sub-agents.
    staying: Leaf | HandOver | None
    # For such a model, what is drawn after it. For any other target, all of its place.
    rest: Region | None


class Member(NamedTuple):
    """A model that has sub-agents, or is one."""

    # The outermost parent.
    family: Node
    # If the conversation stays with it: its parent, and then its siblings.
    way_back: tuple[Node, ...] = ()
    # Whether handoffs can come round to it again.
    is_in_cycle: bool = False


def stays(parent: Node, child: Node) -> bool:
    """Either of the two may say so. Only a model could ever hand back."""
    if not isinstance(child.config, LlmConfig):
        return False
    assert isinstance(parent.config, LlmConfig)
    return "stay" in (parent.config.handoff, child.config.handoff)


def parent_of(place: HandOver) -> Leaf:
    model = place.children[0]
    assert isinstance(model, Leaf)
    return model


def model_of(place: Leaf | HandOver) -> Leaf:
    return parent_of(place) if isinstance(place, HandOver) else place


def targets_of(place: HandOver) -> list[Target]:
    targets = []
    for node, inner in zip(place.targets, place.children[1:], strict=True):
        head, rest = split(inner)
        if head and stays(parent_of(place).node, node):
            targets.append(Target(node, head, rest))
        else:
            targets.append(Target(node, None, inner))
    return targets


def split(place: Region) -> tuple[Leaf | HandOver | None, Region | None]:
    """The model that a target begins with, unless that is in a cycle, and the rest."""
    first: Region | None = place
    rest: Region | None = None
    if isinstance(place, Graph):
        start, *others = place.vertices
        passed = Vertex(start.node, Group(None, []), start.routes)
        first, rest = start.place, Graph([passed, *others])
    elif type(place) is Group and not place.node:
        first, rest = place.children[0], as_one(place.children[1:])
    if isinstance(first, Leaf | HandOver) and model_of(first).node.type == "llm":
        return first, rest
    return None, place


def members_in(places: Iterable[Region]) -> dict[Leaf, Member]:
    """It takes the places with parents first."""
    members: dict[Leaf, Member] = {}
    for place in places:
        if not isinstance(place, HandOver):
            continue
        parent = parent_of(place)
        member = members.setdefault(parent, Member(parent.node))
        for target, inner in zip(targets_of(place), place.children[1:], strict=True):
            if target.staying:
                siblings = [node for node in place.targets if node is not target.node]
                members[model_of(target.staying)] = Member(
                    member.family, (parent.node, *siblings), is_in_cycle=True
                )
                members[parent] = member._replace(is_in_cycle=True)
            elif head := split(inner)[0]:
                members[model_of(head)] = Member(member.family)
    return members
