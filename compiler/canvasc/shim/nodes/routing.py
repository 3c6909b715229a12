"""A condition node whose branch is named by a function of the user's."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, ClassVar

from google.adk.agents import InvocationContext
from pydantic import Field

from ..core.agent_tree import Role
from ..core.errors import Unusable, blamed_on
from ..core.events import Events, new_event
from ..core.functions import call, state_for
from .branching import take_branch
from .node_agent import NodeAgent

END = "END"


@dataclass(frozen=True)
class Router:
    """A router is the user's function, with the meaning of each of its answers."""

    function: Callable[..., Any]
    routes: Mapping[str, str | None]
    reads: Sequence[str] | None = None

    def ends_workflow(self, answer: Any) -> bool:
        """Returns False for one of `routes` and True for END. Any other answer fails."""
        if answer not in [*self.routes, END]:
            known = ", ".join(map(repr, {**self.routes, END: None}))
            raise Unusable(f"its router returned {answer!r}, which is none of {known}")
        return answer not in self.routes


class RouterAgent(NodeAgent):
    """Calls `function`, and takes the branch that `routes` has for its answer."""

    canvasc_role: ClassVar[Role] = Role.ROUTER

    # `adk web` fails on a field that it cannot write as JSON, unless it is excluded.
    function: Callable[..., Any] = Field(exclude=True)
    # Each answer maps to a sub-agent's name, to None for no branch, or in a Workflow to a route.
    routes: Mapping[str, str | None]
    # The function is given these keys. With None, it is given the whole state.
    reads: Sequence[str] | None = None

    def router(self) -> Router:
        """Every runtime gets the function from here, so that a mock can replace it."""
        return Router(self.function, self.routes, self.reads)

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        router = self.router()
        with blamed_on(self.name):
            state = copy.deepcopy(state_for(self, ctx, router.reads))
            answer = await call(router.function, state, ctx)
            ends_workflow = router.ends_workflow(answer)
        if ends_workflow:
            yield new_event(ctx, self.name, notes={"ends_workflow": True})
            return
        async with aclosing(take_branch(self, router.routes[answer], ctx)) as events:
            async for event in events:
                yield event
