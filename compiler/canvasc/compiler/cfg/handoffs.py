"""Who may hand a conversation off to whom, and with whom it stays."""

from collections.abc import Iterable
from typing import NamedTuple

from ..canvas.model import Node
from ..nodes.llm import LlmConfig
from .regions import Graph, Group, Handoff, Leaf, Region, Vertex, sequence_of


class Target(NamedTuple):
    node: Node
    # For a model that keeps the conversation: its place, with its own sub-agents.
    staying: Leaf | Handoff | None
    # For such a model, what is drawn after it. For any other target, all of its place.
    rest: Region | None


class Member(NamedTuple):
    """A model that has sub-agents, or is one."""

    # The outermost parent.
    family: Node
    # If the conversation stays with it: its parent, and then its siblings.
    return_targets: tuple[Node, ...] = ()
    # Whether handoffs can come round to it again.
    is_in_cycle: bool = False


def stays(parent: Node, child: Node) -> bool:
    """Either of the two may say so. Only a model could ever hand back."""
    if not isinstance(child.config, LlmConfig):
        return False
    assert isinstance(parent.config, LlmConfig)
    return "stay" in (parent.config.handoff, child.config.handoff)


def parent_of(region: Handoff) -> Leaf:
    model = region.children[0]
    assert isinstance(model, Leaf)
    return model


def model_of(region: Leaf | Handoff) -> Leaf:
    return parent_of(region) if isinstance(region, Handoff) else region


def targets_of(region: Handoff) -> list[Target]:
    targets = []
    for node, inner in zip(region.targets, region.children[1:], strict=True):
        head, rest = split(inner)
        if head and stays(parent_of(region).node, node):
            targets.append(Target(node, head, rest))
        else:
            targets.append(Target(node, None, inner))
    return targets


def split(region: Region) -> tuple[Leaf | Handoff | None, Region | None]:
    """The model that a target begins with, unless that is in a cycle, and the rest."""
    first: Region | None = region
    rest: Region | None = None
    if isinstance(region, Graph):
        start, *others = region.vertices
        passed = Vertex(start.node, Group(None, []), start.routes)
        first, rest = start.region, Graph([passed, *others])
    elif type(region) is Group and not region.node:
        first, rest = region.children[0], sequence_of(region.children[1:])
    if isinstance(first, Leaf | Handoff) and model_of(first).node.type == "llm":
        return first, rest
    return None, region


def members_in(places: Iterable[Region]) -> dict[Leaf, Member]:
    """It takes the places with parents first."""
    members: dict[Leaf, Member] = {}
    for region in places:
        if not isinstance(region, Handoff):
            continue
        parent = parent_of(region)
        member = members.setdefault(parent, Member(parent.node))
        for target, inner in zip(targets_of(region), region.children[1:], strict=True):
            if target.staying:
                siblings = [node for node in region.targets if node is not target.node]
                members[model_of(target.staying)] = Member(
                    member.family, (parent.node, *siblings), is_in_cycle=True
                )
                members[parent] = member._replace(is_in_cycle=True)
            elif head := split(inner)[0]:
                members[model_of(head)] = Member(member.family)
    return members
