"""Our own routes: runs, conversations, questions and health.

The routes are Starlette's plain ones. FastAPI's would parse each request once more, and
`openapi` describes them better than their signatures could.
"""

from collections.abc import AsyncIterator
from urllib.parse import quote

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response

from ...service.hosting import Host, NotFound, RunHandle
from .bodies import idempotency_key_of, read_body
from .json_text import json_response
from .keys import audience_of, require_api_key
from .openapi.inputs import inputs_schema
from .shapes import (
    AnswerBody,
    RunBody,
    conversation_json,
    question_json,
    run_json,
)
from .streams import EventStream, event
from .users import owner_meant, user_of

HEALTH_PATHS = ("/health", "/healthz")


def add_routes(app: FastAPI, host: Host) -> None:
    routes = _Routes(host)
    for path, methods, endpoint in (
        ("/v1/workflows/{name}/runs", ["POST"], routes.start_run),
        ("/v1/workflows", ["GET"], routes.list_workflows),
        ("/v1/runs/{id}", ["GET"], routes.read_run),
        ("/v1/runs/{id}/cancel", ["POST"], routes.cancel_run),
        # The caller chooses a conversation's id, which may have a slash in it.
        ("/v1/conversations/{id:path}", ["GET", "DELETE"], routes.conversation),
        ("/v1/questions", ["GET"], routes.list_questions),
        ("/v1/questions/{id:path}/answer", ["POST"], routes.answer),
    ):
        app.add_route(path, endpoint, methods)
    for path in HEALTH_PATHS:
        app.add_route(path, routes.health, ["GET"])


class _Routes:
    def __init__(self, host: Host) -> None:
        self._host = host

    async def health(self, request: Request) -> Response:
        status = (await self._host.health()).status
        return json_response({"status": status}, 200 if status == "ok" else 503)

    async def list_workflows(self, request: Request) -> Response:
        workflows = [
            {"name": name, "inputs": inputs_schema(workflow)}
            for name, workflow in self._host.workflows.items()
        ]
        return json_response({"workflows": workflows})

    async def start_run(self, request: Request) -> Response:
        require_api_key(request)
        name = request.path_params["name"]
        if name not in self._host.workflows:
            raise NotFound(f"there is no workflow {name!r}")
        body = await read_body(request, RunBody)
        user, key = await user_of(request, body), idempotency_key_of(request)
        wanted = body.as_request(self._host.workflows[name], user, key)
        return await _followed(request, await self._host.start(wanted), body)

    async def read_run(self, request: Request) -> Response:
        run = await self._host.run(request.path_params["id"], await user_of(request))
        return json_response(run_json(run))

    async def cancel_run(self, request: Request) -> Response:
        require_api_key(request)
        run = await self._host.cancel(request.path_params["id"], await user_of(request))
        return json_response(run_json(run))

    async def conversation(self, request: Request) -> Response:
        require_api_key(request)
        id_ = request.path_params["id"]
        owners = await self._host.conversation_owners(id_)
        workflow, user = await owner_meant(request, owners)
        if request.method == "DELETE":
            await self._host.delete_conversation(workflow, id_, user)
            return Response(status_code=204)
        conversation = await self._host.conversation(workflow, id_, user)
        return json_response(conversation_json(conversation))

    async def list_questions(self, request: Request) -> Response:
        questions = await self._host.questions(
            audience_of(request), await user_of(request)
        )
        return json_response({"questions": [question_json(q) for q in questions]})

    async def answer(self, request: Request) -> Response:
        body = await read_body(request, AnswerBody)
        handle = await self._host.answer(
            request.path_params["id"],
            body.answer,
            audience_of(request),
            await user_of(request, body),
            stream=bool(body.stream),
        )
        return await _followed(request, handle, body)


async def _followed(
    request: Request, handle: RunHandle, body: RunBody | AnswerBody
) -> Response:
    """Answers with a stream, with the run once it has stopped, or with the run as it is."""
    root = request.scope.get("root_path", "")
    headers = {"location": quote(f"{root}/v1/runs/{handle.run_id}")}
    if body.stream:
        return EventStream(_events_of(handle), headers)
    run = handle.view if body.wait is False else await handle.wait()
    return json_response(run_json(run), headers=headers)


async def _events_of(handle: RunHandle) -> AsyncIterator[str]:
    yield event({"runId": handle.run_id}, "run")
    async for piece in handle.text():
        yield event({"text": piece}, "text")
    run = await handle.wait()
    if handle.has_withdrawn_text:
        yield event({}, "reset")
        yield event({"text": run.text}, "text")
    yield event(run_json(run), "result")
