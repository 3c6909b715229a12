"""Placing the nodes that a model calls on: as its tools, or by handing over."""

from collections.abc import Callable

from ..canvas.model import Node
from .regions import HandOver, IsolatedScope, Leaf, Region, as_one, catches
from .resolving import Setting
from .wiring import Child, Cycle, Wiring


class Delegates:
    def __init__(
        self,
        wiring: Wiring,
        place: Callable[[Node, Setting], Region],
        run_from: Callable[[Node, Setting], list[Region]],
    ) -> None:
        self._wiring, self._place, self._run_from = wiring, place, run_from
        # The models whose delegates are being placed.
        self._callers: list[Node] = []

    def around(self, leaf: Leaf, setting: Setting) -> Region:
        helpers, targets = (
            self._wiring.helpers(leaf.node),
            self._wiring.sub_agents(leaf.node),
        )
        if not (helpers or targets):
            return leaf
        self._callers.append(leaf.node)
        apart = Setting(depth=setting.depth + 1)
        leaf.helpers = tuple(
            self._helper(node, apart) for node in self._acyclic(helpers)
        )
        nodes = self._acyclic(targets)
        inside = setting._replace(depth=apart.depth, is_tail=False)
        places = [self._target(node, inside) for node in nodes]
        self._callers.pop()
        return HandOver(None, [leaf, *places], nodes) if nodes else leaf

    def _helper(self, node: Node, setting: Setting) -> Leaf | IsolatedScope:
        if node.type == "condition":
            return IsolatedScope(None, self._run_from(node, setting), node)
        place = self._place(node, setting)
        if isinstance(place, Leaf) and node.type == "llm" and not catches(node):
            return place
        return IsolatedScope(None, [place], node)

    def _target(self, node: Node, setting: Setting) -> Region:
        """The edges of a container's child belong to its place there."""
        if self._wiring.containers_of(node) and node.type != "condition":
            return self._place(node, setting)
        place = as_one(self._run_from(node, setting))
        assert place
        return place

    def _acyclic(self, named: list[Child]) -> list[Node]:
        """Without those that lead back to a caller, which are noted as cycles."""
        nodes = []
        for node, mention in named:
            inner = (
                c for c in self._callers if c is node or self._wiring.holds(node, c)
            )
            if caller := next(inner, None):
                circle = [node, *self._callers[self._callers.index(caller) :]]
                self._wiring.cycles.append(Cycle(list(dict.fromkeys(circle)), mention))
            else:
                nodes.append(node)
        return nodes
