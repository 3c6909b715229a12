"""Calling the user's callbacks where ADK does not."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

Callbacks = Sequence[Callable[..., Any]]


async def first_answer(callbacks: Callbacks, /, **arguments: Any) -> Any:
    """As ADK calls them: by keyword where the names fit, and until one returns something."""
    for callback in callbacks:
        try:
            bound = inspect.signature(callback).bind(**arguments)
        except TypeError:
            answer = callback(*arguments.values())
        else:
            answer = callback(*bound.args, **bound.kwargs)
        if answer := await answer if inspect.isawaitable(answer) else answer:
            return answer
    return None
