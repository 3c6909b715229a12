"""These tests call the routes of the studio's chat, and the code behind them, with no browser."""

import base64
import json
from pathlib import Path

import httpx
import pytest

from canvasc import errors
from canvasc.bsp.progress import NodeFailed, NodeStarted, Text
from canvasc.bsp.replay import WorkflowChanged
from canvasc.server.studio.failures import failure_for, failure_of_run
from canvasc.server.studio.live_reply import LiveReply
from canvasc.service.hosting.replies import Speakers

from ..cli.processes import call, document, save
from ..support.canvases import canvas, human, llm, node, seq
from .browser import served

STEPS = """
import os
open("imports", "a").write("x")

def note(state, read_file, save_file):
    seen = [*state.get("seen", []), os.environ["FLAVOUR"] + "VERSION"]
    return {"seen": seen, "copy": save_file(read_file(state["paper"]), "copy.txt")}
"""


@pytest.fixture
def post(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with served("canvas.json") as address:

        def lines_of(route, **body):
            url = address.replace("/?", f"/api/{route}?")
            response = httpx.post(url, json=body, trust_env=False, timeout=60)
            return [json.loads(line) for line in response.text.splitlines()]

        yield lines_of


def test_a_run_from_the_command_line_goes_on_with_fresh_code_and_settings(post, models):
    note = node("note", "custom", function="steps.py:note", outputs=["seen", "copy"])
    inputs = {"paper": {"type": "file"}, "seen": {"default": []}}
    save(
        "canvas.json", canvas(seq(note, llm("a")), inputs=inputs, output="[seen, copy]")
    )
    save("steps.py", STEPS.replace("VERSION", "1"))
    save(".env", "FLAVOUR=old")
    first = document(
        "run", "canvas.json", "Hi", "--input", f"paper={save('a.txt', 'A')}"
    )
    post("prepare", mock=False)
    save("steps.py", STEPS.replace("VERSION", "2"))
    save(".env", "FLAVOUR=new")
    upload = {"name": "b.txt", "data": base64.b64encode(b"B").decode()}
    request = {"message": "More", "inputs": {}, "mock": False, "after": first["runId"]}
    assert post("start", **request, inputFiles={"paper": [upload]})[-1]["error"] is None
    assert Path("imports").read_text() == "xx" and "Hi" in models.last("a").messages

    (chat,) = post("chat", run=first["runId"])
    earlier, later = chat["turns"]
    assert (earlier["message"], later["message"]) == ("Hi", "More")
    assert json.loads(later["entries"][-1]["text"])[0] == ["old1", "new2"]
    assert later["files"] == ["copy.txt"]
    assert post("reply-file", run=later["runId"], index=0)[0]["data"] == upload["data"]
    assert len(post("chats")[0]["chats"]) == 1
    assert "has gone on elsewhere" in post("start", **request)[0]["error"]


def test_what_was_said_before_a_question_stays_there_and_is_said_once(post):
    before, after = (node(id_, "answer", text=id_) for id_ in ("Before", "After"))
    save("canvas.json", canvas(seq(before, human("ask", "Well?", "x"), after)))
    run = document("run", "canvas.json", "Hi")["runId"]
    # An answer that names no question could be meant for any.
    assert "no longer open" in post("resume", run=run, answer="Yes")[0]["error"]
    assert call("resume", run, "--answer", "Fine").returncode == 0
    (turn,) = post("chat", run=run)[0]["turns"]
    texts = [entry["text"] for entry in turn["entries"]]
    assert texts == ["Before", "Well?", "Fine", "After"]


def test_a_reply_that_broke_off_is_taken_back():
    shown = []
    speakers = Speakers(frozenset("m"), frozenset("a"), False, {"s3cret": "KEY"})
    reply = LiveReply(speakers, shown.append, shown.clear)
    for progress in (NodeStarted("a", True), Text("a", "Hi. ", True)):
        reply.hear(progress)
    reply.hear(Text("m", "False start", True))
    assert "".join(shown) == "Hi. False start"
    reply.hear(Text("m", "It is s3", True, False, replaces_pieces=True))
    assert "".join(shown) == "Hi. It is "
    reply.hear(NodeFailed("m", 0))
    assert "".join(shown) == "Hi. "


def failures_of_every_class():
    message = "the run 'r-1' has a fault"
    for kind in vars(errors).values():
        if not (isinstance(kind, type) and issubclass(kind, errors.CanvascError)):
            continue
        if issubclass(kind, errors.StartsEarlier):
            yield kind(message, "start there", [])
        elif kind not in (errors.BuildRefused, errors.WorkersLost):
            yield kind(message)
    yield WorkflowChanged()


@pytest.mark.parametrize("kind", ["send", "resume"])
def test_no_failure_speaks_of_the_terminal_or_of_ids(kind):
    request = {"kind": kind, "runId": "r-1"}
    worded = [failure_for(error, request) for error in failures_of_every_class()]
    stored = "Ask (node 'n1') failed: the replies file has no reply 2. Add one, or add --mock"
    for failure in [*worded, failure_of_run(stored)]:
        text = failure.error + failure.hint
        assert not any(word in text for word in ("--", "canvasc ", "r-1", "n1")), text


def test_a_fork_of_a_turn_is_a_chat_and_a_lone_node_begins_none(post):
    save("canvas.json", canvas(seq(llm("a", key="x"), llm("b", "{x}"))))

    def send(message, after):
        post("start", message=message, inputs={}, mock=True, after=after)
        return newest()

    def newest():
        return post("chats")[0]["chats"][0]["runId"]

    def messages(run):
        return [turn["message"] for turn in post("chat", run=run)[0]["turns"]]

    second = send("Two", document("run", "canvas.json", "One", "--mock")["runId"])
    post("rerun", run=second, starts=[{"node": "b"}], values={}, unset=[])
    assert messages(send("Three", newest())) == ["One", "Two", "Three"]
    assert messages(second) == ["One", "Two"]
    alone = document("run", "canvas.json", "--mock", "--node", "b", "--set", "x=1")
    assert messages(send("Anew", alone["runId"])) == ["Anew"]
