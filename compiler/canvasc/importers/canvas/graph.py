"""The nodes and edges of a canvas that is being built, before they become JSON."""

from dataclasses import dataclass
from typing import NamedTuple

from ..result import Json


class Point(NamedTuple):
    x: float
    y: float


class Size(NamedTuple):
    width: float
    height: float


@dataclass
class CanvasNode:
    """A node, as `CanvasBuilder.add_node` describes it."""

    id: str
    type: str
    label: str
    config: Json
    children: list[str]
    parent: str
    position: Point | None
    size: Size | None


class CanvasEdge(NamedTuple):
    """An edge between two node ids. Its other fields are empty where they don't apply."""

    source: str
    target: str
    type: str
    handle: str
    label: str
    condition: str
    max_iterations: int | None = None
