"""With `handoff: "stay"`, a conversation stays with the model that it was last handed to.

Such a family runs as a loop. `ActiveAgent` picks a model, and `HandoffCheck` goes round
again if that has handed off to another of them. Both read the session's events, so the
state has no key for it.
"""

from collections.abc import Sequence
from contextlib import aclosing
from typing import ClassVar

from google.adk.agents import InvocationContext

from ..core.agent_tree import Role
from ..core.errors import node_id
from ..core.events import Events, Notes, is_request, latest_first, new_event, notes_on
from ..core.transcript import conversation_of
from .exits import is_exit
from .handoffs import Dispatcher
from .node_agent import NodeAgent


class ActiveAgent(Dispatcher):
    """Chooses among `names`, which are the parent's and then those that stay."""

    family: str
    # These sub-agents answer once, and then the parent has the conversation again.
    others: Sequence[str] = ()
    # These of `names` may hand off, but have the conversation only until one has answered.
    answer_once: Sequence[str] = ()

    def target(self, ctx: InvocationContext) -> str:
        return _active_model(ctx, self)


class HandoffCheck(NodeAgent):
    """Takes the route "again" after a handoff to one of `names`, and otherwise "on".

    A `Handoff` may follow it, to run what was drawn after the model that has answered,
    or a sub-agent that does not stay.
    """

    canvasc_role: ClassVar[Role] = Role.HANDOFF_CHECK

    family: str
    names: Sequence[str]
    others: Sequence[str] = ()
    answer_once: Sequence[str] = ()

    def chosen(self, ctx: InvocationContext) -> tuple[str, str | None] | None:
        """Returns the id of the node that has just run, and the name that it has handed off to."""
        for event in latest_first(ctx):
            notes = notes_on(event)
            if event.author == self.name:
                break
            if "ends_run" in notes and notes.get("family") == self.family:
                return node_id(event.author), notes.get("handoff")
        return None

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        _, target = self.chosen(ctx) or (None, None)
        if target in self.names:
            yield new_event(ctx, self.name, route="again")
            return
        notes: Notes = {"ends_run": True}
        if target and target in self.others:
            notes["handoff"] = target
        else:
            notes["handoff"] = _active_model(ctx, self)
        if self.answer_once:
            notes["answered_for"] = self.names[0]
        yield new_event(ctx, self.name, notes=notes, route="on")


class HandoffLoop(NodeAgent):
    """Runs its two sub-agents, an ActiveAgent and a HandoffCheck, until a model has answered."""

    canvasc_role: ClassVar[Role] = Role.HANDOFF_LOOP

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        route: object = "again"
        while route == "again":
            for child in self.sub_agents:
                has_exited = False
                async with aclosing(child.run_async(ctx)) as events:
                    async for event in events:
                        has_exited = has_exited or is_exit(event)
                        if event.author == child.name:
                            route = event.actions.route
                        yield event
                if has_exited:
                    return


def _active_model(ctx: InvocationContext, loop: ActiveAgent | HandoffCheck) -> str:
    """Returns the name of the model that has the conversation."""
    parent, has_answered = loop.names[0], False
    for event in reversed(conversation_of(ctx)):
        notes = notes_on(event)
        if is_request(event) or notes.get("answered_for") == parent:
            has_answered = True
        if notes.get("family") != loop.family:
            continue
        target = notes.get("handoff")
        if target in loop.names and not (has_answered and target in loop.answer_once):
            return notes["handoff"]
        if target in loop.others:
            break
    return parent
