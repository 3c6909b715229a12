"""Makes the searches of a mock run go by keyword alone, so that they call no service."""

import copy
from typing import Any

from google.adk.agents import BaseAgent

from ..adk_compat import copy_with


def without_embeddings(agent: BaseAgent) -> BaseAgent:
    """Changes a copy of a `retrieve` node, or of a model with a knowledge base as a tool."""
    if _uses_embeddings(agent):
        return copy_with(agent, uses_embeddings=False)
    tools = getattr(agent, "tools", ())
    if not any(map(_uses_embeddings, tools)):
        return agent
    return copy_with(agent, tools=[_by_keyword(tool) for tool in tools])


def _by_keyword(tool: Any) -> Any:
    if _uses_embeddings(tool):
        tool = copy.copy(tool)
        tool.uses_embeddings = False
    return tool


def _uses_embeddings(searcher: object) -> bool:
    return getattr(searcher, "uses_embeddings", False)
