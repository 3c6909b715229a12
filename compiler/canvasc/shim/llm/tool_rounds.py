"""The feature for a model that has to answer after `max_tool_rounds` rounds of tool calls."""

from typing import Any

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.flows.llm_flows.base_llm_flow import BaseLlmFlow
from google.adk.models.llm_request import LlmRequest
from google.genai.types import (
    FunctionCallingConfig,
    FunctionCallingConfigMode,
    ToolConfig,
)

from ..core.errors import Unusable
from .model_run import ModelRun
from .tools import Amendment


class ToolRounds(ModelRun):
    """The tools stay declared in the last call, as Claude refuses calls of unknown tools."""

    @classmethod
    def applies_to(cls, agent: Any) -> bool:
        return bool(agent.canvasc_options.max_tool_rounds and agent.tools)

    def adjust(self, flow: BaseLlmFlow, agent: LlmAgent) -> None:
        super().adjust(flow, agent)
        step = Amendment("limit_tool_rounds", self._forbid_calls_at_limit)
        flow.insert_request_processor_after("agent_tools", step)

    def check_rounds(self, rounds: list[list[str]]) -> None:
        if len(rounds) > self.options.max_tool_rounds:
            raise Unusable(
                f"the model called `{rounds[-1][0]}` after its `maxToolRounds`, "
                "when it had been told to answer"
            )

    async def _forbid_calls_at_limit(
        self, ctx: InvocationContext, request: LlmRequest
    ) -> None:
        if len(self.log().tools_called) >= self.options.max_tool_rounds:
            no_calls = FunctionCallingConfig(mode=FunctionCallingConfigMode.NONE)
            request.config.tool_config = ToolConfig(function_calling_config=no_calls)
