"""Works out which model may hand off to which, and which keep the conversation.

A sub-agent normally answers once, and the workflow goes on. With `handoff: "stay"` it
also answers in its parent's place in later turns, until it hands back or on to a sibling.
`handoffTo` says which of those two it may do, whether or not it stays.
The data-flow analysis, the rules and both targets take that structure from here.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..canvas.model import Node
from ..nodes.llm import LlmConfig
from .regions import Graph, Group, Handoff, Leaf, Region, Vertex, sequence_of


class HandoffTarget(NamedTuple):
    """This is one sub-agent of a model, with its region in two parts."""

    node: Node
    # If the target keeps the conversation or may pass it on, this is its model with its own
    # sub-agents.
    staying: Leaf | Handoff | None
    # This is what edges lead to after `staying`. If that is None, it is the whole region.
    rest: Region | None


class Member(NamedTuple):
    """A member is a model that has sub-agents or is one."""

    # A family is a tree of parents and sub-agents, and is named by the model at its root.
    family: Node
    # It may hand back to this model, and on to these siblings.
    parent: Node | None = None
    siblings: tuple[Node, ...] = ()
    # It is true if handoffs can lead back to it within one turn.
    is_in_cycle: bool = False


def ways_out(parent: Node, child: Node) -> Sequence[str]:
    """Returns which of "parent" and "siblings" the child may hand off to."""
    if not isinstance(child.config, LlmConfig):
        # Only a model could ever hand the conversation back.
        return ()
    if child.config.handoff_to is not None:
        return child.config.handoff_to
    return ("parent", "siblings") if is_asked_to_stay(parent, child) else ()


def is_asked_to_stay(parent: Node, child: Node) -> bool:
    """Either node may ask for that."""
    assert isinstance(parent.config, LlmConfig)
    if not isinstance(child.config, LlmConfig):
        return False
    return "stay" in (parent.config.handoff, child.config.handoff)


def stays(parent: Node, child: Node) -> bool:
    """Returns whether the child keeps the conversation. It must be able to hand it back."""
    return is_asked_to_stay(parent, child) and "parent" in ways_out(parent, child)


def parent_of(handoff: Handoff) -> Leaf:
    model = handoff.children[0]
    assert isinstance(model, Leaf)
    return model


def model_of(region: Leaf | Handoff) -> Leaf:
    return parent_of(region) if isinstance(region, Handoff) else region


def targets_of(handoff: Handoff) -> list[HandoffTarget]:
    targets = []
    for node, region in zip(handoff.targets, handoff.children[1:], strict=True):
        model, rest = _split_off_model(region)
        if model and ways_out(parent_of(handoff).node, node):
            targets.append(HandoffTarget(node, model, rest))
        else:
            targets.append(HandoffTarget(node, None, region))
    return targets


def members_in(regions: Iterable[Region]) -> dict[Leaf, Member]:
    """Returns the models that take part in handoffs. The regions come parents first."""
    members: dict[Leaf, Member] = {}
    for handoff in regions:
        if not isinstance(handoff, Handoff):
            continue
        parent = parent_of(handoff)
        member = members.setdefault(parent, Member(parent.node))
        pairs = zip(targets_of(handoff), handoff.children[1:], strict=True)
        for target, region in pairs:
            if target.staying:
                ways = ways_out(parent.node, target.node)
                siblings = [node for node in handoff.targets if node is not target.node]
                members[model_of(target.staying)] = Member(
                    member.family,
                    parent.node if "parent" in ways else None,
                    tuple(siblings) if "siblings" in ways else (),
                    is_in_cycle=True,
                )
                members[parent] = member._replace(is_in_cycle=True)
                continue
            model, _ = _split_off_model(region)
            if model:
                members[model_of(model)] = Member(member.family)
    return members


def _split_off_model(region: Region) -> tuple[Leaf | Handoff | None, Region | None]:
    """Returns the model that a target's region starts with, and the rest of the region.

    There is no such model if the region starts with another kind of node or with a cycle.
    """
    first: Region | None = region
    rest: Region | None = None
    if isinstance(region, Graph):
        entry, *others = region.vertices
        empty_entry = Vertex(entry.node, Group(None, []), entry.routes)
        first, rest = entry.region, Graph([empty_entry, *others])
    elif type(region) is Group and not region.node:
        first, rest = region.children[0], sequence_of(region.children[1:])
    if isinstance(first, Leaf | Handoff) and model_of(first).node.type == "llm":
        return first, rest
    return None, region
