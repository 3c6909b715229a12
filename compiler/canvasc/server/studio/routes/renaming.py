"""The route that renames a key, a node, a server or a knowledge base. It writes no file."""

import os
from pathlib import Path
from typing import Annotated

from fastapi import Body, FastAPI, Request

from ....compiler.canvas import json_text
from ....compiler.diagnostics.source import Source
from ....compiler.renaming import Renamed, RenameRefused, Unreached, apply_edits, rename
from ..documents import Document, as_bytes
from .fields import FlagField, Json, OpenDocument, TextField


def add_routes(app: FastAPI) -> None:
    @app.post("/api/rename")
    def rename_(
        request: Request,
        document: OpenDocument,
        text: TextField,
        path: Annotated[list[int | str], Body()],
        name: TextField,
        alone: FlagField = False,
        copies: Annotated[tuple[str, ...], Body()] = (),
    ) -> Json:
        own, file = document.path.name, document.file
        texts = document.other_texts(text) | {own: text}
        main = os.path.relpath(request.app.state.canvas, document.path.parent)

        def read_file(path: str) -> bytes | None:
            return as_bytes(texts[path]) if path in texts else file.read_beside(path)

        try:
            renamed = rename(
                own,
                tuple(path),
                name,
                read_file,
                file.list_beside,
                alone,
                known=[Path(main).as_posix()],
                home=document.path.parent.absolute().as_posix(),
                copies=copies,
            )
        except RenameRefused as refused:
            return {"refused": str(refused), "canBeAlone": refused.can_be_alone}
        if not renamed:
            return {"definesNothing": True}
        return _described(renamed, texts, document)


def _described(renamed: Renamed, texts: dict[str, str], document: Document) -> Json:
    """`texts` are the files that this page can edit. Any other is left to the user."""
    own = document.path.name
    edited = {own: texts[own]}
    unreached = list(renamed.unreached)
    for path, edits in renamed.edits.items():
        if path in texts:
            edited[path] = apply_edits(texts[path], edits)
            continue
        source = Source(json_text.decode(document.file.read_beside(path) or b"", []))
        lines = dict.fromkeys(source.line_at(edit.start)[0] for edit in edits)
        unreached += [
            Unreached(path, line, "this page cannot edit it") for line in lines
        ]
    text = edited.pop(own)
    return {
        "old": renamed.old,
        "text": text,
        "files": edited,
        "places": len(renamed.edits.get(own, [])),
        "prompts": [path for path in edited if path not in renamed.scenarios],
        "scenarios": sum(renamed.scenarios.get(path, 0) for path in edited),
        "unreached": [place._asdict() for place in unreached],
        "otherWriters": renamed.other_writers,
        "oldWriters": renamed.old_writers,
        "isAlone": renamed.is_alone,
    }
