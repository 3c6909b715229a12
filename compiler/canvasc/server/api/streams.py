"""Server-sent events, with comments that keep a quiet connection open."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from .json_text import json_text

# Proxies commonly close a connection that has been silent for 30 or 60 seconds.
KEEP_ALIVE_SECONDS = 10.0

_HEADERS = {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache",
    # Without this, nginx holds the events back.
    "x-accel-buffering": "no",
}


def event(data: Any, name: str | None = None) -> str:
    """Returns an event whose data is this value as JSON."""
    heading = f"event: {name}\n" if name else ""
    return f"{heading}data: {json_text(data)}\n\n"


class EventStream(Response):
    """Sends each text that `events` yields. It stops reading them if the client leaves."""

    def __init__(
        self, events: AsyncIterator[str], headers: Mapping[str, str] | None = None
    ) -> None:
        self._events = events
        self.status_code, self.background = 200, None
        self.init_headers({**_HEADERS, **(headers or {})})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send(
            {"type": "http.response.start", "status": 200, "headers": self.raw_headers}
        )
        sending = asyncio.create_task(self._send_events(send))
        leaving = asyncio.create_task(disconnection(receive))
        tasks = (sending, leaving)
        try:
            while True:
                done, _ = await asyncio.wait(
                    tasks, timeout=KEEP_ALIVE_SECONDS, return_when="FIRST_COMPLETED"
                )
                if done:
                    break
                await _send_text(send, ": keep-alive\n\n")
        finally:
            for task in tasks:
                task.cancel()
        if sending in done:
            sending.result()
            await send({"type": "http.response.body"})

    async def _send_events(self, send: Send) -> None:
        async for text in self._events:
            await _send_text(send, text)


async def _send_text(send: Send, text: str) -> None:
    await send({"type": "http.response.body", "body": text.encode(), "more_body": True})


async def disconnection(receive: Receive) -> None:
    """Returns when the client has left."""
    while (await receive())["type"] != "http.disconnect":
        pass
