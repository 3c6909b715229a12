"""An `mcp` node calls one tool of an MCP server, with no model."""

from typing import Annotated

from pydantic import Field

from ..ir.schemas import SERVICE_DATA, TEXT, Property, Record
from .config import Config
from .field_types import Formula, Mark
from .form_hints import keys_from, picker
from .spec import NodeSpec

_RESULT_FIELDS = {"text": TEXT, "json": SERVICE_DATA}
_RESULT = Record(
    "ToolResult",
    "",
    {name: Property(type_, True, "", None) for name, type_ in _RESULT_FIELDS.items()},
    extra="forbid",
    keeps_nulls=True,
)


class McpConfig(Config):
    """A call of one tool of an MCP server."""

    server: Annotated[str, Mark.REQUIRED, picker("mcp-server")] = Field(
        "", description="One of the canvas's MCP servers."
    )
    tool: Annotated[str, Mark.REQUIRED, picker("mcp-tool")] = Field("")
    arguments: Annotated[dict[str, Formula] | None, keys_from("tool")] = Field(
        None, description="As expressions. A null one is left out."
    )
    output_key: str = Field("", description="Gets `text` and `json`.")


MCP = NodeSpec(
    "mcp",
    McpConfig,
    "Calls a tool of an MCP server.",
    output=_RESULT,
    voice="exact",
    effect="external",
    runs="nodes.mcp_call:McpCallAgent",
    arguments={"arguments": "arguments"},
)
