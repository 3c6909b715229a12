"""The routes that show a run's steps: on the board, in a list, and one at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, FastAPI, Response

from ....bsp import Store
from ....bsp.journal import Journal
from ....compiler.lower.module import lower
from ....compiler.outline import outline_of
from ....service.trace.building import Trace
from ....service.trace.details import details_json, state_json
from ....service.trace.reading import Traces
from ....service.trace.steps import TraceStep
from ....service.trace.views import View, view_json
from .. import runs
from ..documents import Document, Refused
from ..failures import failure_of_run, with_labels
from .fields import OpenDocument, TextField


def add_routes(app: FastAPI, store: Store) -> None:
    traces = Traces()

    @contextmanager
    def opened(document: Document, run_id: str) -> Iterator[tuple[Trace, Journal]]:
        run = runs.own_run(document.path, store, run_id)
        stand_in = partial(_outline_now, document.path, document.version())
        with store.read(run) as journal:
            yield traces.of(run, journal, stand_in), journal

    @app.post("/api/trace")
    def show_trace(
        document: OpenDocument,
        run: TextField,
        text: TextField,
        view: Annotated[View, Body()],
    ) -> Response:
        """`text` is the canvas that is being edited. A subflow is shown as it is saved."""

        def text_of(file: str) -> str:
            if not file:
                return text
            on_disk = document.subflow(file).read()
            if on_disk.fault:
                raise Refused(on_disk.fault)
            return on_disk.text

        with opened(document, run) as (trace, _):
            shown = view_json(trace, view, text_of)
        inside = shown["current"]["children"] if shown["current"] else []
        for row in (*shown["steps"], *inside):
            if row["status"] == "failed":
                row["preview"] = with_labels(row["preview"])
        return _response(shown)

    @app.post("/api/step")
    def show_step(document: OpenDocument, run: TextField, step: TextField) -> Response:
        with opened(document, run) as (trace, journal):
            details = details_json(trace, journal, _step(trace, step))
        for fault in (details, *details["faults"]):
            fault["error"] = fault["error"] and failure_of_run(fault["error"]).error
        return _response(details)

    @app.post("/api/state")
    def show_state(document: OpenDocument, run: TextField, step: TextField) -> Response:
        with opened(document, run) as (trace, journal):
            return _response(state_json(trace, journal, _step(trace, step)))


def _step(trace: Trace, id_: str) -> TraceStep:
    if id_ not in trace.by_id:
        raise Refused("the run has no such step")
    return trace.by_id[id_]


@lru_cache(maxsize=4)
def _outline_now(path: Path, version: str) -> dict[str, Any] | None:
    """Outlines the saved canvas, for a run that has stored no outline of its own."""
    _, analysis = Document(path).file.check(None)
    return outline_of(analysis, lower(analysis)) if analysis else None


def _response(document: Any) -> Response:
    """A step's data may have half of a surrogate pair, or NaN, which FastAPI refuses."""
    text = json.dumps(document)
    if "NaN" in text or "Infinity" in text:
        text = json.dumps(json.loads(text, parse_constant=str))
    return Response(text, media_type="application/json")
