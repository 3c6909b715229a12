"""Makes the API as an app for another program to serve. It is part of the public API."""

import logging
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from ...errors import CannotRun
from ...service.api import StrPath
from ...service.environment import read_environment
from ...service.reporting import Reporter
from .app import api_app
from .errors import ApiError
from .keys import API_KEY_VARIABLE, REVIEWER_KEY_VARIABLE, Keys
from .opening import HostOptions, opened_host, warn_of_missing_reviewer
from .settings import Settings

_NOT_STARTED = ApiError(
    503,
    "not_started",
    "the API has not been started: the app that mounts it has to run its lifespan, "
    "as in `FastAPI(lifespan=api.lifespan)`",
)


class ApiApp(FastAPI):
    """The API, which has its workflows and its store only while its `lifespan` runs.

    So a module that creates one can be imported by any number of processes and threads.
    """

    def __init__(self, options: HostOptions, keys: Keys, settings: Settings) -> None:
        super().__init__(openapi_url=None, lifespan=self.lifespan)
        self._options, self._keys, self._settings = options, keys, settings
        self._answering: ASGIApp = _NOT_STARTED
        self.mount("", self._answer)

    @asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """Loads the workflows and goes on with unfinished runs, and at its end drains.

        FastAPI runs no lifespan of a mounted app, so the outer app has to run this one.
        """
        reporter = _LoggingReporter()
        with opened_host(self._options, reporter) as host:
            warn_of_missing_reviewer(host, self._keys, reporter)
            api = api_app(host, self._keys, self._settings)
            try:
                async with api.router.lifespan_context(api):
                    self._answering = api
                    yield
            finally:
                self._answering = _NOT_STARTED

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._answering(scope, receive, send)


def create_app(
    *sources: StrPath,
    api_key: str | None = None,
    reviewer_key: str | None = None,
    store: StrPath = ".canvasc",
    runtime: Literal["bsp", "temporal"] = "bsp",
    sessions: str | None = None,
    worker: bool = True,
    model: str | None = None,
    mock: bool = False,
    allow_network: bool = False,
    replies: StrPath | None = None,
    cors_origins: Sequence[str] = (),
    max_body_bytes: int = Settings.max_body_bytes,
    max_runs: int = HostOptions.max_runs,
    drain_seconds: float = Settings.drain_seconds,
) -> ApiApp:
    """Returns a FastAPI app that serves canvases or packages as `canvasc serve` does.

    A key that is not given is read from the environment. An app that mounts this one
    has to run its lifespan, as in `FastAPI(lifespan=api.lifespan)`.
    """
    if mock and model:
        raise ValueError("a mock calls no model: give `mock` or `model`, not both")
    if runtime not in ("bsp", "temporal"):
        raise ValueError(f"the runtime is 'bsp' or 'temporal', not {runtime!r}")
    options = HostOptions(
        sources=[Path(source).absolute() for source in sources],
        store=Path(store).absolute(),
        runtime=runtime,
        sessions=sessions,
        worker=worker,
        model=model,
        mock=mock,
        allow_network=allow_network,
        replies=None if replies is None else Path(replies).absolute(),
        max_runs=max_runs,
    )
    settings = Settings(
        max_body_bytes=max_body_bytes,
        cors_origins=cors_origins,
        drain_seconds=drain_seconds,
    )
    for source in options.sources:
        source.stat()
        read_environment(source)
    return ApiApp(options, _keys(api_key, reviewer_key), settings)


def _keys(api_key: str | None, reviewer_key: str | None) -> Keys:
    if api_key is None:
        api_key = os.environ.get(API_KEY_VARIABLE)
    if reviewer_key is None:
        reviewer_key = os.environ.get(REVIEWER_KEY_VARIABLE)
    if api_key is None:
        raise CannotRun(
            "the API needs a key", f"give `api_key`, or set {API_KEY_VARIABLE}"
        )
    return Keys(api_key, reviewer_key)


class _LoggingReporter(Reporter):
    def warning(self, place: str, text: str) -> None:
        logging.getLogger("canvasc.serve").warning("%s: %s", place, text)
