"""Changes the searches of a mock run, so that they call no service and the run finishes."""

import copy
from collections.abc import Sequence
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.agents.readonly_context import ReadonlyContext

from ..adk_compat import copy_with
from .placeholders import MockConstraint


def without_embeddings(agent: BaseAgent) -> BaseAgent:
    """Changes a copy of a `retrieve` node, or of a model with a knowledge base as a tool."""
    if _uses_embeddings(agent):
        return copy_with(agent, uses_embeddings=False)
    tools = getattr(agent, "tools", ())
    if not any(map(_uses_embeddings, tools)):
        return agent
    return copy_with(agent, tools=[_by_keyword(tool) for tool in tools])


def with_enough_passages(
    agent: BaseAgent, node: str, constraints: Sequence[MockConstraint]
) -> BaseAgent:
    """Makes a copy of a `retrieve` node add placeholders for the passages that it lacks.

    A made-up query seldom matches a document, and then `{found[0].content}` would fail.
    """
    retrieve: Any = agent
    lengths = [other for _, test, other in constraints if test == "len>="]
    if not (lengths and hasattr(agent, "top_k")):
        return agent
    needed = min(max(lengths), retrieve.top_k)
    may_find_none = any(test == "tested" for _, test, _ in constraints)
    passage = {"content": f"Mock result from {node}.", "source": "mock", "score": 0}

    async def work(context: ReadonlyContext) -> Any:
        found = await retrieve.work(context)
        if may_find_none and not found:
            return found
        return found + [dict(passage) for _ in range(needed - len(found))]

    return copy_with(agent, work=work)


def _by_keyword(tool: Any) -> Any:
    if _uses_embeddings(tool):
        tool = copy.copy(tool)
        tool.uses_embeddings = False
    return tool


def _uses_embeddings(searcher: object) -> bool:
    return getattr(searcher, "uses_embeddings", False)
