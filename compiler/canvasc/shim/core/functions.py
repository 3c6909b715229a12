"""Calls the user's Python: the functions of steps and routers."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext

from .isolation import isolated
from .state import State
from .threads import awaitable
from .transcript import Transcript, conversation_of, history_of


def state_for(
    agent: BaseAgent, ctx: InvocationContext, reads: Sequence[str] | None
) -> dict[str, Any]:
    """Returns the keys in `reads`, or else all but those that concurrent nodes write."""
    ctx = isolated(ctx)
    if reads is not None:
        state = State(ctx.session.state)
        return {key: state[key] for key in reads if key in state}
    return Transcript.with_features().state_seen_by(agent, ctx)


async def call(
    function: Callable[..., Any],
    state: dict[str, Any],
    ctx: InvocationContext,
    **extras: Any,
) -> Any:
    """Calls a function on `state`, which it may change, and with the history if it asks."""
    if "history" in inspect.signature(function).parameters:
        extras["history"] = history_of(conversation_of(ctx))
    return await awaitable(function)(state, **extras)
