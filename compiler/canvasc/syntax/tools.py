"""The entries of a model's `tools`."""

from typing import Literal, NamedTuple

from ..canvas.configs import LlmConfig
from ..canvas.model import Node
from ..diagnostics import JsonPath


class Tool(NamedTuple):
    kind: Literal["builtin", "function", "mcp", "agent"]
    # A built-in's name, a REF, a server's name or a node's id.
    name: str
    path: JsonPath
    # Of a server's tools, the one that is meant. Empty for all of them.
    only: str = ""


def tools_of(node: Node) -> list[Tool]:
    """An entry that is given twice counts once."""
    tools: dict[str, Tool] = {}
    if isinstance(node.config, LlmConfig):
        for index, text in enumerate(node.config.tools):
            tools.setdefault(text, _tool(text, node.field("tools", index)))
    return list(tools.values())


def _tool(text: str, path: JsonPath) -> Tool:
    prefix, colon, rest = (part.strip() for part in text.partition(":"))
    if not colon:
        return Tool("builtin", text, path)
    if prefix == "mcp":
        server, _, only = (part.strip() for part in rest.partition("/"))
        return Tool("mcp", server, path, only)
    return (
        Tool("agent", rest, path) if prefix == "agent" else Tool("function", text, path)
    )
