"""Exports as people and programs save them."""

import copy
import json
import random
from pathlib import Path

import pytest

from canvasc.importers.registry import import_source
from canvasc.importers.result import CannotImport

from ...test_docs import blocks
from .flows import (
    condition,
    flow,
    imported,
    llm,
    loop,
    node,
    notes_of,
    reply,
    start,
    table,
)

SIMPLE = flow([start(), llm(system="Grüß {{ question }}")])


def result_of(content):
    Path("flow.json").write_bytes(content)
    return import_source("flow.json", Path())


def test_each_way_of_saving_gives_the_same_canvas():
    text = json.dumps(SIMPLE, indent=2, ensure_ascii=False)
    saved = [
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        json.dumps({"name": "flow", "flowData": text}).encode(),
    ]
    wanted = result_of(text.encode()).canvas
    assert [result_of(content).canvas for content in saved] == [wanted] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(SIMPLE, indent=1)[:-9], r"flow.json:\d+: "),
        (json.dumps(flow([llm()])), "has no Start node"),
        (json.dumps({"AgentFlowV2": [SIMPLE]}), "not the export of one flow"),
    ],
    ids=["cut short", "no start", "workspace"],
)
def test_a_file_that_is_no_flow_is_refused(text, message):
    with pytest.raises(CannotImport, match=message):
        result_of(text.encode())


def test_the_example_in_the_docs(canvasc):
    page = "docs/reference/importing-flowise.md"
    Path("greeter.flowise.json").write_text(blocks(page, "json")[0])
    for line in blocks(page, "sh")[0].splitlines():
        assert canvasc(*line.split()[1:]).exit_code == 0


def test_stray_nodes_and_edges_that_go_back_are_noted():
    first, test = llm(), condition(("string", "{{ llmAgentflow_0 }}", "isEmpty", ""))
    project = imported(
        [start(), first, test, 0, first], [test, 1, reply("Bye")], [llm(1)]
    )
    assert not project.diagnostics
    assert "not carried over: `llm 1`: no edges lead to it" in notes_of(project)
    assert "an edge that goes back is a loop" in notes_of(project)


def test_a_damaged_field_never_ends_in_a_traceback():
    fields = [{"key": "a", "type": "jsonArray", "jsonSchema": "{}"}]
    first = llm(
        0,
        "{{ chat_history }}",
        memory=True,
        StructuredOutput=fields,
        update={"x": "{{ output.a }}"},
    )
    test = condition(("number", "{{ $flow.state.x }}", "equal", "1"))
    request = node(
        "http",
        method="PUT",
        url="https://example.com",
        bodyType="json",
        body="{}",
        headers=table(a="b"),
    )
    each = node("iteration", Input="{{ $flow.state.x }}")
    whole = flow(
        [start({"x": ""}), first, test, 0, node("humanInput"), 1, loop(first, 2)],
        [test, 1, request, each, node("retriever"), node("tool"), reply("Bye")],
        [llm(1, "{{ $iteration.a }}", parent=each["id"])],
    )
    chance, canvases = random.Random(1), 0
    for _ in range(50):
        damaged = copy.deepcopy(whole)
        for holder, name in chance.sample(list(_fields_in(damaged)), 3):
            holder[name] = chance.choice(
                [None, "", 0, True, [], {}, [None], "{{", [{}], -1.5]
            )
        try:
            canvases += bool(result_of(json.dumps(damaged).encode()).canvas["nodes"])
        except CannotImport:
            continue
    assert canvases > 40


def _fields_in(data):
    for name in data if isinstance(data, dict) else range(len(data)):
        yield data, name
        if isinstance(data[name], dict | list):
            yield from _fields_in(data[name])
