"""A `noop` node does nothing."""

from typing import ClassVar

from google.adk.agents import InvocationContext

from ..core.agent_tree import Role
from ..core.events import Events, new_event
from .node_agent import NodeAgent


class NoopAgent(NodeAgent):
    """Logs an empty event, so that a trace shows that the run came this way."""

    canvasc_role: ClassVar[Role] = Role.NOOP

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        yield new_event(ctx, self.name)
