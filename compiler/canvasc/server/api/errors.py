"""Every refusal has one shape, which is OpenAI's, on our own routes too.

It is `{"error": {"message", "type", "param", "code"}}`.
"""

import logging
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...bsp import StoreError
from ...service import hosting
from .json_text import json_response

_LOG = logging.getLogger("canvasc.serve")

# A subclass comes before its base. Any other refusal means that the host cannot serve now.
_HOST_STATUSES = (
    (hosting.NotFound, 404),
    (hosting.TooLarge, 413),
    (hosting.InvalidRequest, 400),
    (hosting.Conflict, 409),
    (hosting.TooManyRuns, 429),
)
_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
    500: "server_error",
    503: "server_error",
}
_HEADERS = {
    401: {"www-authenticate": "Bearer"},
    429: {"retry-after": "1"},
    503: {"retry-after": "1"},
}
_ROUTING_FAULTS = {
    404: ("not_found", "there is no such path"),
    405: ("method_not_allowed", "this path does not take that method"),
}
# A message may quote what the caller has sent, which can be very long.
_MAX_MESSAGE_LENGTH = 1_000


class ApiError(Exception):
    """A route raises this to refuse a request. `param` names the field at fault."""

    def __init__(
        self, status: int, code: str, message: str, param: str | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.message, self.param = status, code, message, param

    def to_json(self) -> dict[str, Any]:
        return {
            "error": {
                "message": _shortened(self.message),
                "type": _TYPES.get(self.status, "invalid_request_error"),
                "param": self.param and _shortened(self.param),
                "code": self.code,
            }
        }

    def response(self) -> Response:
        return json_response(self.to_json(), self.status, _HEADERS.get(self.status))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Sends the refusal. Middleware may change a response, so each is a new one."""
        await self.response()(scope, receive, send)


def invalid(message: str, param: str | None = None) -> ApiError:
    return ApiError(400, "invalid_request", message, param)


def as_api_error(error: Exception) -> ApiError:
    """Returns what a caller is told of an exception. An unexpected one is logged."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, hosting.HostError):
        statuses = (n for kind, n in _HOST_STATUSES if isinstance(error, kind))
        return ApiError(next(statuses, 503), error.code, error.message, error.field)
    _LOG.error("a request has failed", exc_info=error)
    if isinstance(error, StoreError):
        return ApiError(
            503, "unavailable", "the server cannot use its store: try again"
        )
    return ApiError(500, "server_error", "the server has failed; its log has the cause")


async def routing_refusal(_: object, error: Exception) -> Response:
    """Gives our shape to the router's own refusals."""
    assert isinstance(error, HTTPException)
    other = ("invalid_request", error.detail)
    code, message = _ROUTING_FAULTS.get(error.status_code, other)
    response = ApiError(error.status_code, code, message).response()
    response.headers.update(error.headers or {})
    return response


class Refusals:
    """Middleware that answers any exception of a route, so that no traceback is sent."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered = False

        async def send_and_note(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        except Exception as error:
            if has_answered or scope["type"] != "http":
                raise
            await as_api_error(error)(scope, receive, send)


def _shortened(text: str) -> str:
    if len(text) <= _MAX_MESSAGE_LENGTH:
        return text
    return text[:_MAX_MESSAGE_LENGTH] + "..."
