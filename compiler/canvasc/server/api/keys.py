"""The bearer keys, and the middleware that lets no request in without one."""

import os
import re
import secrets
from collections.abc import Collection
from hashlib import sha256

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...errors import CannotRun
from ...service.hosting import Audience
from .errors import ApiError

API_KEY_VARIABLE = "CANVASC_API_KEY"
REVIEWER_KEY_VARIABLE = "CANVASC_REVIEWER_KEY"

_AUDIENCE = "canvasc.audience"


class Keys:
    """The API key, and perhaps the reviewer's. It keeps only their digests."""

    def __init__(self, api_key: str, reviewer_key: str | None = None) -> None:
        self._digests: dict[Audience, bytes] = {
            "user": _digest(_checked(api_key, API_KEY_VARIABLE))
        }
        if reviewer_key is not None:
            key = _checked(reviewer_key, REVIEWER_KEY_VARIABLE)
            self._digests["reviewer"] = _digest(key)
        if self._digests.get("reviewer") == self._digests["user"]:
            raise CannotRun(
                f"{REVIEWER_KEY_VARIABLE} is the same as {API_KEY_VARIABLE}",
                "give the reviewer another key, or whoever chats could approve "
                "their own request",
            )

    @property
    def has_reviewer(self) -> bool:
        return "reviewer" in self._digests

    def audience_of(self, authorization: str) -> Audience | None:
        """Says whose key an Authorization header has, if it is anybody's."""
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() != "bearer":
            return None
        # Digests have one length, so the time that this takes tells nothing of a key.
        given = _digest(key.strip())
        for audience, digest in self._digests.items():
            if secrets.compare_digest(given, digest):
                return audience
        return None


def keys_from_environment() -> tuple[Keys, str | None]:
    """Returns the keys, and the API key too if it had to be made up."""
    made = None if API_KEY_VARIABLE in os.environ else f"cvc-{secrets.token_hex(24)}"
    api_key = made or os.environ[API_KEY_VARIABLE]
    return Keys(api_key, os.environ.get(REVIEWER_KEY_VARIABLE)), made


class KeyCheck:
    """Middleware that refuses a request without a key, before its body is read.

    A request for one of `open_paths` needs no key, but then its body is left unread.
    """

    def __init__(self, app: ASGIApp, keys: Keys, open_paths: Collection[str]) -> None:
        self._app, self._keys, self._open_paths = app, keys, open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            authorization = Headers(scope=scope).get("authorization", "")
            scope[_AUDIENCE] = self._keys.audience_of(authorization)
            if scope[_AUDIENCE] is None:
                path = scope["path"].removeprefix(scope.get("root_path", ""))
                if path not in self._open_paths:
                    await missing_key()(scope, receive, send)
                    return
                receive = _without_body(receive)
        await self._app(scope, receive, send)


def audience_of(request: Request) -> Audience:
    """Says whose key the request has."""
    audience: Audience | None = request.scope[_AUDIENCE]
    if audience is None:
        raise missing_key()
    return audience


def require_api_key(request: Request) -> None:
    """Refuses the reviewer's key, which starts, cancels and deletes nothing."""
    if audience_of(request) != "user":
        message = "this needs the API key, and the request has the reviewer's"
        raise ApiError(403, "wrong_key", message)


def missing_key() -> ApiError:
    message = "the key is missing or wrong: send `Authorization: Bearer KEY`"
    return ApiError(401, "invalid_api_key", message)


def _without_body(receive: Receive) -> Receive:
    """Hides a body, so that a stranger cannot make the server hold one in memory."""
    unread: list[Message] = [{"type": "http.request"}]

    async def receive_no_body() -> Message:
        return unread.pop() if unread else await receive()

    return receive_no_body


def _checked(key: str, variable: str) -> str:
    # A key that was read from a file often ends with a line break.
    key = key.strip()
    hint = "set it to a long random text, such as `openssl rand -hex 24` prints"
    if not key:
        raise CannotRun(f"{variable} is empty", hint)
    if not re.fullmatch("[ -~]+", key):
        raise CannotRun(f"{variable} has a character that a header cannot carry", hint)
    return key


def _digest(key: str) -> bytes:
    return sha256(key.encode()).digest()
