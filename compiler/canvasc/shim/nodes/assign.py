"""A `custom` node sets keys: with `set` from templates, or with `assign` from expressions.

With `unset` it takes keys away again.
"""

from collections.abc import Sequence
from typing import Any

from google.adk.agents import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from pydantic import Field

from ..core.events import new_event
from ..core.formulas import evaluated
from ..core.state import State, clearing
from .leaf import LeafAgent, filled


class SetAgent(LeafAgent):
    """Sets all of `values` at once, each filled in from the state before the node."""

    # `adk web` fails on a field that it cannot write as JSON, unless it is excluded.
    values: dict[str, Any] = Field(exclude=True)

    async def work(self, context: ReadonlyContext) -> Any:
        return await filled(self.values, context)

    def event_for(self, ctx: InvocationContext, result: Any) -> Event:
        return new_event(ctx, self.name, writes=result)


class AssignAgent(SetAgent):
    """Does the same, where each of `values` is an expression."""

    async def work(self, context: ReadonlyContext) -> Any:
        return evaluated(self.values, State(context.state))


class UnsetAgent(LeafAgent):
    """Makes `keys` unset, as they were before any node wrote them."""

    keys: Sequence[str]

    async def work(self, context: ReadonlyContext) -> None:
        return None

    def event_for(self, ctx: InvocationContext, result: Any) -> Event:
        event = new_event(ctx, self.name)
        for key in self.keys:
            event.actions.state_delta.update(clearing(key))
        return event
