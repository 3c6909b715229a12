"""The entries of a model's `tools`."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..canvas.model import Node
from ..diagnostics import JsonPath
from ..nodes.llm import LlmConfig


class Tool(NamedTuple):
    kind: Literal["builtin", "function", "mcp", "agent"]
    # A built-in's name, a REF, a server's name or a node's id.
    name: str
    path: JsonPath
    # Of a server's tools, the one that is meant. Empty for all of them.
    only: str = ""

    @property
    def short_name(self) -> str:
        """It is empty for all the tools of a server."""
        return self.only if self.kind == "mcp" else re.split("[:.]", self.name)[-1]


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


def find_tool(name: str, tools: Sequence[Tool]) -> Tool | None:
    """The tool that an entry of `confirm` names, as in `tools` or by its last word."""
    wanted = _tool(name, ())
    exact = (
        t for t in tools if t.name == wanted.name and t._replace(path=()) == wanted
    )
    short = (t for t in tools if t.short_name == name)
    return next(exact, None) or next(short, None)
