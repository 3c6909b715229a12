"""Every use that the shim makes of a private part of ADK or LiteLLM is in this folder.

Nothing here has a fallback. If a release moves one of these parts, importing or running
the package fails, where a fallback would quietly change what a model is sent.
"""

from collections.abc import AsyncGenerator, Callable
from typing import Any

from google.adk.agents import BaseAgent, Context, InvocationContext, LlmAgent
from google.adk.events import Event
from google.adk.flows.llm_flows._base_llm_processor import BaseLlmRequestProcessor
from google.adk.flows.llm_flows.base_llm_flow import BaseLlmFlow
from google.adk.flows.llm_flows.context import _fencing
from google.adk.models import Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.tools._forwarding_artifact_service import ForwardingArtifactService
from google.adk.tools.agent_tool import _get_output_schema
from pydantic import BaseModel, ConfigDict, PrivateAttr

RequestProcessor = BaseLlmRequestProcessor
# ADK shows another agent's reply as this note, and then the text between the two markers.
QUOTING_NOTE = _fencing.OTHER_AGENT_CONTEXT_PREAMBLE
QUOTE_BEGIN, QUOTE_END = _fencing.QUOTED_CONTENT_BEGIN, _fencing.QUOTED_CONTENT_END


class AdjustableLlmAgent(LlmAgent):
    """An LlmAgent that lets its caller change the steps by which ADK builds a request."""

    # Pydantic would spend 7 ms on a validator for each subclass, which is seldom used.
    model_config = ConfigDict(defer_build=True)

    _adjust: Callable[[BaseLlmFlow], None] = PrivateAttr()

    def run_flow(
        self, ctx: InvocationContext, adjust: Callable[[BaseLlmFlow], None]
    ) -> AsyncGenerator[Event, None]:
        """Lets ADK call the model and its tools until the model has answered."""
        # ADK would write the key at each piece of the reply, also in a run that then fails.
        agent = self.model_copy(update={"output_key": None})
        agent._adjust = adjust
        return LlmAgent._run_async_impl(agent, ctx)

    @property
    def _llm_flow(self) -> BaseLlmFlow:
        flow = super()._llm_flow
        self._adjust(flow)
        return flow

    def _run_impl(self, *, ctx: Context, node_input: Any) -> AsyncGenerator[Any, None]:
        # A Workflow would give it a made-up message, and take each text for its output.
        return BaseAgent._run_impl(self, ctx=ctx, node_input=node_input)


def become(instance: BaseModel, subclass: type[BaseModel]) -> None:
    """Turns a stock object into one of a subclass that adds no field."""
    # `adk web` and other tools go by the name of an agent's class.
    subclass.__name__ = type(instance).__name__
    object.__setattr__(instance, "__class__", subclass)


def is_called_as_tool(ctx: InvocationContext) -> bool:
    """Says whether an AgentTool runs this session. It reads only the last message in it."""
    return isinstance(ctx.artifact_service, ForwardingArtifactService)


def schema_assumed_by_agent_tool(agent: BaseAgent) -> object:
    """Returns the schema of its last descendant, to which AgentTool holds its answer."""
    return _get_output_schema(agent)


def cache_fingerprint(model: Gemini, request: LlmRequest, messages: int) -> str:
    """Returns the mark by which ADK knows that a cache holds a request's first messages."""
    from google.adk.models.gemini_context_cache_manager import GeminiContextCacheManager

    manager = GeminiContextCacheManager(model.api_client)
    return manager._generate_cache_fingerprint(request, messages)
