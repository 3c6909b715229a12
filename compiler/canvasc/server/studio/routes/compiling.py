"""The routes that say what the compiler makes of a canvas. None of them runs its code."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import Body, FastAPI

from ....errors import BuildRefused
from ....service.building.builder import Builder
from ....service.reporting import CompileError
from .. import insights
from ..cards import cards_of
from ..documents import Refused, as_bytes
from ..problems import problems_of
from .fields import FlagField, Json, OpenDocument, TextField


def add_routes(app: FastAPI, output: Path) -> None:
    @app.post("/api/check")
    def check(document: OpenDocument, text: TextField) -> Json:
        found, analysis = document.examine(text)
        problems = problems_of(document, found, analysis)
        aids = insights.drawing_aids(analysis)
        return {"problems": problems, "cards": cards_of(analysis), **aids}

    @app.post("/api/advice")
    def advice(document: OpenDocument, text: TextField) -> Json:
        """This takes as long again as a check, so it is apart from what follows each key."""
        found, analysis = document.examine(text)
        if not analysis or any(fault.severity == "error" for fault in found):
            return {"advice": []}
        advised = document.file.advice(analysis)
        return {"advice": problems_of(document, advised, analysis)}

    @app.post("/api/keys")
    def keys(
        document: OpenDocument,
        text: TextField,
        path: Annotated[list[int | str], Body()],
    ) -> Json:
        _, analysis = document.examine(text)
        return {"keys": insights.keys_at(analysis, tuple(path)) if analysis else []}

    @app.post("/api/code")
    def code(
        document: OpenDocument,
        text: TextField,
        target: Annotated[Literal["agents", "workflow"] | None, Body()] = None,
    ) -> Json:
        found, package = document.file.compile(target=target, unsaved=as_bytes(text))
        if not package:
            errors = [fault for fault in found if fault.severity == "error"]
            return {"fault": errors[0].message}
        return {
            "file": f"{package.name}/agent.py",
            "target": package.manifest.target,
            "statements": insights.statements_of(package),
        }

    @app.post("/api/build")
    def build(document: OpenDocument, overwrite: FlagField = False) -> Json:
        try:
            built = Builder(output, force=overwrite).build(document.path)
        except CompileError:
            raise Refused("the canvas has errors, so nothing was built") from None
        except BuildRefused as refused:
            return {"obstacles": refused.obstacles}
        return {
            "folder": built.folder,
            "target": f"{built.package.manifest.target}: {built.package.target_reason}",
            "changes": len(built.changes),
        }
