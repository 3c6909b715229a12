"""A node that runs what was written for ADK itself, and not for a canvas."""

import inspect
from contextlib import aclosing
from typing import Any

from google.adk.agents import BaseAgent, Context, InvocationContext
from google.adk.events import Event
from google.adk.workflow import BaseNode, FunctionNode
from pydantic_core import to_jsonable_python

from .callbacks import first_answer
from .errors import Unusable, blamed_on
from .events import Events, Notes, latest_request, new_event, text_of
from .graph_transcript import transcript_of
from .state import as_text, drop_cleared


class AdkNode(BaseAgent):
    """Runs an agent, a node or a function of a Workflow, or an agent's callback."""

    node: Any
    output_key: str | None = None
    # Gets the route that it names, or None.
    route_key: str | None = None

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        # It reads the session's state itself, where an unset key would be None.
        drop_cleared(ctx.session.state)
        context, is_agent = Context(ctx, node=self), isinstance(self.node, BaseAgent)
        writes: dict[str, Any] = {}
        output, said, route = None, "", None
        with blamed_on(self.name):
            async with aclosing(self._events(ctx, context)) as events:
                async for event in events:
                    route, event.actions.route = (
                        _either(event.actions.route, route),
                        None,
                    )
                    said = text_of(event.content) or said
                    if is_agent:
                        yield event
                    elif event.long_running_tool_ids:
                        raise Unusable("it asks for input, which takes a `human` node")
                    else:
                        writes |= event.actions.state_delta
                        output = _either(event.output, output)
            output = to_jsonable_python(
                _either(output, _either(context.output, said or None))
            )
            writes |= context.actions.state_delta
            writes |= {self.output_key: output} if self.output_key else {}
            if self.route_key:
                writes[self.route_key] = _one_route(_either(route, context.route))
        is_said = output is not None and not is_agent
        notes: Notes = {"output": output} if is_said else {}
        yield new_event(
            ctx, self.name, text=as_text(output) * is_said, writes=writes, notes=notes
        )

    async def _events(self, ctx: InvocationContext, context: Context) -> Events:
        node = self.node
        if isinstance(node, BaseAgent):
            events = node.run_async(ctx)
        elif (
            isinstance(node, BaseNode)
            or "callback_context" not in inspect.signature(node).parameters
        ):
            node = (
                node
                if isinstance(node, BaseNode)
                else FunctionNode(func=node, name=self.name)
            )
            events = node.run(ctx=context, node_input=_node_input(ctx))
        else:
            yield Event(
                author=self.name,
                content=await first_answer([node], callback_context=context),
            )
            return
        async with aclosing(events):
            async for event in events:
                yield event


def _node_input(ctx: InvocationContext) -> Any:
    """As a Workflow gives it: after a join, each path's output by its agent's name."""
    previous = transcript_of(ctx).previous()
    if not previous:
        return latest_request(ctx).content
    outputs = previous if isinstance(previous, list) else [previous]
    return (
        {one.event.author: one.value for one in outputs}
        if outputs[1:]
        else outputs[0].value
    )


def _one_route(route: Any) -> Any:
    routes = route if isinstance(route, list) else [route]
    if routes[1:]:
        raise Unusable(f"it named the routes {routes}, and a switch takes one")
    return next(iter(routes), None)


def _either(value: Any, otherwise: Any) -> Any:
    return otherwise if value is None else value
