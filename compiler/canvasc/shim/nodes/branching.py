"""Running the branch that a condition node chooses."""

from contextlib import aclosing
from typing import Protocol

from google.adk.agents import BaseAgent, InvocationContext

from ..core.errors import blamed_on
from ..core.events import Events, new_event
from ..core.isolation import isolated
from ..core.state import State


class Chooser(Protocol):
    name: str
    sub_agents: list[BaseAgent]

    def choose(self, state: State) -> str | None:
        """The name of the sub-agent to run, or None to run none."""


async def run_chosen(agent: Chooser, ctx: InvocationContext) -> Events:
    with blamed_on(agent.name):
        chosen = agent.choose(State(isolated(ctx).session.state))
    async with aclosing(
        run_branch(agent.name, agent.sub_agents, chosen, ctx)
    ) as events:
        async for event in events:
            yield event


async def run_branch(
    author: str, branches: list[BaseAgent], chosen: str | None, ctx: InvocationContext
) -> Events:
    yield new_event(ctx, author)
    for branch in branches:
        if branch.name == chosen:
            async with aclosing(branch.run_async(ctx)) as events:
                async for event in events:
                    yield event


async def take_route(agent: Chooser, ctx: InvocationContext) -> Events:
    """In a Workflow, what is chosen is a route."""
    with blamed_on(agent.name):
        route = agent.choose(State(isolated(ctx).session.state))
    yield new_event(ctx, agent.name, route=route)
