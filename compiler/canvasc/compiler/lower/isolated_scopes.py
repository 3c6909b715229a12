"""What a place that runs on a copy of the state has to be given of it."""

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import IsolatedScope, regions_in


def keys_used_in(place: IsolatedScope, analysis: Analysis) -> tuple[str, ...] | None:
    """None if Python code in it may look at any key."""
    nodes = (inner.node for inner in regions_in(place) if inner.node)
    if not analysis.flow or any(_sees_all(node, analysis) for node in nodes):
        return None
    points = analysis.flow.scope_points.get(place, ())
    keys = {read.key for point in points for read in point.reads}
    # A step need not write a key of its `outputs` that is set already.
    keys.update(
        k for p in points if p.node and analysis.fields[p.node].ref for k in p.written
    )
    item = analysis.fields[place.node].item if place.node else None
    return tuple(sorted(keys - {"user_input", item.name if item else ""}))


def _sees_all(node: Node, analysis: Analysis) -> bool:
    contents = analysis.fields[node]
    is_agent = node.spec.effect == "agent"
    return bool(contents.functions or is_agent or (contents.ref and not contents.reads))
