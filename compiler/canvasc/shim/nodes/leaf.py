"""Simple nodes share this base class, so that mocks and recording intercept one method."""

from typing import Any, ClassVar

from google.adk.agents import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event

from ..core.agent_tree import Role
from ..core.errors import blamed_on, manifest
from ..core.events import Events, Notes, new_event
from ..core.isolation import isolated
from ..core.side_effects import start_once
from ..core.state import State, as_text
from ..core.template import Template
from .node_agent import NodeAgent


class LeafAgent(NodeAgent):
    """A leaf computes one result from the state, and needs nothing of the conversation.

    A subclass declares the node's fields and implements `work`. The result joins the
    conversation and fills `output_key`. Any exception fails the node, and names it.
    """

    canvasc_role: ClassVar[Role] = Role.LEAF

    output_key: str | None = None

    @property
    def is_safe_to_repeat(self) -> bool:
        """Unless its class knows better, a node whose spec says "external" is not."""
        external = manifest().get("external", {}).get(self.name)
        return not external or external["result"] is None

    async def work(self, context: ReadonlyContext) -> Any:
        """Returns the node's result, which has to be JSON data."""
        raise NotImplementedError

    def event_for(self, ctx: InvocationContext, result: Any) -> Event:
        """Returns the event that records the result, whether it is real or scripted."""
        writes = {self.output_key: result} if self.output_key else {}
        notes: Notes = {} if result is None else {"output": result}
        return new_event(
            ctx, self.name, text=as_text(result), writes=writes, notes=notes
        )

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        with blamed_on(self.name):
            if not self.is_safe_to_repeat:
                await start_once(self.name)
            result = await self.work(ReadonlyContext(isolated(ctx)))
        yield self.event_for(ctx, result)


async def filled(value: Any, context: ReadonlyContext) -> Any:
    """Returns the value with each template rendered and each expression evaluated."""
    if isinstance(value, Template):
        return await value(context)
    if isinstance(value, dict):
        return {key: await filled(item, context) for key, item in value.items()}
    if isinstance(value, list):
        return [await filled(item, context) for item in value]
    if callable(value):
        return value(State(context.state))
    return value
