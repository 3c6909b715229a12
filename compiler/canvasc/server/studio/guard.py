"""Middleware that answers only the page that was opened with the printed address."""

import hmac
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        # Other users can read a browser's command line, so it gets this single-use ticket.
        self.ticket = secrets.token_urlsafe(24)
        # The token outlasts this process, so the page's requests give a pass that does not.
        # Whatever takes the port afterwards learns nothing from a page that is still polling.
        nonce = secrets.token_urlsafe(24)
        self._pass = hmac.new(token.encode(), nonce.encode(), "sha256").hexdigest()
        self._headers = _HEADERS | {"studio-nonce": nonce}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        answer = self._intercept(HTTPConnection(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host")
        if host not in self._hosts:
            return PlainTextResponse("The studio answers only as 127.0.0.1.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The studio answers only its own page.", 403)
        if _gives(request, "ticket", self.ticket):
            self.ticket = secrets.token_urlsafe(24)
            return RedirectResponse(f"/?token={self._token}", 303)
        if not any(_gives(request, "token", s) for s in (self._token, self._pass)):
            text = "Open the address that `canvasc studio` printed, with its token."
            return PlainTextResponse(text, 403)
        return None


def _gives(request: HTTPConnection, name: str, secret: str) -> bool:
    given = request.query_params.get(name, "")
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
