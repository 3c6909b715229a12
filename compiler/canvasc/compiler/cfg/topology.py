"""An index of a canvas: which node contains which, and which edges leave each node.

Later stages can rely on it even if the canvas is faulty. It leaves out whatever names a
missing node, and it cuts every cycle of containers. The rules report those faults.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..canvas.model import CONTAINERS, Canvas, Edge, LocatedName, Node
from ..nodes.llm import LlmConfig
from ..syntax.tools import tools_of
from .child_order import edges_by_container, order_children

CAN_HAVE_CHILDREN = (*CONTAINERS, "condition", "unknown")
CYCLE_NODES_SHOWN = 8


class Child(NamedTuple):
    """This is a node that another one names as its child, its sub-agent or its tool."""

    node: Node
    # This is where the file names it.
    mention: LocatedName


class ContainmentCycle(NamedTuple):
    """This is a node that contains or calls itself, directly or through others."""

    # These lead from that node down to the one that lists it. Of a long cycle, only the
    # first node and the last few are kept.
    nodes: list[Node]
    closed_by: LocatedName


class Topology:
    def __init__(self, canvas: Canvas) -> None:
        # If two nodes have the same id, the first one counts.
        self.nodes: dict[str, Node] = {}
        for node in canvas.nodes:
            self.nodes.setdefault(node.id, node)
        self.edges = self._control_edges(canvas.edges)
        self._outgoing: dict[str, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            self._outgoing[edge.source].append(edge)
        self._children = dict(self._find_children())
        self.root = self.nodes.get(canvas.settings.root_agent_id) or self._guess_root()
        self.cycles: list[ContainmentCycle] = []
        self._cut_cycles()
        self._containers: dict[Node, list[Node]] = defaultdict(list)
        for parent, children in self._children.items():
            if parent.type != "condition":
                for child in dict.fromkeys(child.node for child in children):
                    self._containers[child].append(parent)

    def children(self, node: Node) -> list[Child]:
        return self._children.get(node, [])

    def outgoing(self, node: Node) -> list[Edge]:
        return self._outgoing.get(node.id, [])

    def sub_agents(self, node: Node) -> list[Child]:
        """Returns the nodes that a model may hand off to."""
        if not (isinstance(node.config, LlmConfig) and node.config.sub_agents):
            return []
        return self._look_up(
            LocatedName(id_, node.field("subAgents", index))
            for index, id_ in enumerate(node.config.sub_agents)
        )

    def agent_tools(self, node: Node) -> list[Child]:
        """Returns the nodes that a model has as tools."""
        tools = (tool for tool in tools_of(node) if tool.kind == "agent")
        return self._look_up(LocatedName(tool.name, tool.path) for tool in tools)

    def containers_of(self, node: Node) -> list[Node]:
        """Returns the containers that have the node as a child.

        A node that has none runs wherever edges or a condition lead to it.
        """
        return [] if node is self.root else self._containers.get(node, [])

    def holds(self, container: Node, node: Node) -> bool:
        """Returns whether the node is drawn inside the container, at any depth."""
        if container not in self._children:
            return False
        seen, stack = {node}, [node]
        while stack:
            inner = stack.pop()
            drawn_in = self.nodes.get(inner.parent.name) if inner.parent else None
            for outer in (*self.containers_of(inner), drawn_in):
                if outer is container:
                    return True
                if outer and outer not in seen:
                    seen.add(outer)
                    stack.append(outer)
        return False

    def _look_up(self, mentions: Iterable[LocatedName]) -> list[Child]:
        """Returns each of the named nodes that exists, once."""
        found = {
            mention.name: Child(self.nodes[mention.name], mention)
            for mention in mentions
            if mention.name in self.nodes
        }
        return list(found.values())

    def _control_edges(self, edges: Iterable[Edge]) -> list[Edge]:
        """Returns the edges that say what runs next.

        A plain edge from a model to its sub-agent or tool only pictures that relation.
        """
        calls = {
            (node.id, callee.node.id)
            for node in self.nodes.values()
            for callee in (*self.sub_agents(node), *self.agent_tools(node))
        }
        kept = []
        for edge in edges:
            if edge.source not in self.nodes or edge.target not in self.nodes:
                continue
            is_plain = not edge.condition and edge.type != "loop"
            if not (is_plain and (edge.source, edge.target) in calls):
                kept.append(edge)
        return kept

    def _find_children(self) -> Iterator[tuple[Node, list[Child]]]:
        """Yields each container with its `children`, or else the nodes drawn in it."""
        drawn_in: dict[str, dict[Node, LocatedName]] = defaultdict(dict)
        for node in self.nodes.values():
            if node.parent:
                drawn_in[node.parent.name][node] = node.parent
        edges_in = {}
        if drawn_in:
            edges_in = edges_by_container(self.edges, self.nodes, self._parents())
        for node in self.nodes.values():
            if node.type not in CAN_HAVE_CHILDREN:
                continue
            if node.children:
                known = (name for name in node.children if name.name in self.nodes)
                yield node, [Child(self.nodes[name.name], name) for name in known]
            elif mentions := drawn_in.get(node.id):
                order = order_children(node, list(mentions), edges_in[node])
                yield node, [Child(child, mentions[child]) for child in order]

    def _parents(self) -> dict[Node, Node]:
        """Returns the parent of each node. A `parentId` overrides a list of `children`."""
        parents = {}
        for parent in self.nodes.values():
            for child in parent.children:
                if child.name in self.nodes:
                    parents[self.nodes[child.name]] = parent
        for node in self.nodes.values():
            if node.parent and node.parent.name in self.nodes:
                parents[node] = self.nodes[node.parent.name]
        return parents

    def _guess_root(self) -> Node | None:
        """Returns the only node that nothing leads to, if there is exactly one.

        It stands in for a missing root, so that the canvas's other faults are still found.
        """
        entered = {edge.target for edge in self.edges}
        entered.update(node.id for node in self._parents())
        candidates = [node for node in self.nodes.values() if node.id not in entered]
        return candidates[0] if len(candidates) == 1 else None

    def _cut_cycles(self) -> None:
        """Records and removes each child that closes a cycle, by a depth-first search."""
        finished: set[Node] = set()
        closing: set[Child] = set()
        for start in (self.root, *self._children):
            if not start or start in finished:
                continue
            path = [start]
            # Each container on the path has its depth and its unvisited children here.
            on_path = {start: (0, iter(self.children(start)))}
            while path:
                _, unvisited = on_path[path[-1]]
                child = next(unvisited, None)
                if child is None:
                    finished.add(path.pop())
                    on_path.popitem()
                elif child.node in on_path:
                    depth, _ = on_path[child.node]
                    shown = path[max(depth + 1, len(path) - CYCLE_NODES_SHOWN) :]
                    cycle = ContainmentCycle([child.node, *shown], child.mention)
                    self.cycles.append(cycle)
                    closing.add(child)
                elif child.node in self._children and child.node not in finished:
                    on_path[child.node] = len(path), iter(self._children[child.node])
                    path.append(child.node)
        if closing:
            for children in self._children.values():
                children[:] = [child for child in children if child not in closing]
