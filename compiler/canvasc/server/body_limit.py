"""Refuses a request that is too large, before anything parses it."""

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..compiler.limits import offset_of_excess_value


class BodyLimit:
    """Middleware that lets `refusal` answer a body with too many bytes or JSON values."""

    def __init__(
        self, app: ASGIApp, max_bytes: int, max_values: int, refusal: ASGIApp
    ) -> None:
        self._app, self._refusal = app, refusal
        self._max_bytes, self._max_values = max_bytes, max_values

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        try:
            body = await self._body_of(Request(scope, receive))
        except ClientDisconnect:
            return
        if body is None:
            await self._refusal(scope, receive, send)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]
        del body

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send)

    async def _body_of(self, request: Request) -> bytes | None:
        """Returns the body, or None as soon as it is known to be too large."""
        if int(request.headers.get("content-length", 0)) > self._max_bytes:
            return None
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._max_bytes:
                return None
        if offset_of_excess_value(body.decode("latin-1"), self._max_values) is not None:
            return None
        return bytes(body)
