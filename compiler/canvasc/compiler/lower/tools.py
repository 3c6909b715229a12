"""Lowers a model's built-in tools, and the tools that it gets from MCP servers."""

from collections.abc import Iterator
from dataclasses import replace

from ..analysis import Analysis
from ..canvas.model import Node
from ..ir import module as ir
from ..ir.tools import Builtin, McpServer, McpTools, Script
from ..nodes.mcp import McpConfig
from .names import Namer, identifier


class ToolLowering:
    """Lowers the tools of one canvas, whose models share each MCP server."""

    def __init__(self, analysis: Analysis, namer: Namer) -> None:
        self._analysis, self._namer = analysis, namer
        self._servers: dict[str, McpServer] = {}

    def of(self, node: Node, is_agent_tool: bool) -> Iterator[Builtin | McpTools]:
        filters: dict[str, list[str]] = {}
        for tool in self._analysis.fields[node].tools:
            if tool.kind == "builtin":
                yield Builtin(tool.name)
            elif tool.kind == "mcp":
                filters.setdefault(tool.name, []).append(tool.only)
        for name, only in filters.items():
            yield McpTools(
                self.server(name), tuple(only) if all(only) else (), is_agent_tool
            )

    def with_server_tool(self, call: ir.Call, node: Node) -> ir.Call:
        """Gives the call of an `mcp` node the tool that it names."""
        if not isinstance(config := node.config, McpConfig):
            return call
        tool = McpTools(self.server(config.server), (config.tool,), leaves_open=False)
        return replace(call, arguments={"tools": [tool], **call.arguments})

    def server(self, name: str) -> McpServer:
        if name not in self._servers:
            server = self._analysis.canvas.servers[name]
            scripts = self._analysis.scripts
            top = self._analysis.source.user_code.scripts_layout.top
            settings = server.model_dump(exclude={"type"}) | {
                "args": [
                    Script(f"{top}/{scripts[word]}") if word in scripts else word
                    for word in server.args
                ]
            }
            settings["uses_sse"] = server.type == "sse"
            variable = self._namer.shared_variable(
                identifier(f"{name} server", start="mcp_")
            )
            given = {field: value for field, value in settings.items() if value}
            self._servers[name] = McpServer(variable, {"name": name, **given})
        return self._servers[name]
