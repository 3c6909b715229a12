"""These pydantic models mirror the objects of a canvas file. Node configs are in `nodes`.

Their docstrings and descriptions go into the JSON Schema, and editors show them to users.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from ..nodes.config import ModelConfig
from ..nodes.field_types import (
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
from ..nodes.form_hints import (
    MORE,
    NODE_ID,
    UNUSUAL,
    WORDS,
    control,
    one_of,
    only_fields,
    only_if,
    picker,
    python_picker,
)

# React Flow saves these on nodes and on edges. They do not affect the workflow.
_DISPLAY_FIELDS = frozenset(
    ["selected", "selectable", "deletable", "focusable", "hidden", "style", "zIndex"]
    + ["className", "ariaLabel", "ariaRole", "domAttributes"]
)
_InputType = Literal[
    "string", "integer", "number", "boolean", "array", "object", "null", "file", "files"
]


class InputSpec(JsonModel):
    """An input is state that the caller supplies."""

    keeps_empty = frozenset(["default"])

    type: Annotated[_InputType, AnyCase] | None = None
    default: Any = None
    description: str = ""
    enum: tuple[Any, ...] = Field(
        (), title="Choices", description="The only values that it may have."
    )
    max_length: Count | None = Field(None, description="In characters.")
    required: bool | None = Field(
        None,
        description="With false it may be left out, and is then null. "
        "By default it is required unless it has a default.",
    )

    @property
    def is_file(self) -> bool:
        return self.type in ("file", "files")

    @property
    def is_optional(self) -> bool:
        return "default" in self.model_fields_set or self.required is False

    @property
    def value_if_left_out(self) -> Any:
        return [] if self.type == "files" else self.default


class McpServer(JsonModel):
    """An MCP server is a program to start, or a URL."""

    # Only `sse`, the older transport for a URL, has to be given. Other MCP clients write the rest.
    type: Annotated[
        Annotated[
            Literal["stdio", "http", "streamable-http", "streamable_http", "sse"],
            AnyCase,
        ]
        | None,
        MORE,
        only_if(url=True),
    ] = Field(None, title="Transport", description="Only `sse` has to be given.")
    command: Annotated[str, one_of("Connection", "Start a program")] = Field(
        "", description="Such as `python` or `npx`."
    )
    args: Annotated[tuple[LenientStr, ...], only_if(command=True), WORDS] = Field(
        (), title="Arguments"
    )
    env: Annotated[dict[Key, LenientStr] | None, only_if(command=True)] = Field(
        None, title="Environment", description="Write a secret as `${NAME}`."
    )
    url: Annotated[str, one_of("Connection", "Call a URL")] = ""
    headers: Annotated[dict[Key, LenientStr] | None, only_if(url=True)] = Field(
        None, description="Write a secret as `${NAME}`."
    )
    timeout: Annotated[Seconds | None, MORE] = Field(
        None, description="Seconds to start, and for each call."
    )

    def texts(self) -> Iterator[tuple[tuple[str | int, ...], str]]:
        """Yields each value that may hold a `${NAME}`, with its path in this object."""
        yield ("command",), self.command
        yield ("url",), self.url
        for index, text in enumerate(self.args):
            yield ("args", index), text
        for name, text in (self.env or {}).items():
            yield ("env", name), text
        for name, text in (self.headers or {}).items():
            yield ("headers", name), text


class KnowledgeSpec(JsonModel):
    """A knowledge base has documents, or a function that searches a store of your own."""

    files: Annotated[Refs, one_of("Source", "Documents"), picker("path")] = Field(
        (), title="Documents", description="Files, folders or globs."
    )
    embedding: Annotated[
        ModelConfig | None,
        only_if(files=True),
        only_fields(
            "provider", "model", "baseUrl", "apiKeyEnvVar", "params", "timeout"
        ),
    ] = Field(
        None,
        title="Embedding model",
        description="With one, it is also searched by meaning.",
    )
    retriever: Annotated[
        str, one_of("Source", "A Python function"), python_picker("retriever")
    ] = Field("", description="It is given the query.")
    description: str = Field(
        "", description="A model that has it as a tool reads this."
    )


class Defaults(JsonModel):
    """These settings apply to the nodes that have none of their own."""

    llm: ModelConfig | None = Field(
        None,
        alias="modelConfig",
        title="Default model",
        description="For the nodes that name none.",
    )


class NodeData(JsonModel):
    """This says what a node does."""

    label: LenientStr = ""
    config: dict[str, Any] | None = None
    children: tuple[str, ...] = ()


class NodeEntry(JsonModel):
    """A node is a box on the canvas."""

    ignored = _DISPLAY_FIELDS | frozenset(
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
    """This says when an edge is followed."""

    label: Annotated[LenientStr, UNUSUAL] = Field(
        "", description="In place of the edge's own label."
    )
    condition: Condition = Field("", description="It is followed only if this holds.")
    output_key: Annotated[str, UNUSUAL] = Field(
        "", description="The source's `outputKey`."
    )
    max_iterations: Count | None = Field(None, description="The most rounds in all.")


class EdgeEntry(JsonModel):
    """An edge is an arrow on the canvas."""

    ignored = _DISPLAY_FIELDS | frozenset(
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
    """A canvas is a drawn agent workflow."""

    ignored = frozenset(["$schema", "viewport", "createdAt", "updatedAt"])
    keeps_empty = frozenset(["files"])

    id: Annotated[str, MORE] = Field(
        "", description="Tells it from a canvas of the same name."
    )
    name: str = Field(description="It also names the package.")
    description: str = ""
    root_agent_id: Annotated[str, NODE_ID] = Field(
        title="First node", description="Where each turn starts."
    )
    # These five are read entry by entry, so that one bad entry hides no other error.
    nodes: tuple[Any, ...]
    edges: tuple[Any, ...] = ()
    inputs: Annotated[dict[Key, Any] | None, control("inputs")] = Field(
        None, description="What the caller gives beside the message."
    )
    mcp_servers: dict[Key, Any] | None = Field(
        None, title="MCP servers", description="Servers that models get tools from."
    )
    knowledge: dict[Key, Any] | None = Field(
        None, description="Knowledge bases that nodes and models search."
    )
    defaults: Defaults | None = None
    target: Annotated[
        Annotated[Literal["agents", "workflow"], AnyCase] | None, MORE
    ] = Field(None, description="By default `agents`, if that suffices.")
    max_visits: Annotated[Count, MORE] = Field(
        25, description="Rounds until an endless cycle fails."
    )
    output: Expression = Field(
        "", description="The workflow's result, in place of the last reply."
    )
    persist: Annotated[tuple[Key, ...], MORE, WORDS] = Field(
        (), description="Keys that are kept from one turn to the next."
    )
    requirements: Annotated[tuple[str, ...], MORE, WORDS] = Field(
        (), description="Packages that your Python needs."
    )
    files: Annotated[Refs | None, MORE, picker("path")] = Field(
        None,
        title="Data files",
        description="Files, folders or globs that your Python reads.",
    )
