"""The routes that start, resume and show runs."""

import json
from typing import Annotated, Any

from fastapi import Body, FastAPI
from fastapi.responses import (
    StreamingResponse,
)

from ....bsp import Store
from ....bsp.store import new_run_id
from ....run.metadata import RunOptions
from .. import runs
from .fields import FlagField, Json, OpenDocument, OptionalField, TextField


def add_routes(app: FastAPI, store: Store) -> None:
    def follow(run_id: str, **request: Any) -> StreamingResponse:
        events = runs.events_of(
            {"runId": run_id, "store": str(store.folder), **request}
        )
        headers = {"run-id": json.dumps(run_id)}
        return StreamingResponse(
            events, headers=headers, media_type="application/jsonl"
        )

    @app.post("/api/runs")
    def list_runs(document: OpenDocument) -> Json:
        return {"runs": runs.runs_of(document.path, store)}

    @app.post("/api/run")
    def show_run(
        document: OpenDocument, run: TextField, after: Annotated[int, Body()] = 0
    ) -> Json:
        return runs.details_of(runs.own_run(document.path, store, run), store, after)

    @app.post("/api/start")
    def start(
        document: OpenDocument,
        message: TextField,
        inputs: Annotated[dict[str, str], Body()],
        mock: FlagField,
        model: OptionalField = None,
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
        document: OpenDocument,
        run: TextField,
        answer: OptionalField = None,
        question: OptionalField = None,
    ) -> StreamingResponse:
        return follow(
            runs.own_run(document.path, store, run).id, answer=answer, question=question
        )
