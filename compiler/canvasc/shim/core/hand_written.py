"""The nodes that run a hand-written agent share these functions.

Such an agent knows nothing of the shim, so it is given the session and its callbacks as
ADK would give them, and its events are treated afterwards.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from google.adk.agents import InvocationContext
from google.adk.events import Event

from .events import add_notes
from .redaction import redacted
from .visibility import hidden, revealed, says_something

Callbacks = Sequence[Callable[..., Any]]


def addressed(event: Event, is_spoken: bool) -> Event:
    """Hides a hand-written agent's event, or notes that it is a reply to the user."""
    if event.error_message:
        event.error_message = redacted(event.error_message)
    if not is_spoken:
        return hidden(event)
    if says_something(event) and not event.partial:
        add_notes(event, {"is_spoken": True})
    return event


def revealed_context(ctx: InvocationContext) -> InvocationContext:
    """Returns a context with its own log, in which a hand-written agent sees every text."""
    events = [revealed(event) for event in ctx.session.events]
    session = ctx.session.model_copy(update={"events": events})
    return ctx.model_copy(update={"session": session})


async def first_answer(callbacks: Callbacks, /, **arguments: Any) -> Any:
    """Calls callbacks as ADK does: by keyword if the names fit, until one has an answer."""
    for callback in callbacks:
        try:
            bound = inspect.signature(callback).bind(**arguments)
        except TypeError:
            answer = callback(*arguments.values())
        else:
            answer = callback(*bound.args, **bound.kwargs)
        if inspect.isawaitable(answer):
            answer = await answer
        if answer:
            return answer
    return None
