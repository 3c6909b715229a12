"""The routes of the start screen, which fill a new canvas."""

from typing import Annotated

from fastapi import Body, FastAPI
from pydantic import Base64Bytes

from ..start.examples import copy_example, describe_examples
from ..start.new_canvas import is_new
from ..start.uploads import import_upload
from .fields import FlagField, Json, OpenDocument, OptionalField, TextField


def add_routes(app: FastAPI) -> None:
    @app.post("/api/examples")
    def examples(document: OpenDocument) -> Json:
        return {"isNew": is_new(document), "examples": describe_examples()}

    @app.post("/api/copy-example")
    def copy(document: OpenDocument, name: TextField) -> Json:
        copy_example(name, document)
        return {}

    @app.post("/api/import")
    def import_(
        document: OpenDocument,
        files: Annotated[dict[str, Base64Bytes], Body()],
        source: OptionalField = None,
        trusted: FlagField = False,
    ) -> Json:
        """Only with `trusted` may it run the source's code."""
        return import_upload(document, files, source, trusted)
