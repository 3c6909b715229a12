"""Records each request that a visit sends to a model or over HTTP, with its reply.

Each call of a model repeats the conversation. So a step lists each message once, and a
request has ranges of that list. The store keeps the list as its changes from an earlier
step's (see `bsp.texts`), which makes a run's size linear.
"""

import json
from collections.abc import Iterable
from contextlib import aclosing
from typing import Any

import httpx
from google.adk.agents import BaseAgent
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, Part

from ...errors import CostLimitReached
from ...shim.core.redaction import known_secrets, spellings_of, without_secrets
from ...shim.core.secret_detection import is_secret_name
from ...shim.llm.context_modes import BRIEF_WRITER
from ...shim.llm.provider_requests import json_schema_of
from ..adk_compat import copy_with
from ..calls.interceptors import ModelCall, Responses, Send
from ..mock.replies import as_reply
from .visits import MOST_CHARACTERS, Visit, current_visit, snapshot

# Each turn is a run of its own, so a long chat would otherwise grow quadratically.
_MOST_FROM_EARLIER_TURNS = 40
# These fields of a request's config are no settings. Its HTTP options may hold a key.
_NOT_SETTINGS = {
    "system_instruction",
    "tools",
    "response_schema",
    "http_options",
    "labels",
}

_Message = tuple[str, str]


def record_request(call: ModelCall, send: Send) -> Responses:
    visit = current_visit.get()
    return _recorded(visit, call, send) if visit else send()


async def _recorded(visit: Visit, call: ModelCall, send: Send) -> Responses:
    request = _request_json(visit, call)
    visit.requests.append(request)
    try:
        async with aclosing(send()) as responses:
            async for response in responses:
                if not response.partial:
                    request["reply"] = _reply_json(response)
                yield response
    except CostLimitReached:
        visit.requests.pop()
        raise
    except Exception as error:
        request["error"] = visit.redact(f"{type(error).__name__}: {error}")
        raise


def _reply_json(response: LlmResponse) -> Any:
    reply = as_reply(response)
    return reply if isinstance(reply, str) else snapshot(reply)


def _request_json(visit: Visit, call: ModelCall) -> dict[str, Any]:
    setups, setup = visit.shared.setdefault("setups", []), _setup_json(call)
    # The user's code may write an instruction, and put a variable's value in it.
    setup["instruction"] = without_secrets(setup["instruction"], known_secrets())
    if setup not in setups:
        setups.append(setup)
    messages = _kept_messages(call.request.contents, visit.shared["_message"])
    known = visit.shared.setdefault("messages", {}).setdefault(call.agent_name, {})
    places = (known.setdefault(message, len(known)) for message in messages)
    request = {"setup": setups.index(setup), "of": call.agent_name}
    request["ranges"] = _ranges(places)
    if left_out := len(call.request.contents) - len(messages):
        request["leftOut"] = left_out
    if setup["instruction"].startswith(BRIEF_WRITER):
        request["isBrief"] = True
    return request


def _setup_json(call: ModelCall) -> dict[str, Any]:
    """Returns all of a request but its messages."""
    config = call.request.config
    setup: dict[str, Any] = {
        "model": call.model.model,
        "instruction": str(config.system_instruction or ""),
    }
    settings = {
        name: _plain(value)
        for name, value in vars(config).items()
        if value is not None and name not in _NOT_SETTINGS
    }
    if schema := config.response_schema:
        settings["response_schema"] = json_schema_of(schema) or _plain(schema)
    if settings:
        setup["settings"] = settings
    if config.tools:
        setup["tools"] = _tools_json(call.request)
    return setup


def _tools_json(request: LlmRequest) -> list[Any]:
    tools: list[Any] = []
    for tool in request.config.tools or ():
        tools += map(_plain, getattr(tool, "function_declarations", None) or [tool])
    return tools


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    return snapshot(value)


def _kept_messages(contents: list[Content], said: Content | None) -> list[_Message]:
    """Returns all since the user's latest message, which is `said`, and some before it."""
    first = 0
    if len(contents) > _MOST_FROM_EARLIER_TURNS and said:
        opening = _message_of(said)
        for place in reversed(range(len(contents))):
            if _message_of(contents[place]) == opening:
                first = max(place - _MOST_FROM_EARLIER_TURNS, 0)
                break
    return [_message_of(content) for content in contents[first:]]


def _message_of(content: Content) -> _Message:
    return content.role or "user", "\n".join(map(_text_of, content.parts or ()))


def _text_of(part: Part) -> str:
    if part.text is not None:
        return f"(thinking) {part.text}" if part.thought else part.text
    if call := part.function_call:
        return f"{call.name}({_json_text(call.args or {})})"
    if response := part.function_response:
        return f"{response.name} returned {_json_text(response.response)}"
    file = part.inline_data or part.file_data
    return f"(an attachment: {file.mime_type})" if file else "(an attachment)"


def _json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _ranges(places: Iterable[int]) -> list[list[int]]:
    ranges: list[list[int]] = []
    for place in places:
        if ranges and ranges[-1][1] == place:
            ranges[-1][1] += 1
        else:
            ranges.append([place, place + 1])
    return ranges


def shared_json(shared: dict[str, Any]) -> dict[str, Any]:
    """Returns what the requests of a step refer to."""
    if "setups" not in shared:
        return {}
    messages = {agent: list(known) for agent, known in shared["messages"].items()}
    return {"setups": shared["setups"], "conversations": messages}


def with_recorded_request(agent: BaseAgent) -> BaseAgent:
    """Returns a copy of an `http` node's agent that records its request, without secrets."""
    build = getattr(agent, "_request")  # noqa: B009 - each package has its own class

    async def recorded(builder: Any, url: httpx.URL) -> httpx.Request:
        request: httpx.Request = await build(builder, url)
        if visit := current_visit.get():
            secrets = spellings_of(builder.variables.items())
            visit.facts["arguments"] = _http_json(request, visit, secrets)
        return request

    return copy_with(agent, _request=recorded)


def _http_json(
    request: httpx.Request, visit: Visit, secrets: dict[str, str]
) -> dict[str, Any]:
    def safe(text: str, name: str = "") -> str:
        text = without_secrets(text, secrets)
        # A credential may also come from the state, and is then no variable's value.
        if name and is_secret_name(name) and "${" not in text:
            return "***"
        return visit.redact(text)

    url = request.url
    address = url.copy_with(query=None, userinfo=b"")
    fields: dict[str, Any] = {"method": request.method, "url": safe(str(address))}
    for part, pairs in (("query", url.params), ("headers", request.headers)):
        values: dict[str, list[str]] = {}
        for name, text in pairs.multi_items():
            values.setdefault(safe(name), []).append(safe(text, name))
        if values:
            fields[part] = {name: ", ".join(texts) for name, texts in values.items()}
    if request.headers.get("content-type", "").startswith("multipart/"):
        fields["body"] = f"({len(request.content):,} bytes of a form with files)"
    elif request.content:
        body = safe(request.content[: 2 * MOST_CHARACTERS].decode(errors="replace"))
        fields["body"] = body[:MOST_CHARACTERS] + (
            "…" if body[MOST_CHARACTERS:] else ""
        )
    return fields
