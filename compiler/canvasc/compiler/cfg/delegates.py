"""Placing the nodes that a model calls on: as its tools, or by handing over."""

from collections.abc import Callable

from ..canvas.model import Node
from .edge_targets import Setting
from .regions import Handoff, IsolatedScope, Leaf, Region, catches_failures, sequence_of
from .topology import Child, Cycle, Topology


class Delegates:
    def __init__(
        self,
        topology: Topology,
        region: Callable[[Node, Setting], Region],
        run_from: Callable[[Node, Setting], list[Region]],
    ) -> None:
        self._topology, self._place, self._run_from = topology, region, run_from
        # The models whose delegates are being placed.
        self._callers: list[Node] = []

    def around(self, leaf: Leaf, setting: Setting) -> Region:
        agent_tools, targets = (
            self._topology.agent_tools(leaf.node),
            self._topology.sub_agents(leaf.node),
        )
        if not (agent_tools or targets):
            return leaf
        self._callers.append(leaf.node)
        apart = Setting(depth=setting.depth + 1)
        leaf.agent_tools = tuple(
            self._helper(node, apart) for node in self._acyclic(agent_tools)
        )
        nodes = self._acyclic(targets)
        inside = setting._replace(depth=apart.depth, is_tail=False)
        places = [self._target(node, inside) for node in nodes]
        self._callers.pop()
        return Handoff(None, [leaf, *places], nodes) if nodes else leaf

    def _helper(self, node: Node, setting: Setting) -> Leaf | IsolatedScope:
        if node.type == "condition":
            return IsolatedScope(None, self._run_from(node, setting), node)
        region = self._place(node, setting)
        if (
            isinstance(region, Leaf)
            and node.type == "llm"
            and not catches_failures(node)
        ):
            return region
        return IsolatedScope(None, [region], node)

    def _target(self, node: Node, setting: Setting) -> Region:
        """The edges of a container's child belong to its place there."""
        if self._topology.containers_of(node) and node.type != "condition":
            return self._place(node, setting)
        region = sequence_of(self._run_from(node, setting))
        assert region
        return region

    def _acyclic(self, named: list[Child]) -> list[Node]:
        """Without those that lead back to a caller, which are noted as cycles."""
        nodes = []
        for node, mention in named:
            inner = (
                c for c in self._callers if c is node or self._topology.holds(node, c)
            )
            if caller := next(inner, None):
                circle = [node, *self._callers[self._callers.index(caller) :]]
                self._topology.cycles.append(
                    Cycle(list(dict.fromkeys(circle)), mention)
                )
            else:
                nodes.append(node)
        return nodes
