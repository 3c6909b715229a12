"""Makes a stock LlmAgent mean what its node means.

ADK still builds each request, runs the plugins and the callbacks, and calls the tools.
The shim only chooses the events that ADK starts from, and looks at those that it makes.
"""

from collections.abc import Callable
from contextlib import aclosing
from functools import partial
from typing import Any, ClassVar

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.events import Event
from google.adk.flows.llm_flows.base_llm_flow import BaseLlmFlow
from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool
from pydantic import PrivateAttr

from ..adk_compat import AdjustableLlmAgent, become, is_called_as_tool
from ..core.errors import Unusable, blamed_on
from ..core.events import Events, add_notes, latest_request, new_event
from ..core.isolation import check_no_clash, isolated, note_writes, unchecked_writers
from ..core.state import drop_cleared
from ..core.tracebacks import redacting_errors
from ..core.visibility import text_said
from . import prompt
from .brief import briefing_fields, briefing_task
from .model_call import call_model
from .model_flow import Amendment, CalledThrough, OnChosenEvents
from .model_reply import Reply
from .model_run import MAX_TOOL_ROUNDS, ModelRun
from .node_options import NodeOptions
from .replies import Review
from .tool_calls import ToolCalls, blame_tool


def as_node(agent: LlmAgent, **options: Any) -> None:
    """Makes the agent a node of the canvas. `NodeOptions` lists the keywords."""
    become(agent, ModelAgent)
    assert isinstance(agent, ModelAgent)
    agent.configure(NodeOptions(**options))
    callbacks = (name for name in agent.model_fields_set if name.endswith("_callback"))
    if agent.tools or any(callbacks):
        unchecked_writers.add(agent.name)


class ModelAgent(AdjustableLlmAgent):
    # Stored runs know a node by a fingerprint, and this is the way in which it is taken.
    canvasc_fingerprint_version: ClassVar[int] = 2

    _options: NodeOptions = PrivateAttr()
    # The rest is set on a copy of the agent, which serves for one run.
    _reply: Reply = PrivateAttr()
    _tool_calls: ToolCalls = PrivateAttr()
    _is_isolated: bool = PrivateAttr()
    _ctx: InvocationContext = PrivateAttr()
    _shown: Callable[[], list[Event]] = PrivateAttr()
    _is_held: bool = PrivateAttr()

    @property
    def canvasc_options(self) -> NodeOptions:
        return self._options

    def configure(self, options: NodeOptions) -> None:
        self._options = options

    async def run_async(self, parent_context: InvocationContext) -> Events:
        on_tool_error = [*self.canonical_on_tool_error_callbacks, blame_tool]
        agent = self.model_copy(update={"on_tool_error_callback": on_tool_error})
        # A Workflow sets these so that ADK shows it less than it shows any other agent.
        agent.mode, agent.include_contents = None, "default"
        agent._tool_calls = ToolCalls(self._options.confirm)
        agent._reply = reply = Reply(self, self._options)
        # To a canvas, a run that pauses or is resumed is one run, with one call of each callback.
        if ModelRun(parent_context, self.name).is_under_way:
            agent.before_agent_callback = None
        ctx = isolated(parent_context.model_copy(update={"agent": self}))
        agent._is_isolated = ctx.session is not parent_context.session
        with redacting_errors():
            async with aclosing(LlmAgent.run_async(agent, ctx)) as events:
                async for event in events:
                    if self.name in unchecked_writers:
                        with blamed_on(self.name):
                            note_writes(event, ctx)
                    yield (
                        event if reply.is_under_way else reply.from_callback(ctx, event)
                    )
                    check_no_clash(event, ctx)
        if self._options.gives_reply and is_called_as_tool(parent_context):
            yield reply.announced(parent_context)

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        # Tools and callbacks read the session's state, where an unset key would be None.
        if self.tools or self.before_model_callback or self.after_model_callback:
            drop_cleared(ctx.session.state)
        self._lend_model_to_compaction(ctx)
        self._reply.is_under_way = True
        with blamed_on(self.name, LlmCallsLimitExceededError):
            async with aclosing(self._converse(ctx)) as events:
                async for event in events:
                    yield event
        self._reply.is_under_way = False
        if not self._reply.has_ended:
            self.after_agent_callback = None

    async def _converse(self, ctx: InvocationContext) -> Events:
        """Asks the model until it has answered, a tool has ended the run, or it waits."""
        reply, run = self._reply, ModelRun(ctx, self.name)
        if self._options.context == "auto" and not self._options.message:
            while not run.noted("brief"):
                async with aclosing(self._write_brief(ctx)) as events:
                    async for event in events:
                        yield event
                run = ModelRun(ctx, self.name)
        opening = await self._opening(ctx, run)
        review = Review.of(self, self._options.checks)
        while not reply.has_ended:
            if not run.has_tool_to_run:
                if run.open_questions:
                    break
                if reply.is_ended_by_tool(run):
                    yield reply.closing(ctx, run)
                    return
            logged = len(run.events)
            asking = self._ask(ctx, partial(self._prompt, ctx, opening), review)
            async with aclosing(asking) as events:
                async for event in events:
                    yield reply.from_flow(ctx, event, self._tool_calls.final_calls())
            run = ModelRun(ctx, self.name)
            if run.has_tool_to_run and len(run.events) == logged:
                raise Unusable(
                    "it has been given an answer that none of its tools takes"
                )
        if waiting := run.open_questions:
            # A Workflow takes a node for finished unless its last event has the open ids.
            event = new_event(ctx, self.name)
            event.long_running_tool_ids = waiting
            yield event

    async def _write_brief(self, ctx: InvocationContext) -> Events:
        said = prompt.conversation(ctx, self.name, self._options)
        task = prompt.said_by_user(
            await briefing_task(self, ctx), new_event(ctx, "user")
        )
        shown = partial(prompt.with_summaries, [*said, task], ctx)
        writer = self.model_copy(update=briefing_fields())
        asking = writer._ask(ctx.model_copy(update={"agent": writer}), shown, Review())
        async with aclosing(asking) as events:
            async for event in events:
                if event.content and not event.partial:
                    add_notes(event, {"brief": text_said(event)})
                    event.content = None
                if not event.partial:
                    yield event

    async def _opening(self, ctx: InvocationContext, run: ModelRun) -> list[Event]:
        """What the model is shown before its own work in this run."""
        if self._options.message:
            text = await self._options.message(ReadonlyContext(ctx))
            return prompt.in_place_of_request(ctx, text)
        match self._options.context:
            case "request":
                return [latest_request(ctx)]
            case "previous":
                return prompt.previous(ctx)
            case "auto":
                brief = prompt.quoted("brief", run.noted("brief")[0], run.events[0])
                return [*prompt.in_place_of_request(ctx, ""), brief]
        return prompt.conversation(ctx, self.name, self._options)

    def _prompt(self, ctx: InvocationContext, opening: list[Event]) -> list[Event]:
        run = ModelRun(ctx, self.name)
        _check_rounds(run.tools_called)
        shown = prompt.followed_by(opening, run, ctx)
        if self._options.context == "conversation" and not self._options.message:
            return prompt.with_summaries(shown, ctx)
        return shown

    async def _ask(
        self, ctx: InvocationContext, shown: Callable[[], list[Event]], review: Review
    ) -> Events:
        """One pass of ADK's flow. It ends early at a reply that is sent back."""
        # ADK would write the key at each piece of the reply, also in a run that then fails.
        agent = self.model_copy(update={"output_key": None})
        agent._ctx, agent._shown, agent._is_held = ctx, shown, False
        last = None
        async with aclosing(agent.run_flow(ctx)) as events:
            async for last in events:
                if not review.applies_to(last):
                    yield last
                    continue
                checked, fault = review.checked(last, ModelRun(ctx, self.name))
                yield checked
                if fault:
                    raise fault
                if not checked.content:
                    return
        if agent._is_held:
            ctx.end_invocation = False
        # ADK makes no event of a reply that has nothing in it.
        elif not (last and last.is_final_response() or ctx.end_invocation):
            empty = new_event(ctx, self.name)
            checked, fault = review.checked(empty, ModelRun(ctx, self.name))
            if fault:
                raise fault
            yield checked

    def adjust(self, flow: BaseLlmFlow) -> None:
        def narrow(name: str, chosen: Callable[[], list[Event]]) -> None:
            step = OnChosenEvents(flow.get_request_processor(name), chosen)
            flow.replace_request_processor(name, step)

        def own_events() -> list[Event]:
            return ModelRun(self._ctx, self.name).with_answers_joined()

        narrow("contents", self._shown)
        if self._is_isolated:
            # It would log its summary in a copy of the session. One follows the turn anyway.
            flow.remove_request_processor("compaction")
        for name in ("auth", "request_confirmation"):
            if self.tools and ModelRun(self._ctx, self.name).has_asked:
                narrow(name, own_events)
            else:
                flow.remove_request_processor(name)
        if self.tools:
            flow.insert_request_processor_after(
                "agent_tools", Amendment("supervise_tools", self._supervise_tools)
            )

    async def _supervise_tools(
        self, ctx: InvocationContext, request: LlmRequest
    ) -> None:
        if not self._reply.may_go_on(ModelRun(ctx, self.name)):
            # This is how ADK's flow is stopped between a tool's result and the next call.
            ctx.end_invocation = self._is_held = True
        tools = list(request.tools_dict.values())
        supervised = await self._tool_calls.supervised(tools, ReadonlyContext(ctx))
        request.tools_dict = dict(zip(request.tools_dict, supervised, strict=True))

    async def canonical_tools(
        self, ctx: ReadonlyContext | None = None
    ) -> list[BaseTool]:
        """ADK takes the tools from here for a call that had to wait for its answer."""
        tools = await super().canonical_tools(ctx)
        if not (ctx and tools and hasattr(self, "_tool_calls")):
            return tools
        return await self._tool_calls.supervised(tools, ctx)

    async def canonical_model_async(self, ctx: ReadonlyContext) -> BaseLlm:
        call = partial(
            call_model,
            self.canonical_model,
            timeout=self._options.timeout,
            node=self.name,
            interceptors=self._options.interceptors,
        )
        return CalledThrough(model=self.canonical_model.model, call=call)

    def _lend_model_to_compaction(self, ctx: InvocationContext) -> None:
        """ADK takes the root's model by default, and a generated root seldom has one."""
        config = ctx.events_compaction_config
        if config and not config.summarizer:
            config.summarizer = LlmEventSummarizer(llm=self.canonical_model)


def _check_rounds(rounds: list[list[str]]) -> None:
    # Where a model cannot have both tools and a schema, ADK has it answer through
    # this tool, and asks again without end while the answer does not fit.
    if sum("set_model_response" in names for names in rounds) > 1:
        raise Unusable("its reply broke the outputSchema twice")
    if len(rounds) >= MAX_TOOL_ROUNDS:
        raise Unusable(
            f"the model called tools {MAX_TOOL_ROUNDS} times in a row without "
            f"answering (last: {rounds[-1][0]})"
        )
