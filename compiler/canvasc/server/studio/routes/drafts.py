"""The routes that keep the page's drafts, which are unsaved work that must outlast a tab.

A draft is text that only the page reads. Each belongs to one canvas file and one tab.
"""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import Body, FastAPI

from ..documents import Document, Refused
from ..private_folder import PrivateFolder, key_of
from .fields import Json, OpenDocument, TextField


def add_routes(app: FastAPI, folder: PrivateFolder) -> None:
    writing = threading.Lock()

    def drafts_of(canvas: Path) -> dict[str, str]:
        # The page also has drafts in the browser, which it uses if the store fails.
        with suppress(Refused, OSError):
            names = folder.names(f"{key_of(canvas)}.*.draft")
            return {name.split(".")[1]: folder.read(name) for name in names}
        return {}

    @app.post("/api/drafts")
    def list_drafts(document: OpenDocument) -> Json:
        return {"drafts": drafts_of(document.path)}

    @app.post("/api/keep-draft")
    def keep_draft(
        document: OpenDocument,
        tab: Annotated[str, Body(pattern="^[0-9a-f-]{36}$")],
        draft: TextField,
    ) -> Json:
        """An empty draft removes the tab's last one."""
        with writing:
            folder.write(f"{key_of(document.path)}.{tab}.draft", draft)
        return {}

    @app.post("/api/related")
    def list_related(document: OpenDocument) -> Json:
        """Lists the canvas's subflows at any depth, and the canvases that include it."""
        main, own_key = Document(app.state.canvas), key_of(document.path)
        canvases = {"": main, **main.subflows()}
        is_main = own_key == key_of(main.path)
        below = _keys_of(canvases if is_main else document.subflows()) - {own_key}
        related = [
            {
                "key": key_of(other.path),
                "file": other.file.name,
                "subflow": name,
                "drafts": drafts_of(other.path),
            }
            for name, other in canvases.items()
            if key_of(other.path) in below
            or (not is_main and own_key in _keys_of(other.subflows()))
        ]
        return {"related": [other for other in related if other["key"] != own_key]}


def _keys_of(canvases: dict[str, Document]) -> set[str]:
    return {key_of(canvas.path) for canvas in canvases.values()}
