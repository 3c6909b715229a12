"""An `adkNode` runs code that was written for ADK itself, and not for a canvas."""

import asyncio
import inspect
from contextlib import aclosing
from typing import Any, Literal

from google.adk.agents import BaseAgent, Context, InvocationContext, LlmAgent
from google.adk.events import Event
from google.adk.workflow import BaseNode, FunctionNode
from pydantic import Field
from pydantic_core import to_jsonable_python

from ..adk_compat.workflow import enqueue, node_of_parallel_worker, redirect_events
from ..core.agent_tree import children_of
from ..core.branches import without_other_branches
from ..core.errors import HAND_WRITTEN_CANNOT_WAIT, Unusable, blamed_on, title_of
from ..core.events import Events, Notes, add_notes, latest_request, new_event, text_of
from ..core.hand_written import addressed, first_answer, revealed_context
from ..core.isolation import check_no_clash, isolated, note_writes
from ..core.questions import REQUEST_INPUT
from ..core.state import drop_cleared, unchecked_writers
from ..core.transcript import transcript_of
from .node_agent import NodeAgent


class AdkNode(NodeAgent):
    """Runs an agent, a node or a function of a Workflow, or an agent's callback."""

    # `adk web` fails on a field that it cannot write as JSON, unless it is excluded.
    node: Any = Field(exclude=True)
    # If `node` is a class, it is constructed with these keywords.
    arguments: dict[str, Any] | None = None
    # If this is given, only the node of this name inside `node` is run.
    node_name: str | None = None
    output_key: str | None = None
    # This key gets the route that the node names, or None.
    route_key: str | None = None
    # This key gets the message of a `RequestInput`, or None. A later node asks it.
    question_key: str | None = None
    # With "branch", it is not shown what was said in other parallel branches.
    context: Literal["conversation", "branch"] = "conversation"
    # It is true if its words are the workflow's reply, and so are said to the user.
    gives_reply: bool = False

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        unchecked_writers.add(self.name)
        if isinstance(self.node, type):
            self.node = self.node(name=self.name, **self.arguments or {})
        if self.node_name:
            self.node = node_in(self.node, self.node_name)
            if not self.node:
                raise ValueError(
                    f"{title_of(self.name)}: there is no node `{self.node_name}`"
                )

    @property
    def body(self) -> BaseNode | None:
        """Returns what a parallel worker runs, so that a mock can find its model."""
        return node_of_parallel_worker(self.node)

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        # It reads the session's state itself, where an unset key would be None.
        drop_cleared(ctx.session.state)
        # ADK lets a node call `run_node` only if it would be run again after a pause.
        caller = BaseNode(name=self.name, rerun_on_resume=True)
        # It needs a log of its own, as ADK finds a node's events by paths that we rewrite.
        inner = revealed_context(isolated(ctx))
        if self.context == "branch":
            # ADK would choose among them again, by branches that change with each round.
            inner.session.events = [
                event.model_copy(update={"branch": None})
                for event in without_other_branches(inner.session.events, self.name)
            ]
        context, is_agent = Context(inner, node=caller), _is_agent(self.node)
        output, said, route, question = None, "", None, None
        with blamed_on(self.name):
            source = self.node.run_async(inner) if is_agent else self._run(ctx, context)
            async with aclosing(source) as events:
                async for event in events:
                    if event.long_running_tool_ids:
                        question = self._take_question(event)
                    if is_agent and not event.partial:
                        inner.session.events.append(event)
                    route = _either(event.actions.route, route)
                    output = _either(event.output, output)
                    said = text_of(event.content) or said
                    event.actions.route = event.output = None
                    if event.author != self.name:
                        add_notes(event, {"inside": self.name})
                    note_writes(event, inner)
                    yield addressed(event, self.gives_reply)
                    check_no_clash(event, ctx)
            # A Workflow does not raise what one of its nodes has raised.
            if context.error:
                raise context.error
            output = to_jsonable_python(_either(output, context.output))
            writes = dict(context.actions.state_delta)
            if self.output_key:
                writes[self.output_key] = _either(output, said or None)
            if self.route_key:
                writes[self.route_key] = _one_route(_either(route, context.route))
            if self.question_key:
                writes[self.question_key] = question
        notes: Notes = {} if output is None else {"output": output}
        last = new_event(ctx, self.name, writes=writes, notes=notes)
        note_writes(last, inner)
        yield last
        check_no_clash(last, ctx)

    def _take_question(self, event: Event) -> str:
        """Takes a request for input off the event, so that ADK does not pause the run."""
        calls = event.get_function_calls()
        if not self.question_key or [call.name for call in calls] != [REQUEST_INPUT]:
            raise Unusable(HAND_WRITTEN_CANNOT_WAIT)
        event.content = event.long_running_tool_ids = None
        return str((calls[0].args or {}).get("message") or "Your input is needed.")

    async def _run(self, ctx: InvocationContext, context: Context) -> Events:
        """Yields the node's events, and those of the nodes that it calls, which ADK queues."""
        queue: asyncio.Queue[Any] = asyncio.Queue()
        inner = redirect_events(context, queue)

        async def enqueue_own() -> None:
            async with aclosing(self._events(ctx, context)) as events:
                async for event in events:
                    event.author = event.author or self.name
                    event.invocation_id = ctx.invocation_id
                    event.node_info.path = context.node_path
                    await enqueue(inner, event)

        task = asyncio.create_task(enqueue_own())
        task.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while item := await queue.get():
                event, handled = item
                yield _outward(event, ctx, event.node_info.path == context.node_path)
                if handled:
                    inner.session.events.append(event)
                    handled.set()
            await task
        finally:
            task.cancel()

    async def _events(self, ctx: InvocationContext, context: Context) -> Events:
        node = self.node
        if not isinstance(node, BaseNode):
            if "callback_context" in inspect.signature(node).parameters:
                yield Event(
                    content=await first_answer([node], callback_context=context)
                )
                return
            node = FunctionNode(func=node, name=self.name)
        async with aclosing(
            node.run(ctx=context, node_input=_node_input(ctx))
        ) as events:
            async for event in events:
                yield event


def node_in(root: Any, name: str) -> BaseNode | None:
    """Finds the nearest node of that name among sub-agents, graphs and agent tools."""
    nodes = [root]
    for node in nodes:
        if node.name == name:
            return node if isinstance(node, BaseNode) else None
        nodes += children_of(node)
        nodes += [t.agent for t in getattr(node, "tools", ()) if hasattr(t, "agent")]
    return None


def _is_agent(node: Any) -> bool:
    """A Workflow's own copy of a model takes an input, as a node does."""
    is_node = isinstance(node, LlmAgent) and node.mode == "single_turn"
    return isinstance(node, BaseAgent) and not (is_node and not node.parent_agent)


def _outward(event: Event, ctx: InvocationContext, is_own: bool) -> Event:
    """Returns a copy of the event, in which only the node itself gives an output or a route."""
    actions = event.actions.model_copy(update={} if is_own else {"route": None})
    return event.model_copy(
        update={
            "actions": actions,
            "output": event.output if is_own else None,
            "branch": ctx.branch,
            "node_info": type(event.node_info)(),
        }
    )


def _node_input(ctx: InvocationContext) -> Any:
    """Returns what a Workflow would pass in. After a join, that is each output by its author."""
    previous = transcript_of(ctx).previous()
    if not previous:
        return latest_request(ctx).content
    outputs = previous if isinstance(previous, list) else [previous]
    if len(outputs) == 1:
        return outputs[0].value
    return {output.event.author: output.value for output in outputs}


def _one_route(route: Any) -> Any:
    routes = route if isinstance(route, list) else [route]
    if len(routes) > 1:
        raise Unusable(f"it named the routes {routes}, and a canvas follows one")
    return next(iter(routes), None)


def _either(value: Any, otherwise: Any) -> Any:
    return otherwise if value is None else value
