"""The routes that open and save a canvas."""

from fastapi import FastAPI

from ....compiler.canvas.json_schema import json_schema
from ....compiler.canvas.model import CONTAINERS, UNORDERED
from ..documents import as_bytes
from .fields import FlagField, Json, OpenDocument, TextField


def add_routes(app: FastAPI) -> None:
    @app.post("/api/format")
    def describe_format() -> Json:
        orders = {t: "unordered" if t in UNORDERED else "ordered" for t in CONTAINERS}
        return {"schema": json_schema(), "containers": orders}

    @app.post("/api/open")
    def open_(document: OpenDocument) -> Json:
        return document.read()._asdict() | {"file": document.file.name}

    @app.post("/api/version")
    def version(document: OpenDocument) -> Json:
        return {"version": document.version()}

    @app.post("/api/save")
    def save(
        document: OpenDocument,
        text: TextField,
        version: TextField,
        overrule: FlagField = False,
    ) -> Json:
        saved = document.save(text, version, overrule)
        if not saved:
            return {"conflict": True}
        new_version, copy = saved
        return {"version": new_version, "copy": copy}

    @app.post("/api/set-aside")
    def set_aside(document: OpenDocument, text: TextField) -> Json:
        return {"copy": document.set_aside(as_bytes(text))}
