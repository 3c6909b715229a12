"""Runs the hand-written agent of an `agentClass` node, and checks the keys that it writes."""

from collections.abc import Sequence
from contextlib import aclosing
from typing import Any, ClassVar

from google.adk.agents import InvocationContext

from ..core.agent_tree import Role
from ..core.errors import HAND_WRITTEN_CANNOT_WAIT, Unusable, blamed_on
from ..core.events import Events, new_event
from ..core.hand_written import addressed, revealed_context
from ..core.isolation import isolated
from ..core.state import State, drop_cleared
from .node_agent import NodeAgent
from .step import check_outputs


class CheckedAgent(NodeAgent):
    """Runs its one sub-agent, which must write the keys in `outputs` and no others."""

    canvasc_role: ClassVar[Role] = Role.OWN_AGENT

    outputs: Sequence[str] = ()
    # It is true if its words are the workflow's reply, and so are said to the user.
    gives_reply: bool = False

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        (agent,) = self.sub_agents
        # It reads the session's state itself, where an unset key would be None.
        drop_cleared(ctx.session.state)
        writes: dict[str, Any] = {}
        inner = revealed_context(isolated(ctx))
        with blamed_on(agent.name):
            async with aclosing(agent.run_async(inner)) as events:
                async for event in events:
                    if event.error_code and not event.content:
                        detail = event.error_message or "no reply"
                        raise Unusable(f"{detail} ({event.error_code})")
                    if event.long_running_tool_ids:
                        raise Unusable(HAND_WRITTEN_CANNOT_WAIT)
                    if not event.partial:
                        writes |= event.actions.state_delta
                        inner.session.events.append(event)
                        inner.session.state.update(event.actions.state_delta)
                    yield addressed(event, self.gives_reply)
            check_outputs(self.outputs, writes, State(ctx.session.state))
        # After a pause, ADK runs a node again that has left no event.
        yield new_event(ctx, self.name)
