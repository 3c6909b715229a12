"""Refuses a request that is too large, before FastAPI parses it."""

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..compiler.limits import (
    MAX_REQUEST_BYTES,
    MAX_REQUEST_VALUES,
    offset_of_excess_value,
)

_TOO_LARGE = (
    f"the request is over {MAX_REQUEST_BYTES >> 20} MB or {MAX_REQUEST_VALUES:,} values"
)


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await _body_of(Request(scope, receive))
        except ClientDisconnect:
            return
        if body is None:
            await JSONResponse({"error": _TOO_LARGE}, 413)(scope, receive, send)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send)


async def _body_of(request: Request) -> bytes | None:
    """Returns the body, or None if it is too large."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            return None
    if offset_of_excess_value(body.decode("latin-1"), MAX_REQUEST_VALUES) is not None:
        return None
    return bytes(body)
