"""The studio's HTTP application. Only a run, in its own process, imports code that a canvas names."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import (
    FileResponse,
    HTMLResponse,
    JSONResponse,
)

from ...bsp import Store, StoreError
from ...compiler.emit.layout import filled
from ...compiler.limits import MAX_REQUEST_BYTES, MAX_REQUEST_VALUES
from ...service.files import describe_os_error
from ..body_limit import BodyLimit
from .documents import Refused
from .private_folder import PrivateFolder
from .routes import (
    compiling,
    drafts,
    editing,
    picking,
    renaming,
    rerunning,
    running,
    starting,
    tracing,
)

_PAGE = Path(__file__).with_name("page")
_TOO_LARGE = (
    f"the request is over {MAX_REQUEST_BYTES >> 20} MB or {MAX_REQUEST_VALUES:,} values"
)


def studio_app(canvas: Path, output: Path, store: Store, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.canvas = canvas
    too_large = JSONResponse({"error": _TOO_LARGE}, 413)
    app.add_middleware(BodyLimit, MAX_REQUEST_BYTES, MAX_REQUEST_VALUES, too_large)
    for kind in (Refused, StoreError, OSError):
        app.add_exception_handler(kind, _refusal)
    app.get("/")(lambda: HTMLResponse(filled("studio.html", token=token)))
    app.get("/studio.js")(
        lambda: FileResponse(_PAGE / "studio.js", media_type="text/javascript")
    )
    app.get("/studio.css")(
        lambda: FileResponse(_PAGE / "studio.css", media_type="text/css")
    )
    starting.add_routes(app)
    editing.add_routes(app)
    drafts.add_routes(app, PrivateFolder(store.folder))
    picking.add_routes(app)
    renaming.add_routes(app)
    compiling.add_routes(app, output)
    running.add_routes(app, store)
    rerunning.add_routes(app, store)
    tracing.add_routes(app, store)
    return app


def _refusal(_: Request, error: Exception) -> JSONResponse:
    text = describe_os_error(error) if isinstance(error, OSError) else str(error)
    return JSONResponse({"error": text}, 400)
