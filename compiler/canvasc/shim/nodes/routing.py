"""Running the branch that the user's router function names."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext

from ..core.errors import Unusable, blamed_on
from ..core.events import Events, new_event
from ..core.functions import call, state_for
from ..workflow.places import places
from .branching import run_branch

END = "END"


@dataclass(frozen=True)
class Router:
    function: Callable[..., Any]
    # The sub-agent for each answer of the function, or None to run none.
    routes: Mapping[str, str | None]
    reads: Sequence[str] | None = None

    def ends_workflow(self, answer: Any) -> bool:
        """If not, the answer is one of `routes`."""
        if answer not in [*self.routes, END]:
            known = ", ".join(map(repr, {**self.routes, END: None}))
            raise Unusable(f"its router returned {answer!r}, which is none of {known}")
        return answer not in self.routes


async def run_routed(
    agent: BaseAgent, ctx: InvocationContext, router: Router
) -> Events:
    with blamed_on(agent.name):
        state = copy.deepcopy(state_for(agent, ctx, router.reads))
        answer = await call(router.function, state, ctx)
        ends_workflow = router.ends_workflow(answer)
    if places():
        # In a Workflow, the answers stand for routes.
        yield new_event(ctx, agent.name, route=router.routes[answer])
        return
    if ends_workflow:
        yield new_event(ctx, agent.name, notes={"ends_workflow": True})
        return
    branch = run_branch(agent.name, agent.sub_agents, router.routes[answer], ctx)
    async with aclosing(branch) as events:
        async for event in events:
            yield event
