"""Puts the API together: its middleware, its routes, and its start-up and drain."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from ...service.hosting import Host
from ..body_limit import BodyLimit
from . import chat, routes
from .errors import ApiError, Refusals, routing_refusal
from .keys import KeyCheck, Keys
from .openapi import page
from .settings import MAX_BODY_VALUES, Settings
from .stalls import reporting_stalls


def api_app(host: Host, keys: Keys, settings: Settings) -> FastAPI:
    """Returns the app. Its lifespan starts the host up, and drains it."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await host.start_up()
        try:
            with reporting_stalls():
                yield
        finally:
            await host.drain(settings.drain_seconds)

    app = FastAPI(openapi_url=None, lifespan=lifespan, redirect_slashes=False)
    routes.add_routes(app, host)
    chat.add_routes(app, host)
    page.add_routes(app, host)
    app.add_exception_handler(HTTPException, routing_refusal)
    _add_middleware(app, keys, settings)
    return app


def _add_middleware(app: FastAPI, keys: Keys, settings: Settings) -> None:
    """The last to be added is the first to see a request."""
    limit = f"{settings.max_body_bytes:,} bytes or {MAX_BODY_VALUES:,} JSON values"
    too_large = ApiError(413, "too_large", f"the body has more than {limit}")
    app.add_middleware(Refusals)
    app.add_middleware(BodyLimit, settings.max_body_bytes, MAX_BODY_VALUES, too_large)
    app.add_middleware(KeyCheck, keys, {*routes.HEALTH_PATHS, *page.OPEN_PATHS})
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=("GET", "POST", "DELETE"),
            # OpenAI's clients send headers of their own.
            allow_headers=("*",),
            expose_headers=(
                "location",
                "retry-after",
                "x-canvasc-run-id",
                "x-should-retry",
            ),
        )
