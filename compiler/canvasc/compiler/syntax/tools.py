"""Parses the entries of a model's `tools`."""

import re
import zlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..canvas.model import Node
from ..diagnostics import JsonPath
from ..nodes.llm import LlmConfig


class Tool(NamedTuple):
    """A tool is one entry of `tools`, such as `tools.py:search` or `mcp:docs/read`."""

    kind: Literal["builtin", "function", "mcp", "agent", "knowledge"]
    # This is a built-in's name, a reference to Python, a node's id, or a server's or a base's name.
    name: str
    path: JsonPath
    # This names one tool of an MCP server. It is empty if the model gets them all.
    only: str = ""

    @property
    def short_name(self) -> str:
        """This is the entry's last word. It is empty for all the tools of an MCP server."""
        if self.kind == "knowledge":
            return _function_name(self.name)
        return self.only if self.kind == "mcp" else re.split("[:.]", self.name)[-1]


def tools_of(node: Node) -> list[Tool]:
    """Returns the node's tools. An entry that is given twice counts once."""
    tools: dict[str, Tool] = {}
    if isinstance(node.config, LlmConfig):
        for index, text in enumerate(node.config.tools):
            tools.setdefault(text, parse_tool(text, node.field("tools", index)))
    return list(tools.values())


def parse_tool(text: str, path: JsonPath) -> Tool:
    prefix, colon, rest = (part.strip() for part in text.partition(":"))
    if not colon:
        return Tool("builtin", text, path)
    if prefix == "mcp":
        server, _, only = (part.strip() for part in rest.partition("/"))
        return Tool("mcp", server, path, only)
    if prefix == "agent":
        return Tool("agent", rest, path)
    if prefix == "knowledge":
        return Tool("knowledge", rest, path)
    return Tool("function", text, path)


def _function_name(base: str) -> str:
    """Returns the name of a knowledge base's tool, in a form that every provider accepts."""
    name = re.sub("[ .]", "_", base)
    if re.fullmatch("[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
        return name
    return f"knowledge_{zlib.crc32(base.encode(errors='replace')):08x}"


def find_tool(name: str, tools: Sequence[Tool]) -> Tool | None:
    """Returns the tool that an entry of `confirm` names, in full or by its short name."""
    wanted = parse_tool(name, ())
    for tool in tools:
        if tool.name == wanted.name and tool._replace(path=()) == wanted:
            return tool
    return next((tool for tool in tools if tool.short_name == name), None)
