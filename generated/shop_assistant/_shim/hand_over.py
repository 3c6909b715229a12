"""A model that hands over to a sub-agent.

The model is given ADK's own tool, but the transfer is made by the node after it. So a
sub-agent may be any node, on either target, and the next turn starts at the root again.
"""

from collections.abc import Mapping, Sequence
from contextlib import aclosing
from typing import Any, ClassVar

from google.adk.agents import BaseAgent, Context, InvocationContext
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.transfer_to_agent_tool import TransferToAgentTool

from .branching import run_branch
from .errors import node_id
from .events import Events, latest_first, new_event

_CHOSEN = "handed_over_to"


class HandOverTool(TransferToAgentTool):
    """Takes each sub-agent's name, and what the model is told of it."""

    def __init__(self, targets: Mapping[str, str]) -> None:
        super().__init__(agent_names=list(targets))
        self._targets = self.canvasc_identity = targets

    async def process_llm_request(
        self, *, tool_context: Context, llm_request: LlmRequest
    ) -> None:
        await super().process_llm_request(
            tool_context=tool_context, llm_request=llm_request
        )
        listed = "\n".join(
            f"- {name}: {about}" for name, about in self._targets.items()
        )
        advice = f"If one of these agents suits the request better than you, call `{self.name}`:"
        llm_request.append_instructions([f"{advice}\n{listed}"])

    async def run_async(self, *, args: dict[str, Any], tool_context: Context) -> Any:
        names = {node_id(name): name for name in self._targets} | {
            n: n for n in self._targets
        }
        if not (name := names.get(str(args.get("agent_name")))):
            return {"error": f"`agent_name` must be one of: {', '.join(self._targets)}"}
        tool_context.actions.skip_summarization = True
        return {_CHOSEN: name}


class HandOver(BaseAgent):
    """Runs the sub-agent that `model` has just named, if any. In a Workflow, it is a route."""

    canvasc_role: ClassVar[str] = "hand-over"

    model: str
    # The model's name for each of `sub_agents`.
    names: Sequence[str] = ()

    def chosen(self, ctx: InvocationContext) -> str | None:
        for event in latest_first(ctx):
            if event.author == self.name:
                break
            if event.author == self.model and event.content:
                for result in event.get_function_responses():
                    if result.name == "transfer_to_agent" and _CHOSEN in (
                        result.response or {}
                    ):
                        return self._agent_for((result.response or {})[_CHOSEN])
                break
        return None

    def _agent_for(self, name: str) -> str:
        return self.sub_agents[self.names.index(name)].name if self.sub_agents else name

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        if not self.sub_agents:
            yield new_event(ctx, self.name, route=self.chosen(ctx) or "on")
            return
        async with aclosing(
            run_branch(self.name, self.sub_agents, self.chosen(ctx), ctx)
        ) as events:
            async for event in events:
                yield event
