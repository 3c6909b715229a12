"""Our own routes: runs, conversations, questions and health.

The routes are Starlette's plain ones. FastAPI's would parse each request once more, and
`openapi` describes them better than their signatures could.
"""

from collections.abc import AsyncIterator, Sequence
from urllib.parse import quote

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response

from ...service.hosting import Host, NotFound, RunHandle
from .bodies import idempotency_key_of, read_body
from .errors import ApiError, invalid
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
        wanted = body.as_request(
            self._host.workflows[name], idempotency_key_of(request)
        )
        return await _followed(request, await self._host.start(wanted), body)

    async def read_run(self, request: Request) -> Response:
        run = await self._host.run(request.path_params["id"], _user_of(request))
        return json_response(run_json(run))

    async def cancel_run(self, request: Request) -> Response:
        require_api_key(request)
        run = await self._host.cancel(request.path_params["id"], _user_of(request))
        return json_response(run_json(run))

    async def conversation(self, request: Request) -> Response:
        require_api_key(request)
        id_ = request.path_params["id"]
        workflow, user = _owner_meant(
            request, await self._host.conversation_owners(id_)
        )
        if request.method == "DELETE":
            await self._host.delete_conversation(workflow, id_, user)
            return Response(status_code=204)
        conversation = await self._host.conversation(workflow, id_, user)
        return json_response(conversation_json(conversation))

    async def list_questions(self, request: Request) -> Response:
        questions = await self._host.questions(audience_of(request), _user_of(request))
        return json_response({"questions": [question_json(q) for q in questions]})

    async def answer(self, request: Request) -> Response:
        body = await read_body(request, AnswerBody)
        handle = await self._host.answer(
            request.path_params["id"],
            body.answer,
            audience_of(request),
            _user_of(request) if body.user is None else body.user,
            stream=bool(body.stream),
        )
        return await _followed(request, handle, body)


def _parameter(request: Request, name: str) -> str | None:
    values = request.query_params.getlist(name)
    if len(values) > 1:
        raise invalid(f"`{name}` is given more than once", name)
    return values[0] if values else None


def _user_of(request: Request) -> str | None:
    """Returns the user for whom a request is made. Without one, it reaches any user's."""
    user = _parameter(request, "user")
    # A caller who has lost a user's name must not be shown everybody's things.
    if user == "":
        raise invalid("`user` is empty", "user")
    return user


def _owner_meant(
    request: Request, owners: Sequence[tuple[str, str | None]]
) -> tuple[str, str | None]:
    """Returns the workflow and the user of the conversation that a request means.

    Callers choose the ids of conversations, so several may have the same one.
    """
    workflow, user = _parameter(request, "workflow"), _parameter(request, "user")
    if workflow is not None:
        owners = [owner for owner in owners if owner[0] == workflow]
    if user is not None:
        owners = [owner for owner in owners if owner[1] == (user or None)]
    elif request.method != "DELETE":
        # A DELETE has no such preference, or its retry would remove another's.
        owners = [owner for owner in owners if owner[1] is None] or owners
    if not owners:
        raise NotFound("there is no such conversation")
    if len(owners) > 1:
        has_one_user = len({owner[1] for owner in owners}) == 1
        missing = "workflow" if has_one_user else "user"
        message = f"several conversations have this id: say which with `?{missing}=`"
        raise ApiError(409, "ambiguous_conversation", message, missing)
    return owners[0]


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
    yield event(run_json(await handle.wait()), "result")
