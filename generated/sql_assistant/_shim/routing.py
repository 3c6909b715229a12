"""Running the branch that the user's router function names."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext

from .branching import run_branch
from .errors import Unusable, blamed_on
from .events import Events, new_event
from .functions import call, state_for

END = "END"


async def run_routed(
    agent: BaseAgent,
    ctx: InvocationContext,
    router: Callable[..., Any],
    routes: Mapping[str, str | None],
    reads: Sequence[str] | None = None,
) -> Events:
    """`routes` has the sub-agent for each answer of `router`. END ends the workflow."""
    with blamed_on(agent.name):
        answer = await call(router, state_for(agent, ctx, reads), ctx)
        if answer not in [*routes, END]:
            known = ", ".join(map(repr, [*routes, END]))
            raise Unusable(f"its router returned {answer!r}, which is none of {known}")
    if answer not in routes:
        yield new_event(ctx, agent.name, notes={"ends_workflow": True})
        return
    branch = run_branch(agent.name, agent.sub_agents, routes[answer], ctx)
    async with aclosing(branch) as events:
        async for event in events:
            yield event
