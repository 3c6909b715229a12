"""Holds the httpx clients that all `http` nodes share, so that connections are reused.

A client belongs to one event loop, and is closed when that loop ends. It keeps no
cookies, because the runs of different users go through it.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from opentelemetry import context as telemetry

from .addresses import PublicTransport

# Requests never queue for a connection, as that would count against their time. An idle
# connection is dropped before the five seconds after which many servers drop it. Few
# are kept, because the pool's work for each request grows with the square of their number.
_LIMITS = httpx.Limits(
    max_connections=None, max_keepalive_connections=32, keepalive_expiry=4
)
# These log each request's URL and each response's headers.
_LOGGERS = ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy")

_Key = tuple[asyncio.AbstractEventLoop, bool]
# Each client is kept with the generator that will close it.
_open: dict[_Key, tuple[httpx.AsyncClient, AsyncGenerator[None, None]]] = {}
_is_unlogged = ContextVar("is_unlogged", default=False)


async def shared_client(only_public: bool) -> httpx.AsyncClient:
    """Returns the running loop's client for any address, or that for public ones only."""
    key = asyncio.get_running_loop(), only_public
    if key not in _open:
        client = httpx.AsyncClient(
            transport=PublicTransport(_LIMITS) if only_public else None,
            trust_env=not only_public,
            limits=_LIMITS,
            timeout=None,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )
        closer = _close_with_loop(key)
        _open[key] = client, closer
        await anext(closer)
    return _open[key][0]


async def _close_with_loop(key: _Key) -> AsyncGenerator[None, None]:
    """asyncio has no hook for the end of a loop, but it closes unfinished generators."""
    try:
        yield
    finally:
        client, _ = _open.pop(key)
        await client.aclose()


@contextmanager
def unlogged() -> Iterator[None]:
    """Keeps httpx from logging or tracing this task's requests, which may hold secrets."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_may_be_logged)
    logs = _is_unlogged.set(True)
    traces = telemetry.attach(telemetry.set_value("suppress_instrumentation", True))
    try:
        yield
    finally:
        telemetry.detach(traces)
        _is_unlogged.reset(logs)


def _may_be_logged(record: logging.LogRecord) -> bool:
    return not _is_unlogged.get()
