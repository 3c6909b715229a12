"""The routes that send messages, resume runs, show chats, and save and run tests."""

from typing import Annotated

from fastapi import Body, FastAPI
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from ....bsp import Store
from ....bsp.store import new_run_id
from ....compiler.limits import MAX_REQUEST_BYTES
from ....service.stored_runs import summary_of
from .. import chats, processes, runs
from ..documents import Refused
from .fields import (
    AllowNetworkField,
    FlagField,
    Json,
    OpenDocument,
    OptionalField,
    TextField,
)

# A message's files travel in its request, as Base64. This leaves some room for its text.
_MOST_FILE_BYTES = MAX_REQUEST_BYTES * 3 // 4 // 10**7 * 10**7


class _Upload(BaseModel):
    name: str
    # These are the file's bytes, in Base64.
    data: str


def add_routes(app: FastAPI, store: Store) -> None:
    @app.post("/api/prepare")
    async def prepare(document: OpenDocument, mock: FlagField) -> Json:
        await processes.prepare(document.path, for_real_models=not mock)
        return {}

    @app.post("/api/chats")
    def list_chats(document: OpenDocument) -> Json:
        headings = chats.headings_of(runs.runs_of(document.path, store))
        return {"chats": headings, "mostFileBytes": _MOST_FILE_BYTES}

    @app.post("/api/chat")
    def show_chat(
        document: OpenDocument, run: TextField, version: OptionalField = None
    ) -> Json:
        return chats.chat_json(store, runs.own_run(document.path, store, run), version)

    @app.post("/api/reply-file")
    def show_reply_file(
        document: OpenDocument, run: TextField, index: Annotated[int, Body()]
    ) -> Json:
        own = runs.own_run(document.path, store, run)
        return chats.reply_file_json(store, own, index)

    @app.post("/api/start")
    def start(
        document: OpenDocument,
        message: TextField,
        inputs: Annotated[dict[str, str], Body()],
        mock: FlagField,
        model: OptionalField = None,
        allow_network: AllowNetworkField = False,
        after: OptionalField = None,
        files: Annotated[list[_Upload] | None, Body()] = None,
        input_files: Annotated[
            dict[str, list[_Upload]] | None, Body(alias="inputFiles")
        ] = None,
    ) -> StreamingResponse:
        if after is not None:
            last = chats.turns_of(store, runs.own_run(document.path, store, after))[-1]
            if last.id != after:
                raise Refused(
                    "this chat has gone on elsewhere: read it, and send again"
                )
            if last.status == "running":
                raise Refused("the last turn is still running")
        return processes.follow(
            "send",
            document.path,
            store,
            new_run_id(),
            after=after,
            message=message,
            files=[dict(file) for file in files or ()],
            inputs=inputs,
            inputFiles={
                key: [dict(file) for file in given]
                for key, given in (input_files or {}).items()
            },
            mock=mock,
            model=model,
            allowNetwork=allow_network,
        )

    @app.post("/api/resume")
    def resume(
        document: OpenDocument,
        run: TextField,
        answer: OptionalField = None,
        question: OptionalField = None,
        allow_network: AllowNetworkField = False,
    ) -> StreamingResponse:
        own = runs.own_run(document.path, store, run)
        if answer is not None:
            # The run checks this again once it is locked, unless no question is named.
            summary = summary_of(store, own)
            if not (summary and question in [asked.id for asked in summary.questions]):
                raise Refused("that question is no longer open: the run has moved on")
        return processes.follow(
            "resume",
            document.path,
            store,
            own.id,
            answer=answer,
            question=question,
            allowNetwork=allow_network,
        )

    @app.post("/api/save-test")
    def save_test(
        document: OpenDocument, run: TextField, name: TextField
    ) -> StreamingResponse:
        if not name.strip():
            raise Refused("give the test a name")
        own = runs.own_run(document.path, store, run)
        return processes.follow(
            "save-test", document.path, store, own.id, name=name.strip()
        )

    @app.post("/api/test")
    def run_tests(
        document: OpenDocument, allow_network: AllowNetworkField = False
    ) -> StreamingResponse:
        return processes.follow(
            "test", document.path, store, "", allowNetwork=allow_network
        )
