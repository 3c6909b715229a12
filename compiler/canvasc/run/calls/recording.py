"""Records what models, tools and people answered in a run.

The records are stored with their steps, so that `--save-test` can turn the run into a
scenario. Sorted by `place`, they are in the order of a run that takes a map's elements
one at a time, which is how a scenario runs.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, cast

from google.adk.agents import BaseAgent, Context
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.plugins import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from pydantic_core import to_jsonable_python

from ...errors import CostLimitReached
from ...shim.core.redaction import redacted
from ...shim.core.state import BOOKKEEPING
from ...shim.llm.credentials import without_credentials_in
from ...shim.llm.outages import unavailability
from ...shim.llm.retry import is_retried
from ...shim.llm.tools import AWAITS_APPROVAL, REJECTED
from ...shim.nodes.leaf import LeafAgent
from ..adk_compat import copy_with, declaration_of
from ..details.visits import note_tool_failure
from ..mock.replies import as_reply, error_as_reply
from .interceptors import ModelCall, Responses, Send


class Entry(NamedTuple):
    place: Sequence[float]
    # The field of a scenario that the value belongs in, and its key there.
    field: str
    name: str
    value: Any


class _Log(NamedTuple):
    entries: list[Entry]
    # The place of the map element or subflow that the step is in.
    within: Sequence[float]
    # The number of steps before this one. ADK's Runner has no steps, and uses the clock.
    moment: int | None


_log: ContextVar[_Log | None] = ContextVar("log", default=None)


@contextmanager
def recording(
    entries: list[Entry], within: Sequence[float] = (), moment: int | None = None
) -> Iterator[None]:
    """Appends to `entries` whatever is recorded inside the block."""
    token = _log.set(_Log(entries, within, moment))
    try:
        yield
    finally:
        _log.reset(token)


@contextmanager
def recording_inside(began: float, identity: Any) -> Iterator[None]:
    """Places the records of one map element or subflow that runs on ADK's Runner."""
    log = _log.get()
    assert log
    with recording(log.entries, [*log.within, began, element_of(identity)]):
        yield


def element_of(identity: Any) -> int:
    """Returns the index of a map's element, or 0 for a subflow.

    The identity of an element is `(index, element)`, and that of a subflow is its inputs.
    """
    return int(identity[0]) if isinstance(identity, tuple) else 0


def current_elements() -> Sequence[float]:
    """Returns the index of each map element that the running node is in."""
    log = _log.get()
    return log.within[1::2] if log else ()


def record(field: str, name: str, value: Any) -> None:
    if log := _log.get():
        place = [*log.within, time.time() if log.moment is None else log.moment]
        data = to_jsonable_python(value, fallback=str)
        log.entries.append(Entry(place, field, name, data))


async def record_replies(call: ModelCall, send: Send) -> Responses:
    try:
        async with aclosing(send()) as responses:
            async for response in responses:
                if not response.partial:
                    record("replies", call.node, as_reply(response))
                yield response
    except CostLimitReached:
        # No model was called, and the resumed run will have the reply.
        raise
    except Exception as error:
        reply = error_as_reply(error)
        # A scenario has no fallbacks, and goes on to its next reply only by a retry.
        if call.has_fallbacks and unavailability(error) and not is_retried(error):
            reply = {"error": 429}
        record("replies", call.node, reply)
        raise


def with_recorded_result(leaf: BaseAgent, node: str) -> BaseAgent:
    """Returns a copy of a `LeafAgent` that records its result as a script would give it."""
    work = cast(LeafAgent, leaf).work

    async def recorded(context: ReadonlyContext) -> Any:
        try:
            result = await work(context)
        except Exception as error:
            record("replies", node, {"raises": redacted(str(error))})
            raise
        record("replies", node, {"returns": result})
        return result

    return copy_with(leaf, work=recorded)


class ToolRecorder(BasePlugin):
    """Records the results of the user's functions and of MCP servers.

    ADK's own tools need no network, so a scenario can simply run them.
    """

    def __init__(self) -> None:
        super().__init__("canvasc_tools")
        # ADK reports a call that raised again if a callback answers in its place.
        self._failed_calls: set[str | None] = set()

    async def after_tool_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: Context,
        result: Any,
    ) -> None:
        if tool_context.function_call_id in self._failed_calls:
            self._failed_calls.remove(tool_context.function_call_id)
            return
        if not _is_user_tool(tool) or lacks_arguments(tool, tool_args):
            return
        # The tool has not run, and a scenario asks for the approval in the same way.
        if result in ({"error": AWAITS_APPROVAL}, {"error": REJECTED}):
            return
        record("toolResults", tool.name, {"returns": result} | _effects(tool_context))

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: Context,
        error: BaseException,
    ) -> None:
        # ADK passes a bare BaseTool for a name that is no tool's.
        is_unknown = type(tool) is BaseTool
        if _is_user_tool(tool):
            self._failed_calls.add(tool_context.function_call_id)
            note_tool_failure(tool.name, error)
            cause = without_credentials_in(tool_context.session.state, str(error))
            record("toolResults", tool.name, {"raises": cause})
        elif is_unknown and _has_whole_server(tool_context):
            # A scenario starts no server, and so cannot tell that this name is no tool's.
            result = {"error": "there is no such tool"}
            record("toolResults", tool.name, {"returns": result})
        elif is_unknown:
            record("unknownTools", tool.name, None)


def lacks_arguments(tool: BaseTool, arguments: dict[str, Any]) -> bool:
    """Says whether ADK will answer the call with an error, and not call the function."""
    declaration = declaration_of(tool) if isinstance(tool, FunctionTool) else None
    if not declaration:
        return False
    schema = declaration.parameters_json_schema or dict(declaration.parameters or {})
    return bool(set(schema.get("required") or ()) - arguments.keys())


def _effects(context: Context) -> dict[str, Any]:
    """Returns what a tool has done besides returning, as a scenario writes it."""
    actions = context.actions
    effects: dict[str, Any] = {}
    writes = {
        key: value
        for key, value in actions.state_delta.items()
        if not key.startswith(BOOKKEEPING)
    }
    if writes:
        effects["writes"] = writes
    if actions.escalate:
        effects["exits"] = actions.escalate
    asked = actions.requested_tool_confirmations.get(context.function_call_id or "")
    if asked:
        effects["asks"] = {"hint": asked.hint, "payload": asked.payload}
    if bool(actions.skip_summarization) != bool(actions.escalate):
        effects["final"] = bool(actions.skip_summarization)
    return effects


def _has_whole_server(context: Context) -> bool:
    """Says whether the agent has all the tools of some MCP server, and not a list."""
    tools = getattr(context.get_invocation_context().agent, "tools", ())
    return any(
        hasattr(tool, "server") and not getattr(tool, "only", True) for tool in tools
    )


def _is_user_tool(tool: BaseTool) -> bool:
    if isinstance(tool, FunctionTool):
        return not getattr(tool.func, "__module__", "").startswith("google.adk.")
    module = type(tool).__module__
    if module.startswith("google.adk."):
        return ".mcp_tool." in module or ".openapi_tool." in module
    return not ("._shim." in module or hasattr(tool, "agent"))
