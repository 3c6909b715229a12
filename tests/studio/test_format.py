"""The compiler agrees with `fixtures/format.json`, which the page's own tests rely on."""

import json
from pathlib import Path

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from canvasc.compiler.checking import examine_canvas
from canvasc.compiler.diagram import picture_of
from canvasc.server.studio.routes import editing

from ..support.canvases import arrows, canvas, llm, node

FORMAT = json.loads((Path(__file__).parent / "fixtures/format.json").read_bytes())


def test_the_facts_are_those_that_the_server_sends():
    app = FastAPI()
    editing.add_routes(app)
    sent = TestClient(app).post("/api/format").json()
    del sent["schema"]
    assert sent == FORMAT["facts"]


@pytest.mark.parametrize(("handle", "spellings"), FORMAT["edgesByHandle"].items())
def test_each_spelling_of_an_edge_means_the_branch_of_its_handle(handle, spellings):
    form = "switch" if handle.startswith("case:") else "condition"
    other = "false" if handle == "true" else "true"

    def arrows_with(fields):
        edges = [{"source": "choice", "target": "a"} | fields]
        edges += arrows(f"choice>b:{other}")
        choice = node("choice", "condition", **{form: "user_input"})
        text = json.dumps(canvas(choice, llm("a"), llm("b"), edges=edges)).encode()
        found, analysis = examine_canvas(text, "canvas.json", {}.get)
        assert [fault for fault in found if fault.severity == "error"] == []
        return [(a.source, a.target, a.label) for a in picture_of(analysis).arrows]

    plain = arrows_with({"label": handle.removeprefix("case:")})
    for fields in spellings:
        assert arrows_with(fields) == plain, fields
