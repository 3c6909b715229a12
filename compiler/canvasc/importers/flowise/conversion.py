"""Holds what the converters of one flow share: the canvas so far, and each node's place in it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...compiler.lower.names import identifier
from ..canvas.builder import CanvasBuilder
from ..canvas.graph import CanvasNode
from ..result import Json, NoteKind, Origin
from ..secrets.vault import SecretVault
from ..steps.file import StepsFile
from .export import Flow, Node
from .order import Order


class Value(NamedTuple):
    """A value that the canvas can read."""

    expression: str
    # This is one of JSON Schema's type names, or "any".
    type: str = "string"
    # A model has written it freely, so it may have Markdown.
    is_reply: bool = False


# A text of the flow is a list of literal pieces and values.
Text = list[str | Value]


class Branch(NamedTuple):
    """One output of a node that branches. The last has no condition."""

    label: str
    condition: str = ""


@dataclass
class Chain:
    """The nodes on the canvas that one node of the flow becomes, which run in a row."""

    main: CanvasNode
    before: list[CanvasNode] = field(default_factory=list)
    after: list[CanvasNode] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    # This node gives the result, if `main` does not.
    result: CanvasNode | None = None
    # From now on, the steps that compute a value go after `main`.
    is_done: bool = False
    # For each value that a step computes, this is the key that gets it.
    computed: dict[str, str] = field(default_factory=dict)

    @property
    def nodes(self) -> list[CanvasNode]:
        return [*self.before, self.main, *self.after]


class Conversion:
    """A flow that is being drawn."""

    def __init__(self, flow: Flow, callers: tuple["Conversion", ...]) -> None:
        self.flow = flow
        # These flows run this one with an Execute Flow node, the outermost first.
        self.callers = callers
        vault = callers[0].builder.vault if callers else SecretVault()
        name = vault.clean_prose(flow.name, Origin(str(flow.path), "flow"))
        self.builder: CanvasBuilder = CanvasBuilder(
            identifier(name, "flow", start="flow_"), vault
        )
        self.steps = StepsFile(self.builder)
        # The flow's own order is under "", and each iteration's under its id.
        self.orders: dict[str, Order] = {}
        self.chains: dict[Node, Chain] = {}
        # These iterations are drawn as loops, since a map could not do what they do.
        self.looping_iterations: set[str] = set()
        # This is what each node's result is called in the state, if anything reads it.
        self.keys: dict[Node, str] = {}
        # Tools and knowledge bases that several nodes have are made once.
        self.shared: dict[str, Any] = {}

    @property
    def start(self) -> Node:
        return self.orders[""].roots[0]

    def order_of(self, node: Node) -> Order:
        return self.orders[node.parent]

    def body_of(self, node: Node) -> list[Node]:
        """Returns the nodes inside an iteration, at any depth."""
        inside = self.orders[node.id].nodes if node.id in self.orders else []
        return [found for inner in inside for found in (inner, *self.body_of(inner))]

    def key_of(self, node: Node) -> str:
        if node not in self.keys:
            self.keys[node] = self.builder.new_key(node.label)
        return self.keys[node]

    def note(self, kind: NoteKind, node: Node, text: str) -> None:
        self.builder.note(kind, node.origin(), text)

    def define(self, node: Node, type_: str, config: Json) -> None:
        """Says what the node's main node on the canvas is."""
        main = self.chains[node].main
        main.type = type_
        main.config.update(config)

    def add_before(
        self, node: Node, label: str, type_: str, config: Json
    ) -> CanvasNode:
        chain = self.chains[node]
        chain.before.append(self.add_beside(node, label, type_, config))
        return chain.before[-1]

    def add_after(self, node: Node, label: str, type_: str, config: Json) -> CanvasNode:
        chain = self.chains[node]
        chain.after.append(self.add_beside(node, label, type_, config))
        return chain.after[-1]

    def add_beside(
        self, node: Node, label: str, type_: str, config: Json
    ) -> CanvasNode:
        """Adds a node to this one's container, where the studio finds a place for it.

        The caller draws its edges.
        """
        parent = self.chains[node].main.parent
        return self.builder.add_node(label, type_, config, parent=parent)
