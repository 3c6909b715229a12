"""The user's callbacks that take turns with the shim's own."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from google.adk.agents import Context
from google.adk.tools.base_tool import BaseTool

from .errors import WorkflowError, failure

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


def blame_tool(
    tool: BaseTool, args: dict[str, Any], tool_context: Context, error: BaseException
) -> None:
    """Names the node and the tool. A name that is no tool's goes back to the model."""
    is_real = type(tool) is not BaseTool
    if (
        is_real
        and isinstance(error, Exception)
        and not isinstance(error, WorkflowError)
    ):
        cause = f"its tool `{tool.name}` raised {type(error).__name__}: {error}"
        raise failure(tool_context.agent_name, cause) from error
