"""A `broadcast` or a `membership` node is not in a hub, or names a node that is not in its hub.

Each acts on the innermost hub around it, with no `map`, `workforce` or tool in between.
A `membership` node adds and removes that hub's participants by their ids. One that joins
late is a child of the hub too, at the place where it is to speak.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.hub_members import CONTROL_TYPES, can_be_member, is_hub, regions_in_hub
from ..cfg.regions import Leaf
from ..diagnostics import Code, Diagnostic, Location, code_span
from ..nodes.hub import MembershipConfig
from .rule import Rule, canvas, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    housed = set()
    for hub in filter(is_hub, analysis.regions):
        assert hub.node
        places = list(regions_in_hub(hub))
        seats = {
            place.node.id for place in places if place.node and can_be_member(place)
        }
        housed.update(places)
        for one in (place.node for place in places if isinstance(place, Leaf)):
            yield from _names(one, hub.node, seats, analysis)
    for leaf in analysis.regions:
        is_hubs = isinstance(leaf, Leaf) and leaf.node.type in (
            "broadcast",
            "membership",
        )
        if is_hubs and leaf.node and leaf not in housed:
            message = f"the {leaf.node.type} node {leaf.node.title} is not in a hub"
            hint = "make it a child of a `hub`"
            yield Diagnostic(Code.INVALID_MEMBER, message, leaf.node.location, hint)


def _names(
    one: Node, hub: Node, seats: set[str], analysis: Analysis
) -> Iterator[Diagnostic]:
    if not isinstance(config := one.config, MembershipConfig):
        return
    for field, ids in (("add", config.add), ("remove", config.remove)):
        for index, id_ in enumerate(ids):
            if not (named := analysis.topology.nodes.get(id_)):
                message, hint = (
                    f"{code_span(id_)} is not a node",
                    analysis.hint_for_id(id_),
                )
            elif named.type in ("condition", *CONTROL_TYPES):
                message = f"the {named.type} node {named.title} only steers the hub"
                hint = "name the nodes that speak, or a `sequential` around it"
            elif id_ not in seats:
                message = f"{named.title} is not a participant of {hub.title}"
                hint = "list it among the hub's `children`, where it is to speak"
            elif field == "remove" and id_ in config.add:
                message, hint = (
                    f"{one.title} both adds and removes {named.title}",
                    "keep one",
                )
            else:
                continue
            yield Diagnostic(
                Code.INVALID_MEMBER, message, Location(one.field(field, index)), hint
            )


RULE = Rule(
    Code.INVALID_MEMBER,
    __doc__,
    example=canvas(
        node("talk", "hub", "host", "invite", "guest"),
        llm("host", "Open the talk."),
        node("invite", "membership", add=["geust"]),
        llm("guest", "Say hello."),
    ),
    fix=("geust", "guest"),
    check=check,
)
