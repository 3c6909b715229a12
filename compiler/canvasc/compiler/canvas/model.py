"""These classes hold a canvas after it has been read.

The file format has several spellings for some things, and these classes have one. Each
object keeps its JSON path, so that a diagnostic can point at it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..diagnostics import JsonPath, Location, node_title
from ..nodes.config import Config
from ..nodes.spec import NodeSpec
from .document import Document, InputSpec, KnowledgeSpec, McpServer

CONTAINERS = ("sequential", "parallel", "loop", "map", "hub", "workforce")
# The children of these containers do not run in the order in which they are listed.
UNORDERED = ("parallel", "workforce")
# These containers run their children for several rounds.
REPEATING = ("loop", "hub")
# These nodes call models that are not drawn as nodes.
TEAMS = ("roleplay", "workforce")


class LocatedName(NamedTuple):
    """This is a key, a label or a node's id, with the JSON path at which it is written."""

    name: str
    path: JsonPath


@dataclass(eq=False, slots=True)
class Node:
    """A node is one box on the canvas. Nodes are compared by identity."""

    id: str
    # It is "unknown" if the type is invalid, so that the rest can still be checked.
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
        """This is how a message names the node."""
        return node_title(self.id, self.label)

    def field(self, *names: str | int) -> JsonPath:
        """Returns the JSON path of a field in the node's config."""
        return (*self.path, "data", "config", *names)


@dataclass(eq=False, slots=True)
class Edge:
    """An edge is one arrow on the canvas. Its source and target are node ids."""

    source: str
    target: str
    type: Literal["default", "conditional", "loop"]
    handle: str
    # `label` is the file's `data.label`, or else its `label`. `caption` is always the
    # latter, which editors show.
    label: LocatedName | None
    caption: str
    condition: str
    output_key: str
    max_iterations: int | None
    path: JsonPath
    # These are the labels of all the canvas's nodes, by id.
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
    """A canvas holds all that could be read from one file."""

    settings: Document
    inputs: dict[str, InputSpec]
    servers: dict[str, McpServer]
    knowledge: dict[str, KnowledgeSpec]
    nodes: list[Node]
    edges: list[Edge]
    labels: Mapping[str, str]
