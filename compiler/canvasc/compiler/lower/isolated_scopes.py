"""Finds the keys that a map, a workforce or a tool needs in its copy of the state."""

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import IsolatedScope, regions_in
from ..dataflow.fields import MESSAGE_KEYS


def keys_used_in(scope: IsolatedScope, analysis: Analysis) -> tuple[str, ...] | None:
    """Returns the keys, or None if Python code in the scope may look at any key."""
    nodes = (inner.node for inner in regions_in(scope) if inner.node)
    if not analysis.flow or any(_sees_all(node, analysis) for node in nodes):
        return None
    points = analysis.flow.scope_points.get(scope, ())
    keys = {read.key for point in points for read in point.reads}
    # A step need not write a key of its `outputs` that is set already.
    for point in points:
        if point.node and analysis.fields[point.node].ref:
            keys.update(point.written)
    fields = analysis.fields[scope.node] if scope.node else None
    own = filter(None, [fields.item, fields.index] if fields else [])
    return tuple(sorted(keys - {*MESSAGE_KEYS, *(key.name for key in own)}))


def _sees_all(node: Node, analysis: Analysis) -> bool:
    fields = analysis.fields[node]
    is_agent = node.spec.effect == "agent"
    return bool(
        fields.functions or is_agent or (fields.ref and fields.keys_given is None)
    )
