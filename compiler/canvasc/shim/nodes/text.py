"""A `template` node renders a text from the state."""

from typing import ClassVar

from google.adk.agents.readonly_context import ReadonlyContext

from ..core.template import Template
from .leaf import LeafAgent


class TemplateAgent(LeafAgent):
    canvasc_is_scriptable: ClassVar[bool] = True

    template: Template

    async def work(self, context: ReadonlyContext) -> str:
        return await self.template(context)
