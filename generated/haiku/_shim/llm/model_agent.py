"""Makes a stock LlmAgent mean what its node on the canvas means.

ADK still builds each request, runs the plugins and the callbacks, and calls the tools.
The shim only chooses the events that ADK starts from, and looks at those that it makes.
This module is the subclass that ADK sees, which leaves the work to a `ModelRun`.
"""

from collections.abc import Sequence
from contextlib import aclosing
from typing import Any, ClassVar

from google.adk.agents import Context, InvocationContext, LlmAgent
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool
from pydantic import PrivateAttr

from ..adk_compat import AdjustableLlmAgent, become, is_called_as_tool
from ..core.errors import WorkflowError, blamed_on, failure
from ..core.events import Events
from ..core.redaction import redacting_errors
from ..core.state import drop_cleared, unchecked_writers
from .credentials import without_credentials_in
from .model_call import Interceptor, Responses, RetriedCall
from .model_run import ModelRun, NodeOptions
from .repeated_text import without_repeats


def as_node(agent: LlmAgent, **options: Any) -> None:
    """Makes the agent a node of the canvas. `NodeOptions` lists the keywords."""
    become(agent, ModelAgent)
    assert isinstance(agent, ModelAgent)
    agent._options = NodeOptions(**options)
    has_callbacks = any(name.endswith("_callback") for name in agent.model_fields_set)
    if agent.tools or has_callbacks:
        unchecked_writers.add(agent.name)


class ModelAgent(AdjustableLlmAgent):
    # canvasc's runtimes set these on a run's copy, to record and to pace its calls.
    canvasc_interceptors: ClassVar[Sequence[Interceptor]] = ()
    canvasc_may_stream: ClassVar[bool] = True

    _options: NodeOptions = PrivateAttr()
    # This is set on a copy of the agent, which serves for one run.
    _run: ModelRun = PrivateAttr()

    @property
    def canvasc_options(self) -> NodeOptions:
        return self._options

    async def run_async(self, parent_context: InvocationContext) -> Events:
        on_tool_error = [*self.canonical_on_tool_error_callbacks, _blame_tool]
        agent = self.model_copy(update={"on_tool_error_callback": on_tool_error})
        # A Workflow sets these so that ADK shows it less than it shows any other agent.
        agent.mode, agent.include_contents = None, "default"
        run = agent._run = ModelRun.with_features(self)(agent, self._options)
        try:
            with redacting_errors():
                async with aclosing(run.run_agent(parent_context)) as events:
                    async for event in events:
                        yield event
        finally:
            # The two refer to each other, and would keep the session until a collection.
            del agent._run
        if run.options.gives_reply and is_called_as_tool(parent_context):
            yield run.announcement()

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        # Tools and callbacks read the session's state, where an unset key would be None.
        if self.tools or self.before_model_callback or self.after_model_callback:
            drop_cleared(ctx.session.state)
        # Compaction uses the root's model by default, and a generated root seldom has one.
        compaction = ctx.events_compaction_config
        if compaction and not compaction.summarizer:
            compaction.summarizer = LlmEventSummarizer(llm=self.canonical_model)
        with blamed_on(self.name, LlmCallsLimitExceededError):
            async with aclosing(self._run.converse(ctx)) as events:
                async for event in events:
                    yield event

    async def canonical_tools(
        self, ctx: ReadonlyContext | None = None
    ) -> list[BaseTool]:
        """ADK takes the tools from here for a call that had to wait for its answer."""
        tools = await super().canonical_tools(ctx)
        if ctx and tools and hasattr(self, "_run"):
            return await self._run.supervised(tools, ctx)
        return tools

    async def canonical_model_async(self, ctx: ReadonlyContext) -> BaseLlm:
        return _CalledThrough(model=self.canonical_model.model, agent=self)


class _CalledThrough(BaseLlm):
    """The model that ADK's flow is handed, which leaves the call to a `RetriedCall`."""

    # canvasc's runtimes count the calls of the models behind it, and not its own.
    canvasc_is_unmetered: ClassVar[bool] = True

    agent: Any

    def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> Responses:
        kind = RetriedCall.with_features(self.agent)
        stream = stream and self.agent.canvasc_may_stream
        return kind(self.agent, without_repeats(llm_request), stream).responses()


def _blame_tool(
    tool: BaseTool, args: dict[str, Any], tool_context: Context, error: BaseException
) -> None:
    """Fails the run with the names of the node and of the tool that has raised."""
    # ADK passes a bare BaseTool for a name that is no tool's, and tells the model so.
    if type(tool) is BaseTool:
        return
    if isinstance(error, Exception) and not isinstance(error, WorkflowError):
        cause = f"its tool `{tool.name}` raised {type(error).__name__}: {error}"
        cause = without_credentials_in(tool_context.session.state, cause)
        raise failure(tool_context.agent_name, cause) from error
