"""A `broadcast` or a `membership` node is not in a hub, or names a node that is not in its hub.

Each acts on the innermost hub around it, with no `map`, `workforce` or tool in between.
A `membership` node adds and removes that hub's participants by their ids. One that joins
late is a child of the hub too, at its position in the speaking order.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.hub_members import CONTROL_TYPES, can_be_member, is_hub, regions_in_hub
from ..cfg.regions import Leaf
from ..diagnostics import Code, Diagnostic, Location, code_span
from ..nodes.hub import MembershipConfig
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    in_hubs = set()
    for hub in filter(is_hub, analysis.regions):
        assert hub.node
        regions = list(regions_in_hub(hub))
        in_hubs.update(regions)
        member_ids = {r.node.id for r in regions if r.node and can_be_member(r)}
        for region in regions:
            if isinstance(region, Leaf):
                yield from _check_ids(region.node, hub.node, member_ids, analysis)
    for region in analysis.regions:
        if not isinstance(region, Leaf) or region in in_hubs:
            continue
        node = region.node
        if node.type in ("broadcast", "membership"):
            message = f"the {node.type} node {node.title} is not in a hub"
            hint = "make it a child of a `hub`"
            yield Diagnostic(Code.INVALID_MEMBER, message, node.location, hint)


def _check_ids(
    node: Node, hub: Node, member_ids: set[str], analysis: Analysis
) -> Iterator[Diagnostic]:
    """Checks that a `membership` node adds and removes only participants of its hub."""
    config = node.config
    if not isinstance(config, MembershipConfig):
        return
    for field, ids in (("add", config.add), ("remove", config.remove)):
        for index, id_ in enumerate(ids):
            named = analysis.topology.nodes.get(id_)
            if not named:
                message = f"{code_span(id_)} is not a node"
                hint = analysis.hint_for_id(id_)
            elif named.type in ("condition", *CONTROL_TYPES):
                message = f"the {named.type} node {named.title} cannot be a participant"
                hint = "name the nodes that speak, or a `sequential` around it"
            elif id_ not in member_ids:
                message = f"{named.title} is not a participant of {hub.title}"
                hint = "list it among the hub's `children`, in speaking order"
            elif field == "remove" and id_ in config.add:
                message = f"{node.title} both adds and removes {named.title}"
                hint = "keep one"
            else:
                continue
            location = Location(node.field(field, index))
            yield Diagnostic(Code.INVALID_MEMBER, message, location, hint)


RULE = Rule(
    Code.INVALID_MEMBER,
    __doc__,
    example=make_canvas(
        make_node("talk", "hub", "host", "invite", "guest"),
        make_llm("host", "Open the talk."),
        make_node("invite", "membership", add=["geust"]),
        make_llm("guest", "Say hello."),
    ),
    fix=("geust", "guest"),
    check=check,
)
