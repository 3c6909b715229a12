"""Converts between ADK's responses and the replies that scripts and scenarios hold."""

import json
from typing import Any

from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, FinishReason, Part

from ...shim.core.events import text_of
from ...shim.llm.retry import is_retried, is_transient_status, status_of

FORMS = (
    'a reply is text, {"json": ...}, {"tool": NAME, "args": {...}}, {"tools": [...]}, '
    '{"text": ..., "finish": REASON} or {"error": ...}'
)

RESULT_FORMS = 'a node that is no model takes {"returns": VALUE} or {"raises": TEXT}'


class ScriptedError(Exception):
    """Is raised for an `{"error": ...}` reply. A number is an HTTP status, and is retried like one."""

    def __init__(self, error: Any) -> None:
        super().__init__(error if isinstance(error, str) else json.dumps(error))
        self.code = error if isinstance(error, int) else None


def is_reply(reply: Any) -> bool:
    match reply:
        case {"text": str(), **rest} if rest.keys() & {"tool", "tools"}:
            return is_reply(rest)
        case {"tool": str(), **rest}:
            return rest.keys() <= {"args"} and isinstance(rest.get("args") or {}, dict)
        case {"tools": [_, *_] as calls, **rest}:
            return not rest and all(
                isinstance(c, dict) and "tool" in c and is_reply(c) for c in calls
            )
        case {"text": str(), "finish": str(reason), **rest}:
            return not rest and reason in FinishReason.__members__
        case dict():
            return list(reply) in (["json"], ["error"])
    return isinstance(reply, str)


def is_result(entry: Any) -> bool:
    """Says whether a script's entry is for a node that is no model."""
    match entry:
        case {"raises": str(), **rest} | {"returns": _, **rest}:
            return not rest
    return False


def tool_calls_in(reply: Any) -> list[dict[str, Any]]:
    if not isinstance(reply, dict):
        return []
    return [reply] if "tool" in reply else list(reply.get("tools", ()))


def as_response(reply: Any) -> LlmResponse:
    fields = {"text": reply} if isinstance(reply, str) else reply
    if "error" in fields:
        raise ScriptedError(fields["error"])
    text = fields.get("text")
    if "json" in fields:
        text = json.dumps(fields["json"], ensure_ascii=False)
    parts = [
        Part.from_function_call(name=call["tool"], args=call.get("args") or {})
        for call in tool_calls_in(fields)
    ]
    if text or not parts:
        parts.insert(0, Part(text=text))
    return LlmResponse(
        content=Content(role="model", parts=parts),
        finish_reason=FinishReason[fields["finish"]] if "finish" in fields else None,
    )


def as_reply(response: LlmResponse) -> Any:
    calls = [
        {"tool": c.name, "args": c.args or {}} for c in response.get_function_calls()
    ]
    text = text_of(response.content)
    if calls:
        beside = {"text": text} if text else {}
        return beside | (calls[0] if len(calls) == 1 else {"tools": calls})
    reason = response.error_code or response.finish_reason
    if reason in (None, FinishReason.STOP):
        return text
    name = getattr(reason, "value", reason)
    return {
        "text": text,
        "finish": name if name in FinishReason.__members__ else "OTHER",
    }


def error_as_reply(error: Exception) -> dict[str, Any]:
    """Keeps only the status or the class, because a provider's message may quote the key."""
    status = status_of(error)
    # A scenario goes by the status to retry a call, and must do as this run has done.
    if status and is_transient_status(status) == is_retried(error):
        return {"error": status}
    if is_retried(error):
        return {"error": 503}
    if isinstance(error, ScriptedError):
        return {"error": str(error)}
    return {"error": type(error).__name__}
