"""Closing toolsets, and so stopping MCP servers, when no turn needs them any longer."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.tools.base_toolset import BaseToolset

from ...shim.core.threads import uninterrupted

_turns_using: Counter[int] = Counter()


def toolsets_of(agents: Iterable[BaseAgent]) -> list[Any]:
    """For the shim's, the server behind it."""
    tools = (tool for agent in agents for tool in getattr(agent, "tools", ()))
    found = (getattr(t, "server", t) for t in tools if isinstance(t, BaseToolset))
    return list({id(one): one for one in found}.values())


@asynccontextmanager
async def in_use(toolsets: list[Any]) -> AsyncIterator[None]:
    _turns_using.update(map(id, toolsets))
    try:
        yield
    finally:
        _turns_using.subtract(map(id, toolsets))
        for unused in (one for one in toolsets if not _turns_using[id(one)]):
            _turns_using.pop(id(unused), None)
            await uninterrupted(asyncio.shield(unused.close()))
