"""What a run was told by models, tools and people, kept so that it can become a scenario.

Each entry has a place. Sorted by it, the entries are in the order of a run that takes a
map's elements one at a time, which is how a scenario is run.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from google.adk.agents import Context
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from pydantic_core import to_jsonable_python

from ...shim.core.state import BOOKKEEPING
from ...shim.llm.tools import AWAITS_APPROVAL, REJECTED
from ..adk_compat import declaration_of
from ..intercept import Replies
from ..mock.replies import as_reply, error_as_reply


class Entry(NamedTuple):
    place: Sequence[float]
    # The field of a scenario that it goes in, and under which name.
    field: str
    name: str
    value: Any


class _Log(NamedTuple):
    entries: list[Entry]
    within: Sequence[float]
    # How much came before the step. ADK's Runner has no steps, and goes by the clock.
    moment: int | None


_log: ContextVar[_Log | None] = ContextVar("log", default=None)


@contextmanager
def recording(
    entries: list[Entry], within: Sequence[float] = (), moment: int | None = None
) -> Iterator[None]:
    token = _log.set(_Log(entries, within, moment))
    try:
        yield
    finally:
        _log.reset(token)


@contextmanager
def recording_inside(began: float, identity: Any) -> Iterator[None]:
    """For one run of a body, on ADK's Runner."""
    log = _log.get()
    assert log
    with recording(log.entries, [*log.within, began, element_of(identity)]):
        yield


def element_of(identity: Any) -> int:
    """A map's bodies are known by their index and element, and a subflow's by its inputs."""
    return int(identity[0]) if isinstance(identity, tuple) else 0


def note(field: str, name: str, value: Any) -> None:
    if log := _log.get():
        place = [*log.within, time.time() if log.moment is None else log.moment]
        log.entries.append(
            Entry(place, field, name, to_jsonable_python(value, fallback=str))
        )


async def record_replies(
    node: str, request: LlmRequest, call: Callable[[], Replies]
) -> Replies:
    try:
        async with aclosing(call()) as responses:
            async for response in responses:
                if not response.partial:
                    note("replies", node, as_reply(response))
                yield response
    except Exception as error:
        note("replies", node, error_as_reply(error))
        raise


class ToolRecorder(BasePlugin):
    """Of the user's functions and of MCP servers. ADK's own tools need no network."""

    def __init__(self) -> None:
        super().__init__("canvasc_tools")
        # Calls that raised. ADK reports them again if a callback answers in their place.
        self._failed: set[str | None] = set()

    async def after_tool_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: Context,
        result: Any,
    ) -> None:
        if tool_context.function_call_id in self._failed:
            self._failed.remove(tool_context.function_call_id)
            return
        if not _is_users(tool) or lacks_arguments(tool, tool_args):
            return
        # The tool has not run, and a scenario asks for the approval in the same way.
        if result in ({"error": AWAITS_APPROVAL}, {"error": REJECTED}):
            return
        actions = tool_context.actions
        writes = {
            k: v
            for k, v in actions.state_delta.items()
            if not k.startswith(BOOKKEEPING)
        }
        effects = {"writes": writes, "exits": actions.escalate}
        entry = {"returns": result} | {k: v for k, v in effects.items() if v}
        if asked := actions.requested_tool_confirmations.get(
            tool_context.function_call_id or ""
        ):
            entry["asks"] = {"hint": asked.hint, "payload": asked.payload}
        if bool(actions.skip_summarization) != bool(actions.escalate):
            entry["final"] = bool(actions.skip_summarization)
        note("toolResults", tool.name, entry)

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: Context,
        error: BaseException,
    ) -> None:
        if _is_users(tool):
            self._failed.add(tool_context.function_call_id)
            note("toolResults", tool.name, {"raises": str(error)})
        elif type(tool) is BaseTool and _has_whole_server(tool_context):
            # A scenario starts no server, and so cannot tell that this name is no tool's.
            note(
                "toolResults",
                tool.name,
                {"returns": {"error": "there is no such tool"}},
            )
        elif type(tool) is BaseTool:
            note("unknownTools", tool.name, None)


def lacks_arguments(tool: BaseTool, arguments: dict[str, Any]) -> bool:
    """ADK then tells the model so, and does not call the function."""
    declaration = declaration_of(tool) if isinstance(tool, FunctionTool) else None
    if not declaration:
        return False
    schema = declaration.parameters_json_schema or dict(declaration.parameters or {})
    return bool(set(schema.get("required") or ()) - arguments.keys())


def _has_whole_server(context: Context) -> bool:
    tools = getattr(context.get_invocation_context().agent, "tools", ())
    return any(
        hasattr(tool, "server") and not getattr(tool, "only", True) for tool in tools
    )


def _is_users(tool: BaseTool) -> bool:
    if isinstance(tool, FunctionTool):
        return not getattr(tool.func, "__module__", "").startswith("google.adk.")
    module = type(tool).__module__
    if module.startswith("google.adk."):
        return ".mcp_tool." in module or ".openapi_tool." in module
    return not ("._shim." in module or hasattr(tool, "agent"))
