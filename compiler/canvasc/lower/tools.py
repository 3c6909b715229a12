"""Lowering a model's tools, but for the agents among them."""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..ir.tools import Builtin, HandOverTool, McpServer, McpTools, Script
from .names import Namer, Scope, identifier


class ToolLowering:
    def __init__(self, analysis: Analysis, namer: Namer) -> None:
        self._analysis, self._namer = analysis, namer
        self._servers: dict[str, McpServer] = {}

    def of(
        self, node: Node, is_helper: bool
    ) -> Iterator[Builtin | McpTools | HandOverTool]:
        filters: dict[str, list[str]] = {}
        for tool in self._analysis.contents[node].tools:
            if tool.kind == "builtin":
                yield Builtin(tool.name)
            elif tool.kind == "mcp":
                filters.setdefault(tool.name, []).append(tool.only)
        for name, only in filters.items():
            yield McpTools(
                self._server(name), tuple(only) if all(only) else (), is_helper
            )
        if targets := [child.node for child in self._analysis.wiring.sub_agents(node)]:
            described = (
                target.config.description or target.label for target in targets
            )
            yield HandOverTool(
                dict(zip(hand_over_names(targets), described, strict=True))
            )

    def _server(self, name: str) -> McpServer:
        if name not in self._servers:
            server, scripts = (
                self._analysis.canvas.servers[name],
                self._analysis.scripts,
            )
            settings = server.model_dump(exclude={"type"}) | {
                "args": [Script(scripts[a]) if a in scripts else a for a in server.args]
            }
            variable = self._namer.variable(identifier(f"{name} server", start="mcp_"))
            given = {field: value for field, value in settings.items() if value}
            self._servers[name] = McpServer(variable, {"name": name, **given})
        return self._servers[name]


def hand_over_names(targets: list[Node]) -> list[str]:
    """They are in the prompt, so they cannot depend on which agents a target has."""
    scope = Scope(frozenset(["on"]), "_agent")
    return [
        scope.claim(identifier(n.label, n.id, n.type, start="node_")) for n in targets
    ]
