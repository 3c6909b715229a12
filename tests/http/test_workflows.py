"""An `http` node runs in generated code, on both targets and both local runtimes."""

import asyncio
from collections import Counter

import pytest
from google.genai.types import Blob, Part

from canvasc.bsp import Store
from canvasc.run import Runner
from canvasc.run.adk.runtime import AdkRuntime

from ..bsp.test_working_parity import two_turns
from ..support.canvases import canvas, each, llm, node, par, seq, subflow
from ..support.running import import_package
from ..support.web_server import Reply
from .test_requests import parts_of


def test_later_nodes_read_the_response_over_one_connection(run, models, web):
    web.replies["/a"] = Reply({"next": "b c"}, headers={"Set-Cookie": "id=1"})
    url = {"jinja": web.url + "/{{ first.json.next | upper }}"}
    nodes = seq(
        node("one", "http", url=web.url + "/a", outputKey="first"),
        node("two", "http", url=url, method="POST", json={"was": "{first.status}"}),
        llm("reply", "Next: {first.json.next}"),
    )
    run(canvas(nodes))
    first, second = web.requests
    assert (second.target, second.json) == ("/B%20C", {"was": 200})
    assert (second.client_port, second.headers["Cookie"]) == (first.client_port, None)
    assert models.last("reply").instruction == "Next: b c"
    assert models.last("reply").shown == ["Hello", '{"next": "b c"}', '{"ok": true}']


def test_a_field_that_the_response_lacks_is_not_passed_over(chat, web):
    call = node("call", "http", url=web.url, outputKey="r")
    with pytest.raises(Exception, match="`r.json.total` is not set"):
        chat(canvas(seq(call, llm("a", "{r.json.ok} {r.json.total}")))).say()


def test_files_are_sent_in_a_form_or_as_the_body(graph_chat, web):
    post = {"url": web.url, "method": "POST"}
    form = {"note": "{user_input}", "file": "{user_files}"}
    nodes = seq(
        node("form", "http", form=form, **post),
        node("bytes", "http", body="{user_files[0]}", **post),
    )
    name, data = 'a"\r\nX: 1.pdf', b"%PDF\0\xff"
    upload = Blob(data=data, mime_type="application/pdf", display_name=name)
    graph_chat(canvas(nodes)).say([Part(text="Hi"), Part(inline_data=upload)])
    as_form, as_body = web.requests
    assert parts_of(as_form) == [
        ("note", None, b"Hi"),
        ("file", "a%22%0D%0AX: 1.pdf", data),
    ]
    assert (as_body.headers["Content-Type"], as_body.body) == ("application/pdf", data)


def test_a_missing_variable_is_reported_before_any_work(chat, models, web):
    needy = node("call", "http", url=web.url, query={"k": "${NEVER_SET}"})
    for first in (llm("a"), node("a", "http", url=web.url)):
        with pytest.raises(Exception, match="NEVER_SET is not set, and `?call`? needs"):
            chat(canvas(seq(first, needy))).say()
    assert (models.order, web.requests) == ([], [])


def test_retry_timeout_and_error_key(graph_chat, web):
    web.replies["/flaky"] = [Reply(status=503), Reply(b"paid")]
    web.replies["/slow"] = lambda request: web.has_stopped.wait() and None
    nodes = seq(
        node(
            "pay", "http", url=web.url + "/flaky", method="POST", retry=2, outputKey="r"
        ),
        node("wait", "http", url=web.url + "/slow", timeout=0.1, errorKey="why"),
    )
    state = graph_chat(canvas(nodes)).say().state
    assert state["r"]["text"] == "paid" and "timed out" in state["why"]


def everywhere(web):
    """Returns a canvas with a request in a map, a subflow, a fan-out and a tool, and its files."""
    web.replies["/gone"] = Reply(b"Gone", 410)

    def get(id_, path, **config):
        return node(id_, "http", url=web.url + path, **config)

    text = {"type": "object", "properties": {"text": {"type": "string"}}}
    nodes = seq(
        par(
            each("[1, 2]", get("item", "/items/{item}"), outputKey="items"),
            subflow("sub", "sub.json", outputKey="inner"),
            get("gone", "/gone", errorKey="why", retry=2),
        ),
        *(llm(id_, tools=["agent:look"]) for id_ in "abc"),
        get("last", "/last", method="POST", json=["{items}", "{why?}"]),
    )
    drawn = canvas(nodes, get("look", "/look/{text}", parameters=text))
    return drawn, {"sub.json": canvas(get("in_sub", "/sub/{user_input}"))}


def test_the_runtimes_agree(build, web, tmp_path):
    drawn, files = everywhere(web)
    root = import_package(build(drawn, files)).root_agent
    seen = []
    for runtime in (AdkRuntime, Runner):
        turns = asyncio.run(two_turns(runtime, root, Store(tmp_path), len(seen)))
        seen.append((turns, Counter((r.target, r.body) for r in web.requests)))
        web.requests.clear()
    assert seen[0] == seen[1]
    assert {"/look/a%20note", "/items/2", "/sub/yes"} < {t for t, _ in seen[0][1]}


def test_a_variable_may_have_a_default(chat, web, monkeypatch):
    monkeypatch.setenv("REGION", "eu")
    monkeypatch.setenv("LANGUAGE", "")
    call = node(
        "call",
        "http",
        url=f"${{NO_BASE:-{web.url}}}/${{REGION:-us}}?a=${{NO_A:-b c}}",
        method="POST",
        headers={"Authorization": "Bearer ${NO_TOKEN:-}"},
        json={"said": "${LANGUAGE:-en}: {user_input}"},
    )
    chat(canvas(call)).say("${REGION:-x}")
    (request,) = web.requests
    assert (request.target, request.headers["Authorization"]) == (
        "/eu?a=b%20c",
        "Bearer",
    )
    assert request.json == {"said": "en: ${REGION:-x}"}
