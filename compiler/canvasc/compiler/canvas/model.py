"""A canvas once it is read: one spelling for each thing, and where each thing is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..diagnostics import JsonPath, Location, node_title
from ..nodes.config import Config
from ..nodes.spec import NodeSpec
from .document import Document, InputSpec, McpServer

CONTAINERS = ("sequential", "parallel", "loop", "map", "hub", "workforce")
# Those whose children do not follow one another, and those whose children go round.
UNORDERED, REPEATING = ("parallel", "workforce"), ("loop", "hub")
# Nodes that run models of their own.
TEAMS = ("roleplay", "workforce")


class LocatedName(NamedTuple):
    """A key or a node's id, with the place where the canvas gives it."""

    name: str
    path: JsonPath


@dataclass(eq=False, slots=True)
class Node:
    id: str
    # "unknown" where the type was refused, so that the rest can still be checked.
    type: str
    spec: NodeSpec
    label: str
    config: Config
    children: tuple[LocatedName, ...]
    parent: LocatedName | None
    path: JsonPath

    @property
    def location(self) -> Location:
        return Location((*self.path, "id"))

    @property
    def title(self) -> str:
        """The node as a message names it."""
        return node_title(self.id, self.label)

    def field(self, *names: str | int) -> JsonPath:
        return (*self.path, "data", "config", *names)


@dataclass(eq=False, slots=True)
class Edge:
    source: str
    target: str
    type: Literal["default", "conditional", "loop"]
    handle: str
    # `data.label`, or else the `label` that editors show, which is also `caption`.
    label: LocatedName | None
    caption: str
    condition: str
    output_key: str
    max_iterations: int | None
    path: JsonPath
    # The labels of all the canvas's nodes, by id.
    labels: Mapping[str, str]

    @property
    def location(self) -> Location:
        return Location((*self.path, "target"))

    @property
    def title(self) -> str:
        source, target = (
            node_title(id_, self.labels.get(id_, id_))
            for id_ in (self.source, self.target)
        )
        return f"the edge from {source} to {target}"


class Canvas(NamedTuple):
    settings: Document
    inputs: dict[str, InputSpec]
    servers: dict[str, McpServer]
    nodes: list[Node]
    edges: list[Edge]
    labels: Mapping[str, str]
