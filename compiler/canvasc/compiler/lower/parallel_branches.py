"""Finds the parallel branches that each node is in, for models that see only their own."""

from ..analysis import Analysis
from ..cfg.regions import Group, Leaf, Region, inner_regions


def branches_by_node(analysis: Analysis) -> dict[str, list[str]]:
    """Returns the branches around each node that is in any, by its id and outermost first.

    The result is empty if no node's `context` depends on them.
    """
    contexts = {getattr(node.config, "context", "") for node in analysis.fields}
    if not contexts & {"branch", "latest"}:
        return {}
    around: dict[Region, list[str]] = {}
    by_node: dict[str, list[str]] = {}
    # The regions come parents first.
    for region in analysis.regions:
        branches = around.get(region, [])
        if region.node and branches:
            by_node.setdefault(region.node.id, branches)
        if isinstance(region, Leaf):
            # A node that is a tool has a conversation of its own.
            continue
        for number, child in enumerate(inner_regions(region), 1):
            around[child] = branches
            if isinstance(region, Group) and region.node and region.kind == "parallel":
                around[child] = [*branches, f"{region.node.id} {number}"]
    return by_node
