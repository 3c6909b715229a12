"""These classes hold a Dify app after it has been read, in the one form that converters know."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..canvas.graph import Point, Size
from ..result import Json, Origin
from ..secrets.vault import SecretVault

# An edge leaves by this handle, unless its node branches.
SOURCE = "source"
# A form for a person leaves by this handle if nobody answers in time.
TIMEOUT = "__timeout"
# A run begins at one node of these types. The first of them that an app has is imported.
ROOT_TYPES = ("start", "trigger-webhook", "trigger-schedule", "trigger-plugin")


@dataclass(eq=False)
class Node:
    """A node of Dify's graph. Its `data` is the file's own, so read it through `fields`."""

    id: str
    type: str
    title: str
    data: Json
    # This is the id of the iteration or the loop that it is in.
    parent: str
    position: Point | None
    size: Size | None
    place: str

    def origin(self, field: str = "") -> Origin:
        return Origin(self.place, self.title, field)


class Edge(NamedTuple):
    source: str
    handle: str
    target: str


class StickyNote(NamedTuple):
    text: str
    position: Point | None


@dataclass
class App:
    """An app of a mode other than `workflow` and `advanced-chat` has no nodes."""

    path: Path
    # This is the whole file.
    document: Json
    name: str
    mode: str
    description: str
    nodes: dict[str, Node]
    edges: list[Edge]
    sticky_notes: list[StickyNote]
    environment_variables: list[Json]
    conversation_variables: list[Json]
    features: Json
    vault: SecretVault = field(default_factory=SecretVault)

    @property
    def has_graph(self) -> bool:
        return self.mode in ("workflow", "advanced-chat")

    def origin(self, field: str = "") -> Origin:
        return Origin(str(self.path), self.name, field)
