"""The objects of a canvas file, apart from node configs."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from ..nodes.config import ModelConfig
from ..nodes.field_types import (
    NODE_ID,
    UNUSUAL,
    AnyCase,
    Condition,
    Count,
    Expression,
    JsonModel,
    Key,
    LenientStr,
    Refs,
    Seconds,
)

_DRAWN = frozenset(
    ["selected", "selectable", "deletable", "focusable", "hidden", "style", "zIndex"]
    + ["className", "ariaLabel", "ariaRole", "domAttributes"]
)


class InputSpec(JsonModel):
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


class McpServer(JsonModel):
    """A program to start, or an address for streamable HTTP."""

    # Other clients' files have it, though the rest says as much.
    type: (
        Annotated[
            Literal["stdio", "http", "streamable-http", "streamable_http"], AnyCase
        ]
        | None
    ) = None
    command: str = ""
    args: tuple[LenientStr, ...] = ()
    env: dict[Key, LenientStr] | None = None
    url: str = ""
    headers: dict[Key, LenientStr] | None = None
    timeout: Seconds | None = None

    def texts(self) -> Iterator[tuple[tuple[str | int, ...], str]]:
        """Each value that may hold a `${NAME}`, with its place."""
        yield from ((("command",), self.command), (("url",), self.url))
        yield from ((("args", index), text) for index, text in enumerate(self.args))
        for field, pairs in (("env", self.env), ("headers", self.headers)):
            yield from (((field, name), text) for name, text in (pairs or {}).items())


class Defaults(JsonModel):
    """Settings for the nodes that have none of their own."""

    llm: ModelConfig | None = Field(None, alias="modelConfig")


class NodeData(JsonModel):
    """What a node does."""

    label: LenientStr = ""
    config: dict[str, Any] | None = None
    children: tuple[str, ...] = ()


class NodeEntry(JsonModel):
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


class EdgeData(JsonModel):
    """When an edge is followed."""

    label: Annotated[LenientStr, UNUSUAL] = Field(
        "", description="In place of the edge's own label."
    )
    condition: Condition = Field("", description="It is followed only if this holds.")
    output_key: Annotated[str, UNUSUAL] = Field(
        "", description="The source's `outputKey`."
    )
    max_iterations: Count | None = Field(None, description="A loop edge's most rounds.")


class EdgeEntry(JsonModel):
    """An arrow on the canvas."""

    ignored = _DRAWN | frozenset(
        ["animated", "targetHandle", "markerStart", "markerEnd", "pathOptions"]
        + ["labelStyle", "labelShowBg", "labelBgStyle", "labelBgPadding"]
        + ["labelBgBorderRadius", "interactionWidth", "reconnectable", "updatable"]
    )

    id: Annotated[str, UNUSUAL] = Field("", description="Names it in diagnostics.")
    source: Annotated[str, NODE_ID]
    target: Annotated[str, NODE_ID]
    type: Annotated[str, AnyCase] = Field(
        "default",
        description="A `loop` edge goes back.",
        examples=["default", "conditional", "loop"],
    )
    source_handle: LenientStr = Field(
        "", description="Out of an if/else, `true` or `false`."
    )
    label: LenientStr = Field("", description="A switch's case, or a router's answer.")
    data: EdgeData | None = None


class Document(JsonModel):
    """A drawn agent workflow."""

    ignored = frozenset(["$schema", "viewport", "createdAt", "updatedAt"])
    keeps_empty = frozenset(["files"])

    id: str = Field("", description="Tells it from a canvas with the same name.")
    name: str = Field(description="In snake_case, it names the package.")
    description: str = ""
    root_agent_id: Annotated[str, NODE_ID] = Field(
        description="The node where each turn starts."
    )
    # These four are read entry by entry, so that one bad entry hides no other fault.
    nodes: tuple[Any, ...]
    edges: tuple[Any, ...] = ()
    inputs: dict[Key, Any] | None = Field(
        None, description="State that the caller supplies."
    )
    mcp_servers: dict[Key, Any] | None = Field(
        None, description="Servers that models get tools from."
    )
    defaults: Defaults | None = None
    target: Annotated[Literal["agents", "workflow"], AnyCase] | None = Field(
        None, description="By default `agents`, if it will do."
    )
    max_visits: Count = Field(
        25, description="The rounds after which an unbounded cycle fails."
    )
    output: Expression = Field("", description="In place of the last reply.")
    persist: tuple[Key, ...] = Field((), description="Keys that outlast a turn.")
    requirements: tuple[str, ...] = Field(
        (), description="Packages that your Python needs."
    )
    files: Refs | None = Field(
        None, description="Paths or globs of the data files that your Python reads."
    )
