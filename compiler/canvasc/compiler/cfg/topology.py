"""Which node holds which, and which edges leave each.

What names a missing node is left out here, and reported by a rule.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..canvas.model import CONTAINERS, Canvas, Edge, LocatedName, Node
from ..nodes.llm import LlmConfig
from ..syntax.tools import tools_of
from .child_order import drawings, drawn_order

CAN_HAVE_CHILDREN = (*CONTAINERS, "condition", "unknown")
CYCLE_NODES_SHOWN = 8


class Child(NamedTuple):
    node: Node
    mention: LocatedName


class Cycle(NamedTuple):
    # From the container that holds itself, down to the one that lists it. A long cycle may
    # have only its first node and its last few.
    nodes: list[Node]
    closed_by: LocatedName


class Topology:
    def __init__(self, canvas: Canvas) -> None:
        self.nodes: dict[str, Node] = {}
        for node in canvas.nodes:
            self.nodes.setdefault(node.id, node)
        self.root = self.nodes.get(canvas.settings.root_agent_id)
        # An edge from a model to a node that it may call on only draws as much.
        delegated = {
            (node.id, other.node.id)
            for node in self.nodes.values()
            for other in (*self.sub_agents(node), *self.agent_tools(node))
        }
        self.edges = [
            edge
            for edge in canvas.edges
            if edge.source in self.nodes
            and edge.target in self.nodes
            and (
                (edge.source, edge.target) not in delegated
                or edge.condition
                or edge.type == "loop"
            )
        ]
        self._outgoing: dict[str, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            self._outgoing[edge.source].append(edge)
        self._children = dict(self._find_children())
        self.root = self.root or self._likely_root()
        self.cycles: list[Cycle] = []
        self._cut_cycles()
        self._containers: dict[Node, list[Node]] = defaultdict(list)
        for parent, children in self._children.items():
            if parent.type != "condition":
                for child in dict.fromkeys(child.node for child in children):
                    self._containers[child].append(parent)

    def children(self, node: Node) -> list[Child]:
        return self._children.get(node, [])

    def sub_agents(self, node: Node) -> list[Child]:
        """The nodes that a model may hand over to."""
        if not (isinstance(node.config, LlmConfig) and node.config.sub_agents):
            return []
        listed = enumerate(node.config.sub_agents)
        return self._named(
            LocatedName(id_, node.field("subAgents", i)) for i, id_ in listed
        )

    def agent_tools(self, node: Node) -> list[Child]:
        """The nodes that a model has as tools."""
        tools = (tool for tool in tools_of(node) if tool.kind == "agent")
        return self._named(LocatedName(tool.name, tool.path) for tool in tools)

    def _named(self, mentions: Iterable[LocatedName]) -> list[Child]:
        found = {
            m.name: Child(self.nodes[m.name], m)
            for m in mentions
            if m.name in self.nodes
        }
        return list(found.values())

    def outgoing(self, node: Node) -> list[Edge]:
        return self._outgoing.get(node.id, [])

    def containers_of(self, node: Node) -> list[Node]:
        """Empty for a node that runs where edges or a condition put it."""
        return [] if node is self.root else self._containers.get(node, [])

    def holds(self, container: Node, node: Node) -> bool:
        """Whether the node is drawn inside the container, however deep."""
        if container not in self._children:
            return False
        seen, waiting = {node}, [node]
        while waiting:
            inner = waiting.pop()
            drawn_in = self.nodes.get(inner.parent.name) if inner.parent else None
            for outer in filter(None, [*self.containers_of(inner), drawn_in]):
                if outer is container:
                    return True
                if outer not in seen:
                    seen.add(outer)
                    waiting.append(outer)
        return False

    def _find_children(self) -> Iterator[tuple[Node, list[Child]]]:
        drawn: dict[str, dict[Node, LocatedName]] = defaultdict(dict)
        for node in self.nodes.values():
            if node.parent:
                drawn[node.parent.name][node] = node.parent
        drawing = drawings(self.edges, self.nodes, self._parents()) if drawn else {}
        for node in self.nodes.values():
            if node.type not in CAN_HAVE_CHILDREN:
                continue
            if node.children:
                found = [(self.nodes.get(m.name), m) for m in node.children]
                yield node, [Child(child, m) for child, m in found if child]
            elif inside := drawn.get(node.id):
                order = drawn_order(node, list(inside), drawing[node])
                yield node, [Child(child, inside[child]) for child in order]

    def _parents(self) -> dict[Node, Node]:
        nodes = self.nodes
        pairs = [(child.name, id_) for id_ in nodes for child in nodes[id_].children]
        pairs += [(id_, node.parent.name) for id_, node in nodes.items() if node.parent]
        return {nodes[a]: nodes[b] for a, b in pairs if a in nodes and b in nodes}

    def _likely_root(self) -> Node | None:
        """With a stand-in for a missing root, the other faults are still found."""
        entered = {edge.target for edge in self.edges}
        entered.update(node.id for node in self._parents())
        tops = [node for node in self.nodes.values() if node.id not in entered]
        return tops[0] if len(tops) == 1 else None

    def _cut_cycles(self) -> None:
        done: set[Node] = set()
        closing: set[Child] = set()
        for top in filter(None, [self.root, *self._children]):
            # The containers that lead here, and for each its depth and its other children.
            trail = [] if top in done else [top]
            open_ = {top: (0, iter(self.children(top)))}
            while trail:
                child = next(open_[trail[-1]][1], None)
                if child is None:
                    done.add(trail.pop())
                    open_.popitem()
                elif child.node in open_:
                    depth = open_[child.node][0]
                    last = trail[max(depth + 1, len(trail) - CYCLE_NODES_SHOWN) :]
                    self.cycles.append(Cycle([child.node, *last], child.mention))
                    closing.add(child)
                elif child.node in self._children and child.node not in done:
                    open_[child.node] = len(trail), iter(self._children[child.node])
                    trail.append(child.node)
        if closing:
            for children in self._children.values():
                children[:] = [child for child in children if child not in closing]
