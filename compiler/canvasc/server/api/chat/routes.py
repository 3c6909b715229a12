"""The routes of OpenAI's protocol, and the JSON that they send."""

import time
from collections.abc import AsyncIterator

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response

from ....service.hosting import Draining, Host, TooManyRuns
from ..bodies import idempotency_key_of
from ..errors import as_api_error
from ..json_text import json_response
from ..keys import require_api_key
from ..shapes import Json
from ..streams import EventStream, event
from .conversations import ChatTurn
from .replies import Reply
from .requests import read_request, workflow_named

_RUN_HEADER = "x-canvasc-run-id"


def add_routes(app: FastAPI, host: Host) -> None:
    routes = _Routes(host)
    app.add_route("/v1/models", routes.list_models, ["GET"])
    app.add_route("/v1/models/{id:path}", routes.read_model, ["GET"])
    app.add_route("/v1/chat/completions", routes.complete, ["POST"])


class _Routes:
    def __init__(self, host: Host) -> None:
        self._host, self._started_at = host, int(time.time())

    async def list_models(self, request: Request) -> Response:
        models = [self._model(name) for name in self._host.workflows]
        return json_response({"object": "list", "data": models})

    async def read_model(self, request: Request) -> Response:
        workflow = workflow_named(request.path_params["id"], self._host.workflows)
        return json_response(self._model(workflow.name))

    async def complete(self, request: Request) -> Response:
        require_api_key(request)
        headers: dict[str, str] = {}
        try:
            chat = await read_request(request, self._host.workflows)
            turn = ChatTurn(self._host, chat)
            reply = await turn.start()
            headers[_RUN_HEADER] = reply.run_id
            heading = {
                "id": f"chatcmpl-{turn.id}",
                "created": int(time.time()),
                "model": chat.workflow,
            }
            if chat.stream:
                return EventStream(_chunks(reply, heading, chat.streams_usage), headers)
            return json_response(await _completion(reply, heading), headers=headers)
        except Exception as error:  # noqa: BLE001 - an unexpected one is logged
            response = as_api_error(error).response()
            may_retry = _may_retry(error, response.status_code, request)
            headers["x-should-retry"] = "true" if may_retry else "false"
            response.headers.update(headers)
            return response

    def _model(self, name: str) -> Json:
        return {
            "id": name,
            "object": "model",
            "created": self._started_at,
            "owned_by": "canvasc",
        }


def _may_retry(error: Exception, status: int, request: Request) -> bool:
    """Says whether a retry can help, and cannot run the workflow a second time.

    Unless they are told otherwise, OpenAI's SDKs retry every 409, 429 and 5xx.
    """
    if isinstance(error, TooManyRuns | Draining):
        return True
    return status == 503 and bool(idempotency_key_of(request))


async def _completion(reply: Reply, heading: Json) -> Json:
    message = {"role": "assistant", "content": await reply.whole(), "refusal": None}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
    return heading | {
        "object": "chat.completion",
        "choices": [choice],
        "usage": _usage(reply),
    }


async def _chunks(reply: Reply, heading: Json, with_usage: bool) -> AsyncIterator[str]:
    heading = heading | {"object": "chat.completion.chunk"}
    if with_usage:
        heading["usage"] = None

    def chunk(delta: Json, reason: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
        return event(heading | {"choices": [choice]})

    yield chunk({"role": "assistant", "content": ""})
    try:
        async for piece in reply.pieces():
            yield chunk({"content": piece})
    except Exception as error:  # noqa: BLE001 - the status has been sent already
        yield event(as_api_error(error).to_json())
    else:
        yield chunk({}, "stop")
        if with_usage:
            yield event(heading | {"choices": [], "usage": _usage(reply)})
    yield "data: [DONE]\n\n"


def _usage(reply: Reply) -> Json:
    return {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }
