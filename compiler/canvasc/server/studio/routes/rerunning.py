"""The routes that run a stored run again from a step, and that run one node alone."""

from typing import Annotated

from fastapi import Body, FastAPI
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from ....bsp import Store
from ....bsp.store import new_run_id
from .. import processes, runs
from ..key_fields import node_keys_json
from .fields import (
    AllowNetworkField,
    FlagField,
    Json,
    OpenDocument,
    OptionalField,
    TextField,
)

# Each value is text, which is read as `service.state_values` says.
_Values = Annotated[dict[str, str], Body()]


class _Start(BaseModel):
    node: str
    step: int | None = None


def add_routes(app: FastAPI, store: Store) -> None:
    @app.post("/api/rerun")
    def rerun(
        document: OpenDocument,
        run: TextField,
        starts: Annotated[list[_Start], Body(min_length=1)],
        values: _Values,
        unset: Annotated[list[str], Body()],
        keep: FlagField = False,
        mock: Annotated[bool | None, Body()] = None,
        model: OptionalField = None,
        allow_network: AllowNetworkField = False,
    ) -> StreamingResponse:
        return processes.follow(
            "rerun",
            document.path,
            store,
            new_run_id(),
            original=runs.own_run(document.path, store, run).id,
            starts=[dict(start) for start in starts],
            values=values,
            unset=unset,
            keep=keep,
            mock=mock,
            model=model,
            allowNetwork=allow_network,
        )

    @app.post("/api/rerun-state")
    def show_state(
        document: OpenDocument, run: TextField, start: _Start
    ) -> StreamingResponse:
        own = runs.own_run(document.path, store, run).id
        return processes.follow(
            "rerun-state", document.path, store, own, original=own, start=dict(start)
        )

    @app.post("/api/node-keys")
    def show_keys(
        document: OpenDocument, node: TextField, run: OptionalField = None
    ) -> Json:
        shown = runs.own_run(document.path, store, run) if run else None
        return node_keys_json(document.path, node, store, shown)

    @app.post("/api/run-node")
    def run_node(
        document: OpenDocument,
        node: TextField,
        message: TextField,
        values: _Values,
        mock: FlagField,
        run: OptionalField = None,
        model: OptionalField = None,
        allow_network: AllowNetworkField = False,
    ) -> StreamingResponse:
        return processes.follow(
            "run-node",
            document.path,
            store,
            new_run_id(),
            original=runs.own_run(document.path, store, run).id if run else None,
            node=node,
            message=message,
            values=values,
            mock=mock,
            model=model,
            allowNetwork=allow_network,
        )
