"""The private parts of ADK that a Workflow and its hand-written nodes need."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from google.adk.agents import Context, InvocationContext
from google.adk.events import Event
from google.adk.workflow import BaseNode, Workflow
from pydantic import ConfigDict


class AdjustableWorkflow(Workflow):
    """A Workflow whose subclass can act before and after its graph runs."""

    # Pydantic then makes validators only for the subclasses that a canvas uses.
    model_config = ConfigDict(defer_build=True)

    def run_turn(self, ctx: Context, node_input: Any) -> AsyncGenerator[Any, None]:
        raise NotImplementedError

    async def run_graph(self, ctx: Context, node_input: Any) -> None:
        # The nodes send their events to the Runner themselves, so there are none here.
        async with aclosing(super()._run_impl(ctx=ctx, node_input=node_input)) as run:
            await anext(run, None)

    def _run_impl(self, *, ctx: Context, node_input: Any) -> AsyncGenerator[Any, None]:
        return self.run_turn(ctx, node_input)

    def _validate_input_data(self, data: Any) -> Any:
        # Its `input_schema` is for a model that calls it. A user may send more than text.
        return data


def redirect_events(context: Context, queue: Any) -> InvocationContext:
    """Sends the events of the nodes that `context` runs to `queue`, not to the Runner."""
    ctx = context._invocation_context
    ctx._event_queue = queue
    return ctx


async def enqueue(ctx: InvocationContext, event: Event) -> None:
    await ctx._enqueue_event(event)


def node_of_parallel_worker(node: object) -> BaseNode | None:
    from google.adk.workflow._parallel_worker import _ParallelWorker

    return node._node if isinstance(node, _ParallelWorker) else None
