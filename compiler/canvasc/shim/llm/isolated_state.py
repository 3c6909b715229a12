"""The feature that keeps a model and its tools apart from the branches beside it.

`core.isolation` explains why, and does the work.
"""

from contextlib import aclosing

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.flows.llm_flows.base_llm_flow import BaseLlmFlow

from ..core.errors import blamed_on
from ..core.events import Events
from ..core.isolation import check_no_clash, isolated, note_writes
from ..core.state import unchecked_writers
from .model_run import ModelRun


class IsolatedState(ModelRun):
    """A run in a package where some node's writes are unknown to the compiler."""

    _has_own_session = False

    @classmethod
    def applies_to(cls, agent: LlmAgent) -> bool:
        return bool(unchecked_writers)

    async def run_agent(self, parent_context: InvocationContext) -> Events:
        ctx = isolated(parent_context.model_copy(update={"agent": self.agent}))
        self._has_own_session = ctx.session is not parent_context.session
        async with aclosing(super().run_agent(ctx)) as events:
            async for event in events:
                if self.agent.name in unchecked_writers:
                    with blamed_on(self.agent.name):
                        note_writes(event, ctx)
                yield event
                check_no_clash(event, ctx)

    def adjust(self, flow: BaseLlmFlow, agent: LlmAgent) -> None:
        super().adjust(flow, agent)
        if self._has_own_session:
            # It would log its summary in a copy of the session. One follows the turn anyway.
            flow.remove_request_processor("compaction")
