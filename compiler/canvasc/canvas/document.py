"""The objects of a canvas file, apart from node configs."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from .base import AnyCase, Count, Key, Part, Phrase, Seconds
from .configs import ModelConfig

_DRAWN = frozenset(
    ["selected", "selectable", "deletable", "focusable", "hidden", "style", "zIndex"]
    + ["className", "ariaLabel", "ariaRole", "domAttributes"]
)


class InputSpec(Part):
    """State that the caller supplies. Without a default it is required."""

    keeps_empty = frozenset(["default"])

    type: (
        Annotated[
            Literal[
                "string", "integer", "number", "boolean", "array", "object", "null"
            ],
            AnyCase,
        ]
        | None
    ) = None
    default: Any = None
    description: str = ""

    @property
    def has_default(self) -> bool:
        return "default" in self.model_fields_set


class McpServer(Part):
    """A program to start, or an address for streamable HTTP."""

    # Other clients' files have it, though the rest says as much.
    type: (
        Annotated[
            Literal["stdio", "http", "streamable-http", "streamable_http"], AnyCase
        ]
        | None
    ) = None
    command: str = ""
    args: tuple[Phrase, ...] = ()
    env: dict[Key, Phrase] | None = None
    url: str = ""
    headers: dict[Key, Phrase] | None = None
    timeout: Seconds | None = None

    def texts(self) -> Iterator[tuple[tuple[str | int, ...], str]]:
        """Each value that may hold a `${NAME}`, with its place."""
        yield from ((("command",), self.command), (("url",), self.url))
        yield from ((("args", index), text) for index, text in enumerate(self.args))
        for field, pairs in (("env", self.env), ("headers", self.headers)):
            yield from (((field, name), text) for name, text in (pairs or {}).items())


class Defaults(Part):
    """Settings for the nodes that have none of their own."""

    llm: ModelConfig | None = Field(None, alias="modelConfig")


class NodeData(Part):
    """What a node does."""

    label: Phrase = ""
    config: dict[str, Any] | None = None
    children: tuple[str, ...] = ()


class NodeEntry(Part):
    """A box on the canvas."""

    ignored = _DRAWN | frozenset(
        ["position", "positionAbsolute", "measured", "width", "height", "origin"]
        + ["initialWidth", "initialHeight", "dragging", "draggable", "dragHandle"]
        + ["resizing", "connectable", "extent", "expandParent", "handles"]
        + ["sourcePosition", "targetPosition", "internals", "isParent"]
    )

    id: str
    type: Annotated[str, AnyCase]
    data: NodeData | None = None
    parent_id: str = ""
    parent_node: str = ""


class EdgeData(Part):
    """When an edge is followed."""

    label: Phrase = ""
    condition: Phrase = ""
    output_key: str = ""
    max_iterations: Count | None = None


class EdgeEntry(Part):
    """An arrow on the canvas."""

    ignored = _DRAWN | frozenset(
        ["animated", "targetHandle", "markerStart", "markerEnd", "pathOptions"]
        + ["labelStyle", "labelShowBg", "labelBgStyle", "labelBgPadding"]
        + ["labelBgBorderRadius", "interactionWidth", "reconnectable", "updatable"]
    )

    id: str = ""
    source: str
    target: str
    type: Annotated[str, AnyCase] = "default"
    source_handle: Phrase = ""
    label: Phrase = ""
    data: EdgeData | None = None


class Document(Part):
    """A drawn agent workflow."""

    ignored = frozenset(["$schema", "viewport", "createdAt", "updatedAt"])

    id: str = ""
    name: str
    description: str = ""
    root_agent_id: str
    # These four are read entry by entry, so that one bad entry hides no other fault.
    nodes: tuple[Any, ...]
    edges: tuple[Any, ...] = ()
    inputs: dict[Key, Any] | None = None
    mcp_servers: dict[Key, Any] | None = None
    defaults: Defaults | None = None
    target: Annotated[Literal["agents", "workflow"], AnyCase] | None = None
    max_visits: Count = 25
    output: Phrase = ""
    persist: tuple[Key, ...] = ()
    requirements: tuple[str, ...] = ()
