"""A ParallelAgent with a `maxConcurrency`, for the target `agents`."""

import asyncio
from contextlib import aclosing
from typing import ClassVar

from google.adk.agents import BaseAgent, InvocationContext, ParallelAgent

from ..core.agent_tree import Role
from ..core.events import Events


class LimitedParallelAgent(ParallelAgent):
    """Runs `max_concurrency` branches at once, and begins the next when one has ended."""

    canvasc_role: ClassVar[Role] = Role.PARALLEL

    max_concurrency: int

    def _run_async_impl(self, ctx: InvocationContext) -> Events:
        slots = asyncio.Semaphore(self.max_concurrency)
        branches = [_QueuedBranch(agent, slots) for agent in self.sub_agents]
        queued = self.model_copy(update={"sub_agents": branches})
        return ParallelAgent._run_async_impl(queued, ctx)


class _QueuedBranch:
    """This stands in for a sub-agent in one run, and starts it when a slot is free."""

    def __init__(self, agent: BaseAgent, slots: asyncio.Semaphore) -> None:
        self.name, self._agent, self._slots = agent.name, agent, slots

    async def run_async(self, ctx: InvocationContext) -> Events:
        await self._slots.acquire()
        async with aclosing(self._agent.run_async(ctx)) as events:
            async for event in events:
                yield event
        # A failure keeps its slot, so that no branch begins before ADK cancels them all.
        self._slots.release()
