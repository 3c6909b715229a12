"""The routes of OpenAI's protocol, and the JSON that they send."""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response

from ....bsp import StoreError
from ....service.hosting import Draining, Host, TooManyRuns, Unavailable
from ..bodies import idempotency_key_of
from ..errors import as_api_error
from ..json_text import json_response
from ..keys import require_api_key
from ..shapes import Json
from ..streams import EventStream, disconnection, event
from .conversations import ChatTurn
from .places import Places
from .replies import Reply
from .requests import ChatRequest, read_request, workflow_named
from .retries import Try, retries_in

_LOG = logging.getLogger("canvasc.serve")
_RUN_HEADER = "x-canvasc-run-id"
_RETRY_HEADER = "x-should-retry"


def add_routes(app: FastAPI, host: Host) -> None:
    routes = _Routes(host)
    app.add_route("/v1/models", routes.list_models, ["GET"])
    app.add_route("/v1/models/{id:path}", routes.read_model, ["GET"])
    app.add_route("/v1/chat/completions", routes.complete, ["POST"])


class _Routes:
    def __init__(self, host: Host) -> None:
        self._host, self._started_at = host, int(time.time())
        self._server_id = uuid.uuid4().hex
        self._warned_of: set[str] = set()

    async def list_models(self, request: Request) -> Response:
        models = [self._model(name) for name in self._host.workflows]
        return json_response({"object": "list", "data": models})

    async def read_model(self, request: Request) -> Response:
        workflow = workflow_named(request.path_params["id"], self._host.workflows)
        return json_response(self._model(workflow.name))

    async def complete(self, request: Request) -> Response:
        require_api_key(request)
        try:
            chat = await read_request(request, self._host.workflows)
            self._warn_of_missing_user(chat)
            places = Places(self._host.bookmarks, chat)
            if chat.idempotency_key or retries_in(request.headers) is None:
                return await self._respond(request, chat, places)
            return await self._respond_to_try(request, chat, places)
        except Exception as error:  # noqa: BLE001 - an unexpected one is logged
            return _refusal(error, request)

    async def _respond_to_try(
        self, request: Request, chat: ChatRequest, places: Places
    ) -> Response:
        """Answers a client that retries by itself, so that all its tries are one run."""
        is_named = chat.user is not None
        this_try = Try(self._host.bookmarks, places.request_digest, is_named)
        await this_try.begin(request.headers, self._server_id)
        chat = replace(chat, idempotency_key=this_try.key)
        responding = asyncio.create_task(self._respond(request, chat, places))
        leaving = asyncio.create_task(disconnection(request.receive))
        try:
            await asyncio.wait((responding, leaving), return_when="FIRST_COMPLETED")
            if leaving.done():
                await this_try.note_leaving()
            response = await responding
        finally:
            responding.cancel()
            leaving.cancel()
        expects_retry = response.headers.get(_RETRY_HEADER) == "true"
        # The reply is worth more than the record, which expires by itself.
        with suppress(Unavailable, StoreError):
            await this_try.end(response.headers.get(_RUN_HEADER), expects_retry)
        return response

    async def _respond(
        self, request: Request, chat: ChatRequest, places: Places
    ) -> Response:
        headers: dict[str, str] = {}
        try:
            turn = ChatTurn(self._host, chat, places)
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
            response = _refusal(error, request)
            response.headers.update(headers)
            return response

    def _warn_of_missing_user(self, chat: ChatRequest) -> None:
        if chat.history and not chat.user and chat.workflow not in self._warned_of:
            self._warned_of.add(chat.workflow)
            _LOG.warning(
                "a chat with %s names no `user`, so it has its earlier messages, but "
                "not the state that they have left",
                chat.workflow,
            )

    def _model(self, name: str) -> Json:
        return {
            "id": name,
            "object": "model",
            "created": self._started_at,
            "owned_by": "canvasc",
        }


def _refusal(error: Exception, request: Request) -> Response:
    response = as_api_error(error).response()
    may_retry = _may_retry(error, response.status_code, request)
    response.headers[_RETRY_HEADER] = "true" if may_retry else "false"
    return response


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
