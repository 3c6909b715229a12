"""Calling the user's Python: the functions of steps and routers."""

import asyncio
import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext

from .fork import without_concurrent_writes
from .graph_transcript import GraphTranscript, transcript_of
from .places import places
from .state import State
from .transcript import history_of


def state_for(
    agent: BaseAgent, ctx: InvocationContext, reads: Sequence[str] | None
) -> dict[str, Any]:
    """The keys in `reads`, or else all but those that concurrent nodes write."""
    if reads is not None:
        state = State(ctx.session.state)
        return {key: state[key] for key in reads if key in state}
    if places():
        return GraphTranscript(ctx).without_concurrent_writes(ctx.session.state)
    return without_concurrent_writes(ctx.session.state, agent)


async def call(
    function: Callable[..., Any], state: dict[str, Any], ctx: InvocationContext
) -> Any:
    """Calls a function on its own copy of `state`, with the history if it asks."""
    extras = {}
    if "history" in inspect.signature(function).parameters:
        extras["history"] = history_of(transcript_of(ctx).events())
    own = copy.deepcopy(state)
    if inspect.iscoroutinefunction(function):
        return await function(own, **extras)
    # In a thread, so that a function that blocks does not hold up other branches.
    returned = await asyncio.to_thread(_in_thread, function, own, extras)
    return await returned if inspect.isawaitable(returned) else returned


def _in_thread(function: Callable[..., Any], state: Any, extras: dict[str, Any]) -> Any:
    try:
        return function(state, **extras)
    except StopIteration as error:
        # A future cannot hold this one, and whoever awaits it would wait for ever.
        raise RuntimeError("the function raised StopIteration") from error
