"""Says which mentions of a name mean the same thing.

A map's element and its index, and a tool's parameters, are keys only inside that node, where
they hide any other key of the same name. All other names hold for the whole canvas.
"""

from collections import defaultdict

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import IsolatedScope, Region, inner_regions
from .mentions import Mention

# A scope is the node that binds a key, or None for the whole canvas.
Scope = Node | None


def same_as(
    chosen: Mention, mentions: list[Mention], analysis: Analysis
) -> tuple[list[Mention], set[Scope]]:
    """Returns the mentions that have to be renamed with this one, and their scopes."""
    alike = [m for m in mentions if (m.kind, m.name) == (chosen.kind, chosen.name)]
    if chosen.kind == "node":
        if is_second_with_id(chosen, analysis):
            return [chosen], {None}
        return [m for m in alike if m == chosen or not m.defines], {None}
    if chosen.kind != "key":
        return alike, {None}
    scopes = _Scopes(chosen.name, analysis)
    # One text may be read in several scopes, if they share its node or its file.
    at_place: dict[object, set[Scope]] = defaultdict(set)
    for mention in alike:
        at_place[_place_of(mention)] |= scopes.of(mention)
    found = at_place[_place_of(chosen)]
    while more := [s for s in at_place.values() if s & found and s - found]:
        found = found.union(*more)
    return [m for m in alike if at_place[_place_of(m)] & found], found


def is_second_with_id(chosen: Mention, analysis: Analysis) -> bool:
    """Where two nodes have one id, every reference means the first."""
    return analysis.topology.nodes.get(chosen.name) is not chosen.node


def _place_of(mention: Mention) -> object:
    location = mention.location
    return (location.file.path, location.span) if location.file else location


class _Scopes:
    """This knows, for one name, the scopes in which each node runs."""

    def __init__(self, name: str, analysis: Analysis) -> None:
        self._analysis = analysis
        self._binders = [
            node
            for node, fields in analysis.fields.items()
            if any(key.name == name for key in fields.local_keys)
        ]
        self._around: dict[Node, set[Scope]] = defaultdict(set)
        stack: list[tuple[Region, Scope]] = [(r, None) for r in analysis.regions[:1]]
        while stack:
            region, scope = stack.pop()
            if region.node:
                self._around[region.node].add(scope)
            if isinstance(region, IsolatedScope) and region.owner in self._binders:
                scope = region.owner
            stack += [(inner, scope) for inner in inner_regions(region)]

    def of(self, mention: Mention) -> set[Scope]:
        node = mention.node
        if not node:
            return {None}
        if node in self._binders and self._is_inside(mention, node):
            return {node}
        return self._around.get(node) or {self._drawn_around(node)}

    def _is_inside(self, mention: Mention, binder: Node) -> bool:
        """Says whether a field of the node that binds the key means that key."""
        fields = self._analysis.fields[binder]
        if mention.defines:
            return any(key.path == mention.path for key in fields.local_keys)
        is_on_edge = mention.path[0] == "edges"
        if any(key and key.name == mention.name for key in (fields.item, fields.index)):
            return mention.path == binder.field("output")
        return not is_on_edge

    def _drawn_around(self, node: Node) -> Scope:
        """Returns the innermost binder around a node that no run can reach."""
        holds = self._analysis.topology.holds
        around = [binder for binder in self._binders if holds(binder, node)]
        inner = (b for b in around if not any(holds(b, other) for other in around))
        return next(inner, None)
