"""Lets a node leave a loop or the workflow early.

An exit is a flag on an event: ADK's `escalate` for a loop, a note for the workflow.
Each container between the exit and what it leaves sees the event go by, lets the child
that sent it finish, and starts no other. So a parallel branch that exits does not cut
its siblings short, and what runs never depends on timing.
"""

from contextlib import aclosing
from typing import ClassVar, Literal

from google.adk.agents import InvocationContext, SequentialAgent
from google.adk.events import Event

from ..core.agent_tree import Role
from ..core.errors import blamed_on
from ..core.events import Condition, Events, new_event, notes_on
from ..core.isolation import isolated
from ..core.state import State
from .node_agent import NodeAgent


class ExitAgent(NodeAgent):
    """Leaves the innermost loop or the workflow: always, or if `when` holds."""

    canvasc_role: ClassVar[Role] = Role.EXIT

    scope: Literal["loop", "workflow"]
    when: Condition | None = None

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        with blamed_on(self.name):
            stays = self.when and not self.when(State(isolated(ctx).session.state))
        if stays:
            yield new_event(ctx, self.name)
        elif self.scope == "workflow":
            yield new_event(ctx, self.name, notes={"ends_workflow": True})
        else:
            event = new_event(ctx, self.name)
            event.actions.escalate = True
            yield event


class ExitableSequentialAgent(SequentialAgent):
    """This SequentialAgent skips its remaining children after an exit."""

    canvasc_role: ClassVar[Role] = Role.EXITABLE_SEQUENCE

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        exited = False
        for child in self.sub_agents:
            async with aclosing(child.run_async(ctx)) as events:
                async for event in events:
                    exited = exited or is_exit(event)
                    yield event
            if exited:
                return


def is_exit(event: Event) -> bool:
    return bool(event.actions.escalate or notes_on(event).get("ends_workflow"))
