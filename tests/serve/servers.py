"""Serves workflows on a real loopback socket, from a thread of the test's own process."""

import asyncio
import json
import threading
from contextlib import contextmanager

import httpx

from canvasc.bsp import Store
from canvasc.server.api.keys import Keys
from canvasc.server.api.serving import ApiServer, listen, url_of
from canvasc.server.api.settings import Settings
from canvasc.service.hosting.local import local_host
from canvasc.shim.core.threads import event_loop

API_KEY, REVIEWER_KEY = "the-api-key", "the-reviewer-key"


def client_for(url, key):
    headers = {"authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(
        base_url=url, headers=headers, timeout=60, trust_env=False, verify=False
    )


class Served:
    """`user`, `reviewer` and `stranger` are HTTP clients with those keys, or with none."""

    def __init__(self, host, settings):
        self.host, self._listener = host, listen("127.0.0.1", 0)
        self.url = url_of(self._listener)
        self.user, self.reviewer, self.stranger = (
            client_for(self.url, key) for key in (API_KEY, REVIEWER_KEY, None)
        )
        self._server = ApiServer(host, Keys(API_KEY, REVIEWER_KEY), settings)
        self.app = self._server.config.app
        self._stop, self._ready = asyncio.Event(), threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        assert self._ready.wait(60)

    def _serve(self):
        with event_loop() as runner, self._listener:
            self.loop = runner.get_loop()
            runner.run(self._answer_until_stopped())

    async def _answer_until_stopped(self):
        async with self._server.answering(self._listener):
            self._ready.set()
            await self._stop.wait()

    def run(self, workflow, headers=None, **body):
        """Returns the response to a new run."""
        path = f"/v1/workflows/{workflow}/runs"
        return self.user.post(path, json=body, headers=headers)

    def begin_drain(self):
        """Does what SIGTERM does."""
        if not self.loop.is_closed():
            self.loop.call_soon_threadsafe(self._stop.set)

    def close(self):
        for client in (self.user, self.reviewer, self.stranger):
            client.close()
        self.begin_drain()
        self._thread.join(60)
        assert not self._thread.is_alive()


@contextmanager
def served(host, **settings):
    """Serves any `Host`. The keywords are those of `Settings`."""
    server = Served(host, Settings(**{"drain_seconds": 5} | settings))
    try:
        yield server
    finally:
        server.close()


@contextmanager
def served_canvases(folder, *canvases, files=None, settings=None, **options):
    """Saves the canvases and their `files` in the folder, and serves them from a store there.

    The other keywords are those of `local_host`.
    """

    for name, text in (files or {}).items():
        (folder / name).write_text(text)
    sources = [folder / f"{drawn['name']}.json" for drawn in canvases]
    for source, drawn in zip(sources, canvases, strict=True):
        source.write_text(json.dumps(drawn))
    with (
        local_host(sources, Store(folder / "store"), **options) as host,
        served(host, **(settings or {})) as server,
    ):
        yield server


def events_in(text):
    """Returns the name and the JSON of each server-sent event, and leaves out comments."""
    events = []
    for block in text.split("\n\n"):
        fields = dict(line.split(": ", 1) for line in block.splitlines())
        if "data" in fields:
            events.append((fields.get("event"), json.loads(fields["data"])))
    return events
