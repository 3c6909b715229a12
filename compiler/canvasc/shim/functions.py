"""Calling the user's Python: the functions of steps and routers."""

import asyncio
import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext

from .fork import without_concurrent_writes
from .transcript import Transcript


def state_for(
    agent: BaseAgent, ctx: InvocationContext, reads: Sequence[str] | None
) -> dict[str, Any]:
    """The keys in `reads`, or else all but those that concurrent nodes write."""
    visible = without_concurrent_writes(ctx.session.state, agent)
    if reads is None:
        return visible
    return {key: visible[key] for key in reads if key in visible}


async def call(
    function: Callable[..., Any], state: dict[str, Any], ctx: InvocationContext
) -> Any:
    """Calls a function on its own copy of `state`, with the history if it asks."""
    extras = {}
    if "history" in inspect.signature(function).parameters:
        extras["history"] = Transcript(ctx).history()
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
