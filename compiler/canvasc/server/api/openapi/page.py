"""Serves the OpenAPI document, and Swagger UI's page for it, which needs no other host.

A browser cannot send a key for a page, so the page is open. Without a key, the document
names no workflow and no input, and the page loads it again once it is given one.
"""

from functools import partial
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from ....service.hosting import Host
from ..json_text import json_response
from ..keys import audience_of
from .document import document

_HERE = Path(__file__).parent
_SWAGGER_UI = Path(str(files("fastapi_offline") / "static"))
_FILES = {
    "/docs": (_HERE / "page.html", "text/html"),
    "/docs/page.js": (_HERE / "page.js", "text/javascript"),
    "/docs/swagger-ui.js": (_SWAGGER_UI / "swagger-ui-bundle.js", "text/javascript"),
    "/docs/swagger-ui.css": (_SWAGGER_UI / "swagger-ui.css", "text/css"),
}
# The page is given a key, and so it may reach nothing but this server.
_PAGE_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'"
    )
}
OPEN_PATHS = ("/openapi.json", *_FILES)


def add_routes(app: FastAPI, host: Host) -> None:
    app.add_route("/openapi.json", partial(_send_document, host), ["GET"])
    for path, (file, media_type) in _FILES.items():
        app.add_route(path, partial(_send_file, file, media_type), ["GET"])


async def _send_document(host: Host, request: Request) -> Response:
    workflows = None
    if "authorization" in request.headers:
        # This refuses a wrong key.
        audience_of(request)
        workflows = host.workflows
    root_path = request.scope.get("root_path", "")
    return json_response(
        document(workflows, root_path), headers={"vary": "authorization"}
    )


async def _send_file(file: Path, media_type: str, _: Request) -> Response:
    return FileResponse(file, headers=_PAGE_HEADERS, media_type=media_type)
