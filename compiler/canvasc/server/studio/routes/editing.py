"""The routes that open and save a canvas."""

from typing import Annotated

from fastapi import Body, FastAPI

from ....compiler.canvas.json_schema import json_schema
from ....compiler.canvas.model import CONTAINERS, REPEATING, UNORDERED
from ..documents import CANVAS
from ..private_folder import key_of
from .fields import Json, OpenDocument, TextField

# This has the version that the page knows of each other file, by its path.
Versions = Annotated[dict[str, str] | None, Body()]


def add_routes(app: FastAPI) -> None:
    @app.post("/api/format")
    def describe_format() -> Json:
        orders = {t: "unordered" if t in UNORDERED else "ordered" for t in CONTAINERS}
        return {"schema": json_schema(), "containers": orders, "repeating": REPEATING}

    @app.post("/api/open")
    def open_(document: OpenDocument) -> Json:
        names = {"file": document.file.name, "key": key_of(document.path)}
        return document.read()._asdict() | names

    @app.post("/api/version")
    def version(
        document: OpenDocument, text: TextField = "", known: Versions = None
    ) -> Json:
        """Of the other files, it sends the text only if the page does not know that."""
        others, files = document.other_files(text), {}
        for path in others.paths:
            on_disk = others.read(path)
            is_known = on_disk.version and on_disk.version == (known or {}).get(path)
            files[path] = None if is_known else on_disk._asdict()
        inputs = document.inputs_version()
        return {"version": document.version(), "files": files, "inputs": inputs}

    @app.post("/api/save")
    def save(
        document: OpenDocument,
        text: TextField,
        version: TextField,
        known: Versions = None,
        overruled: Annotated[list[str] | None, Body()] = None,
    ) -> Json:
        saved = document.save(text, (known or {}) | {CANVAS: version}, overruled or ())
        if not saved:
            return {"conflict": True}
        return {"version": saved.versions.pop(CANVAS), **saved._asdict()}

    @app.post("/api/set-aside")
    def set_aside(
        document: OpenDocument, text: TextField, paths: Annotated[list[str], Body()]
    ) -> Json:
        return {"copies": document.set_aside(text, paths)}
