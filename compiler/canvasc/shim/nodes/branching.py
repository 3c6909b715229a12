"""A condition node, which chooses one of its branches from the state."""

from collections.abc import Callable
from contextlib import aclosing
from typing import Any, ClassVar

from google.adk.agents import BaseAgent, InvocationContext
from pydantic import Field

from ..core.agent_tree import Role
from ..core.errors import blamed_on
from ..core.events import Events, new_event
from ..core.isolation import isolated
from ..core.state import State
from .node_agent import NodeAgent

Choose = Callable[[State], str | None]


class ConditionAgent(NodeAgent):
    """Runs the sub-agent whose name `choose` returns, or none if it returns None.

    In a Workflow it has no sub-agents, and `choose` returns the route to take.
    """

    canvasc_role: ClassVar[Role] = Role.CONDITION

    # `adk web` fails on a field that it cannot write as JSON, unless it is excluded.
    choose: Choose = Field(exclude=True)

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        with blamed_on(self.name):
            chosen = self.choose(State(isolated(ctx).session.state))
        async with aclosing(take_branch(self, chosen, ctx)) as events:
            async for event in events:
                yield event


def router(name: str, **fields: Any) -> Callable[[Choose], ConditionAgent]:
    """Makes a function of the state into a ConditionAgent. `fields` are a BaseAgent's."""
    return lambda choose: ConditionAgent(name=name, choose=choose, **fields)


async def take_branch(
    agent: BaseAgent, chosen: str | None, ctx: InvocationContext
) -> Events:
    """Runs the chosen sub-agent. For an agent that has none, `chosen` is a route."""
    yield new_event(ctx, agent.name, route=None if agent.sub_agents else chosen)
    for branch in agent.sub_agents:
        if branch.name == chosen:
            async with aclosing(branch.run_async(ctx)) as events:
                async for event in events:
                    yield event
