"""The studio's HTTP routes. Only a run, in its own process, imports code that a canvas names."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Body, Depends, FastAPI, Request
from fastapi.responses import (
    FileResponse,
    HTMLResponse,
    JSONResponse,
    StreamingResponse,
)

from ...bsp import Store, StoreError
from ...bsp.store import new_run_id
from ...compiler.canvas.json_schema import json_schema
from ...compiler.canvas.model import CONTAINERS, UNORDERED
from ...compiler.emit.layout import filled
from ...compiler.limits import MAX_REQUEST_BYTES, MAX_REQUEST_VALUES
from ...errors import BuildRefused
from ...run.metadata import RunOptions
from ...service.building.builder import Builder
from ...service.files import describe_os_error
from ...service.reporting import CompileError
from ..body_limit import BodyLimit
from . import insights, runs
from .documents import Document, Refused, as_bytes

_PAGE = Path(__file__).with_name("page")
_TOO_LARGE = (
    f"the request is over {MAX_REQUEST_BYTES >> 20} MB or {MAX_REQUEST_VALUES:,} values"
)
_Json = dict[str, Any]
_Text = Annotated[str, Body(embed=True)]
_Flag = Annotated[bool, Body(embed=True)]
_Optional = Annotated[str | None, Body(embed=True)]


def _document(request: Request, subflow: str = "") -> Document:
    main = Document(request.app.state.canvas)
    return main.subflow(subflow) if subflow else main


_Document = Annotated[Document, Depends(_document)]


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
    _add_editing(app)
    _add_compiling(app, output)
    _add_running(app, store)
    return app


def _refusal(_: Request, error: Exception) -> JSONResponse:
    text = describe_os_error(error) if isinstance(error, OSError) else str(error)
    return JSONResponse({"error": text}, 400)


def _add_editing(app: FastAPI) -> None:
    @app.post("/api/format")
    def describe_format() -> _Json:
        orders = {t: "unordered" if t in UNORDERED else "ordered" for t in CONTAINERS}
        return {"schema": json_schema(), "containers": orders}

    @app.post("/api/open")
    def open_(document: _Document) -> _Json:
        return document.read()._asdict() | {"file": document.file.name}

    @app.post("/api/version")
    def version(document: _Document) -> _Json:
        return {"version": document.version()}

    @app.post("/api/save")
    def save(
        document: _Document, text: _Text, version: _Text, overrule: _Flag = False
    ) -> _Json:
        saved = document.save(text, version, overrule)
        if not saved:
            return {"conflict": True}
        new_version, copy = saved
        return {"version": new_version, "copy": copy}

    @app.post("/api/set-aside")
    def set_aside(document: _Document, text: _Text) -> _Json:
        return {"copy": document.set_aside(as_bytes(text))}


def _add_compiling(app: FastAPI, output: Path) -> None:
    @app.post("/api/check")
    def check(document: _Document, text: _Text) -> _Json:
        found, analysis = document.examine(text)
        problems = [insights.as_problem(fault, document.file.name) for fault in found]
        return {"problems": problems, **insights.drawing_aids(analysis)}

    @app.post("/api/keys")
    def keys(
        document: _Document, text: _Text, path: Annotated[list[int | str], Body()]
    ) -> _Json:
        _, analysis = document.examine(text)
        return {"keys": insights.keys_at(analysis, tuple(path)) if analysis else []}

    @app.post("/api/code")
    def code(
        document: _Document,
        text: _Text,
        target: Annotated[Literal["agents", "workflow"] | None, Body()] = None,
    ) -> _Json:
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
    def build(document: _Document) -> _Json:
        try:
            built = Builder(output).build(document.path)
        except CompileError:
            raise Refused("the canvas has errors, so nothing was built") from None
        except BuildRefused as refused:
            raise Refused(
                f"{refused.obstacles[0]}, so nothing was written. "
                "`canvasc build --force` overwrites it"
            ) from None
        return {
            "folder": built.folder,
            "target": f"{built.package.manifest.target}: {built.package.target_reason}",
            "changes": len(built.changes),
        }


def _add_running(app: FastAPI, store: Store) -> None:
    def follow(run_id: str, **request: Any) -> StreamingResponse:
        events = runs.events_of(
            {"runId": run_id, "store": str(store.folder), **request}
        )
        headers = {"run-id": json.dumps(run_id)}
        return StreamingResponse(
            events, headers=headers, media_type="application/jsonl"
        )

    @app.post("/api/runs")
    def list_runs(document: _Document) -> _Json:
        return {"runs": runs.runs_of(document.path, store)}

    @app.post("/api/run")
    def show_run(
        document: _Document, run: _Text, after: Annotated[int, Body()] = 0
    ) -> _Json:
        return runs.details_of(runs.own_run(document.path, store, run), store, after)

    @app.post("/api/start")
    def start(
        document: _Document,
        message: _Text,
        inputs: Annotated[dict[str, str], Body()],
        mock: _Flag,
        model: _Optional = None,
    ) -> StreamingResponse:
        source = str(document.path.absolute())
        options = RunOptions(
            source,
            "bsp",
            inputs,
            model=None if mock else model,
            mock=mock,
            replies=None,
        )
        return follow(new_run_id(), options=options._asdict(), message=message)

    @app.post("/api/resume")
    def resume(
        document: _Document,
        run: _Text,
        answer: _Optional = None,
        question: _Optional = None,
    ) -> StreamingResponse:
        return follow(
            runs.own_run(document.path, store, run).id, answer=answer, question=question
        )
