"""A node that sets keys from templates."""

from typing import Any, ClassVar

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from pydantic import Field

from ..core.events import Events, new_event
from ..core.isolation import isolated
from ..core.template import Template


class SetAgent(BaseAgent):
    """Sets all of `values` at once, each filled in from the state before the node."""

    canvasc_role: ClassVar[str] = "set"

    # `adk web` fails on a field that it cannot write as JSON, unless it is excluded.
    values: dict[str, Any] = Field(exclude=True)

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        writes = await _filled(self.values, ReadonlyContext(isolated(ctx)))
        yield new_event(ctx, self.name, writes=writes)


async def _filled(value: Any, context: ReadonlyContext) -> Any:
    if isinstance(value, Template):
        return await value(context)
    if isinstance(value, dict):
        return {key: await _filled(item, context) for key, item in value.items()}
    if isinstance(value, list):
        return [await _filled(item, context) for item in value]
    return value
