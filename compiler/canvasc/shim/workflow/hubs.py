"""The nodes of a hub or a role-play, whose messages only their members can see.

Such a part of a Workflow is a conversation scope, and is named after the node that opens
it. Each node's position names its scopes, and `GraphTranscript` leaves out the rest.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from google.adk.agents import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext

from ..core.agent_tree import Role
from ..core.errors import blamed_on
from ..core.events import Events, Notes, new_event
from ..core.isolation import isolated
from ..core.state import State, as_text
from ..core.template import Template
from ..core.transcript import whole_messages
from ..nodes.node_agent import NodeAgent
from .graph_transcript import GraphTranscript
from .positions import positions


class Broadcast(NodeAgent):
    """Adds a message that is no agent's reply. Models are shown it as a user's turn."""

    canvasc_role: ClassVar[Role] = Role.HELPER

    message: Template

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        text = await self.message(ReadonlyContext(isolated(ctx)))
        yield new_event(ctx, self.name, text=text, notes={"is_plain": True})


class Membership(NodeAgent):
    """Changes who is in its scope, by the ids of their nodes."""

    canvasc_role: ClassVar[Role] = Role.HELPER

    add: Sequence[str] = ()
    remove: Sequence[str] = ()

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        changes = dict.fromkeys(self.add, True) | dict.fromkeys(self.remove, False)
        notes: Notes = {"members": changes}
        if self.name in positions()[self.name].scopes:
            # It opens the scope, which the canvas of a later turn may no longer have.
            notes["private_nodes"] = [
                name for name, at in positions().items() if self.name in at.scopes
            ]
        yield new_event(ctx, self.name, notes=notes)


class IfPresent(NodeAgent):
    """Takes the route "present" or "absent" for the member that it stands before."""

    canvasc_role: ClassVar[Role] = Role.HELPER

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        route = "present" if GraphTranscript(ctx).is_present else "absent"
        yield new_event(ctx, self.name, route=route)


class HubTranscript(NodeAgent):
    """Follows a scope, and gives `output`, or else all that was said in there.

    With neither `output` nor `output_key`, no later model is shown any of it.
    """

    canvasc_role: ClassVar[Role] = Role.HUB_TRANSCRIPT

    scope: str
    # The transcript calls these agents by their labels, and the others by their names.
    speakers: Mapping[str, str] = {}
    output: Callable[[State], Any] | None = None
    output_key: str | None = None

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        messages = whole_messages(GraphTranscript(ctx).said_in(self.scope))
        said = [
            {"speaker": self.speakers.get(event.author, event.author), "content": text}
            for event, text in messages
        ]
        writes = {self.output_key: said} if self.output_key else {}
        value: Any = said
        if self.output:
            with blamed_on(self.name):
                value = self.output(State(isolated(ctx).session.state | writes))
        is_shared = bool(self.output or self.output_key)
        notes: Notes = {"output": value, "is_private": not is_shared}
        shown = as_text(value) if is_shared else ""
        yield new_event(ctx, self.name, text=shown, writes=writes, notes=notes)
