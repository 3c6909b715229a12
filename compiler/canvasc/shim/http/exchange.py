"""Sends one request, follows its redirects, and returns the last response with its body.

Nothing is sent a second time after a failure. That is left to the node's `retry`.
"""

import asyncio
from contextlib import aclosing
from enum import Enum, auto

import httpcore
import httpx

from ..core.errors import Unusable
from ..core.redaction import variable_quoted_in
from .addresses import came_from_private_host
from .clients import shared_client, unlogged
from .responses import read_body

MAX_REDIRECTS = 10

# Any other header may hold a credential, so only these go on to another host.
_HARMLESS_HEADERS = frozenset(
    ["accept", "accept-encoding", "accept-language", "content-length"]
    + ["content-type", "host", "range", "user-agent"]
)
_NETWORK_ERRORS = (
    httpx.TransportError,
    httpx.InvalidURL,
    httpcore.NetworkError,
    httpcore.ProtocolError,
    httpcore.TimeoutException,
    OSError,
    UnicodeError,
)


class Reach(Enum):
    """This says which addresses a request and its redirects may go to."""

    # The node has `allowPrivate`.
    ANY = auto()
    # The canvas has named the host. Only a private host may redirect to a private one.
    NAMED_HOST = auto()
    PUBLIC = auto()


async def exchange(
    request: httpx.Request,
    reach: Reach,
    secrets: dict[str, str],
    max_seconds: float,
    max_bytes: int,
) -> tuple[httpx.Response, bytes]:
    """The message of a failure goes on from the request's name, as in "timed out"."""
    try:
        with unlogged():
            async with asyncio.timeout(max_seconds) as deadline:
                return await _follow(request, reach, secrets, max_bytes)
    except _NETWORK_ERRORS as error:
        cause = f"failed: {_root_cause(error)}"
    if deadline.expired():
        cause = f"timed out after {max_seconds:g} s. Raise the node's `timeout` to wait"
    # The library's exception holds the request, so it is not kept as the cause.
    raise Unusable(cause)


async def _follow(
    request: httpx.Request, reach: Reach, secrets: dict[str, str], max_bytes: int
) -> tuple[httpx.Response, bytes]:
    for _ in range(MAX_REDIRECTS + 1):
        client = await shared_client(only_public=reach is Reach.PUBLIC)
        async with aclosing(await client.send(request, stream=True)) as response:
            following = response.next_request
            if not following:
                return response, await read_body(response, max_bytes)
            if not _is_same_host(request.url, following.url):
                is_named = reach is Reach.NAMED_HOST
                if is_named and not await came_from_private_host(response):
                    reach = Reach.PUBLIC
                await _drop_credentials(following, secrets)
            elif cookie := request.headers.get("cookie"):
                # httpx would take cookies only from its own jar.
                following.headers["cookie"] = cookie
        if following.url.scheme not in ("http", "https"):
            raise Unusable("was redirected to a URL that is not http or https")
        request = following
    raise Unusable(f"was redirected more than {MAX_REDIRECTS} times")


def _is_same_host(before: httpx.URL, after: httpx.URL) -> bool:
    """A step up from http to https on the usual ports stays with the host."""
    is_upgrade = after.scheme == "https" and after.port is None
    keeps_scheme = before.scheme == after.scheme or is_upgrade
    return keeps_scheme and (before.host, before.port) == (after.host, after.port)


async def _drop_credentials(request: httpx.Request, secrets: dict[str, str]) -> None:
    for name in set(request.headers) - _HARMLESS_HEADERS:
        del request.headers[name]
    body = (await request.aread()).decode(errors="replace")
    if variable := variable_quoted_in(f"{request.url}\n{body}", secrets):
        raise Unusable(
            f"was redirected to another host, {request.url.host}, which must not be "
            f"sent ${{{variable}}}. If you trust that host, name it in `url`"
        )


def _root_cause(error: BaseException) -> str:
    """httpx's own exceptions often have no message, or only "All attempts failed"."""
    text = str(error) or type(error).__name__
    while inner := error.__cause__ or error.__context__:
        error = inner.exceptions[0] if isinstance(inner, ExceptionGroup) else inner
        if isinstance(error, OSError) and str(error):
            is_plain = isinstance(error, ConnectionRefusedError)
            text = "the connection was refused" if is_plain else str(error)
    return text
