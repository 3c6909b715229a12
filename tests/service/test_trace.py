"""These tests run canvases, and read the stored runs back as trees of steps."""

import asyncio
import json
from pathlib import Path

import pytest

from canvasc.bsp import Store
from canvasc.compiler.lower.module import lower
from canvasc.compiler.outline import outline_of
from canvasc.run.metadata import RunOptions
from canvasc.service.files import CanvasFile
from canvasc.service.runs import WorkflowSession, prepared
from canvasc.service.trace.details import details_json, state_json
from canvasc.service.trace.reading import Traces
from canvasc.service.trace.views import View, view_json

from ..cli.processes import save
from ..support import web_server
from ..support.canvases import (
    assign,
    canvas,
    each,
    edge,
    if_,
    llm,
    loop,
    node,
    par,
    record,
    seq,
    subflow,
)
from ..support.model_server import Reply, calling

STEPS = """
import logging, os, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

pool, both = ThreadPoolExecutor(1), threading.Barrier(2)

def invert(n):
    return 1 / n

def talk(name):
    both.wait(30)
    print(name, "out")
    pool.submit(print, name, "pool").result()
    thread = threading.Thread(target=print, args=[name, "thread"])
    thread.start()
    thread.join()
    print(name, "err", file=sys.stderr)
    logging.getLogger("mine").warning("%s log", name)

def leak(state):
    print("x" * 19_990, os.environ["SHOP_TOKEN"], "y" * 100_000)
    raise ValueError("bad " + os.environ["SHOP_TOKEN"])

def instruct(context):
    return "Use " + os.environ["SHOP_TOKEN"]

def flaky(state):
    if not Path("tried").exists():
        Path("tried").touch()
        raise OSError("not yet")

async def hang(state):
    import asyncio
    await asyncio.Event().wait()
"""


def step(id_, function, **config):
    return node(id_, "custom", function=f"steps.py:{function}", **config)


def given(**values):
    return node("given", "custom", assign={k: repr(v) for k, v in values.items()})


class Run:
    """Runs `canvas.json`, and looks at the run as the studio does."""

    def __init__(self, drawn, runtime="bsp", has_details=True, target=None):
        save("steps.py", STEPS)
        self.file = Path(save("canvas.json", drawn)).absolute()
        self.store, self._has_details = Store("store"), has_details
        self._options = RunOptions(
            str(self.file), runtime, {}, None, False, None, target
        )
        self.id = self.take(lambda session: session.start("Hi")).result.run_id

    def take(self, turn):
        options, has_details = self._options, self._has_details
        with prepared(options, self.store, records_prompts=has_details) as workflow:
            return asyncio.run(turn(WorkflowSession(workflow)))

    def _read(self, describe):
        def outline_now():
            analysis = CanvasFile(self.file).check()[1]
            return outline_of(analysis, lower(analysis))

        run = self.store.find(self.id)
        with self.store.read(run) as journal:
            return describe(Traces().of(run, journal, outline_now), journal)

    def view(self, **view):
        def text_of(file):
            return Path(file or self.file).read_text()

        return self._read(lambda trace, _: view_json(trace, View(**view), text_of))

    def lines(self):
        return [
            "  " * row["depth"] + f"{row['label']}: {row['status']}"
            for row in self.view()["steps"]
        ]

    def statuses(self, **view):
        nodes = self.view(**view)["board"]["nodes"]
        return {id_: mark["status"] for id_, mark in nodes.items()}

    def id_of(self, label, place=0):
        return [r["id"] for r in self.view()["steps"] if r["label"] == label][place]

    def details(self, label, place=0, describe=details_json):
        id_ = self.id_of(label, place)
        return self._read(lambda t, journal: describe(t, journal, t.by_id[id_]))

    def state(self, label, place=0):
        state = self.details(label, place, state_json)["before"]
        return {key: state[key] for key in state.keys() - {"user_input", "user_files"}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, models):
    monkeypatch.chdir(tmp_path)


INVERTING = step("invert", "invert", arguments={"n": "item"})


def test_a_failed_element_is_shown_as_failed_and_can_be_gone_into():
    run = Run(canvas(seq(given(ns=[2, 0]), each("ns", INVERTING, onError="null"))))
    assert run.lines()[1:] == [
        "each: warned",
        "  Element 1: 2: done",
        "    invert: done",
        "  Element 2: 0: failed",
        "    invert: failed",
    ]
    assert set(run.statuses().values()) == {"done", "warned"}
    assert run.statuses(scope=run.id_of("Element 1: 2"))["invert"] == "done"
    inside = run.statuses(scope=run.id_of("Element 2: 0"))
    assert (inside["invert"], inside["main"]) == ("failed", "warned")
    listed = run.view(only_failures=True)
    assert (listed["failures"], listed["steps"][0]["label"]) == (1, "invert")
    failed = run.details("invert", 1)
    assert failed["within"] == ["each, element 2 (0)"]
    assert failed["arguments"] == {"n": 0} and run.state("invert", 1) == {"item": 0}
    assert failed["traceback"].splitlines()[1:] == [
        '  File "steps.py", line 9, in invert',
        "    return 1 / n",
        "ZeroDivisionError: division by zero",
    ]


def test_retries_timeouts_and_caught_failures_are_no_plain_successes():
    retried = step("flaky", "flaky", retry=2, retryDelay=0)
    late = step("hang", "hang", timeout=0.01, errorKey="late")
    broken = step("invert", "invert", arguments={"n": "0"})
    run = Run(canvas(seq(retried, late, seq(broken, id_="box", retry=2, errorKey="e"))))
    assert run.lines() == [
        "flaky: warned",
        "  flaky: failed",
        "  flaky: done",
        "hang: failed",
        "invert: failed",
        "invert: failed",
        "box: failed",
    ]
    assert run.statuses() == {
        **dict.fromkeys(["main", "flaky"], "warned"),
        **dict.fromkeys(["hang", "invert", "box"], "failed"),
    }
    assert "timed out" in run.details("hang")["error"]
    assert "not yet" in run.details("flaky", 1)["traceback"]
    assert run.details("invert", 1)["within"] == ["box, attempt 2"]


@pytest.mark.parametrize("has_details", [True, False])
def test_a_failure_marks_all_around_it(has_details):
    inner = each("ns", INVERTING)
    drawn = canvas(seq(given(ns=[0]), par(inner, assign("b", x=1)), llm("last")))
    assert Run(drawn, has_details=has_details).statuses() == {
        **dict.fromkeys(["main", "fan", "each", "invert"], "failed"),
        **dict.fromkeys(["given", "b"], "done"),
        "last": "unvisited",
    }


def test_a_resumed_step_keeps_its_failure_and_its_elements():
    run = Run(canvas(seq(given(ns=[1]), each("ns", step("flaky", "flaky")))))
    run.take(lambda session: session.resume(run.id))
    assert run.lines()[1:] == [
        "each: warned",
        "  Element 1: 1: warned",
        "    flaky: warned",
        "      flaky: failed",
        "  each: failed",
    ]


def test_tools_and_handoffs_have_steps_and_edges(models):
    parameters = record(ns={"type": "array", "items": {"type": "integer"}})
    tool = each(
        "ns", INVERTING, parameters=parameters, description="Inverts.", onError="skip"
    )
    desk = llm("desk", tools=["agent:each", "agent:unused"], subAgents=["experts"])
    models.script(
        desk=[
            calling("each", ns=[4, 0]),
            calling("transfer_to_agent", agent_name="experts"),
        ]
    )
    experts = seq(llm("expert"), id_="experts", description="Knows.")
    run = Run(canvas(desk, tool, llm("unused", description="No."), experts))
    assert run.statuses() == {
        **dict.fromkeys(["desk", "each", "invert"], "warned"),
        **dict.fromkeys(["experts", "expert"], "done"),
        "unused": "unvisited",
    }
    assert run.view()["board"]["links"] == [("desk", "each"), ("desk", "experts")]
    assert run.details("each")["arguments"] == {"ns": [4, 0]}
    assert run.details("Element 1: 4")["result"] == 0.25
    assert run.state("invert", 1)["item"] == 0


def test_each_request_is_shown_as_the_model_got_it(models):
    config = {"fallbacks": [{"model": "gemini-2.5-pro"}]}
    judge = llm("judge", context="auto", outputSchema=record(score="integer"))
    user = llm("user_of_tools", tools=["steps.py:invert"], modelConfig=config)
    models.script(
        first="x" * 30_000,
        judge=["not JSON", {"score": 1}],
        user_of_tools=[Reply(status=503), calling("invert", n=2), "Half"],
    )
    run = Run(canvas(seq(llm("first"), judge, user)))
    labels = "first", "judge", "user_of_tools"
    shown = [request for label in labels for request in run.details(label)["requests"]]
    for request, call in zip(shown, models.calls, strict=True):
        assert (request["instruction"], request["model"]) == (call.system, call.model)
        assert [tool["name"] for tool in request["tools"]] == call.tools
        for message, turn in zip(request["messages"], call.history, strict=True):
            assert message["role"] == turn.role
            if not (turn.calls or turn.results):
                # Each part of a message begins on a line of its own.
                assert message["text"].replace("\n", "") == turn.text.replace("\n", "")
    purposes = [(request["purpose"] or "").split(" ")[0] for request in shown]
    assert purposes == ["", "Writes", "", "Asks", "", "Falls", "Gives"]
    assert shown[2]["reply"] == "not JSON" and "503" in shown[4]["error"]
    assert shown[6]["messages"][-1]["text"] == 'invert returned {"result": 0.5}'
    assert run.lines() == ["first: done", "judge: warned", "user_of_tools: warned"]
    costs = run.view()["costs"]
    assert [row["usage"]["calls"] for row in costs["nodes"]] == [1, 3, 2]
    assert costs["usage"]["calls"] == 6


@pytest.mark.parametrize("target", ["agents", "workflow"])
def test_a_choice_and_a_loop_say_why(models, target):
    models.script(ask=["No", "**Yes.**"])
    asking = loop(llm("ask", key="verdict"), until="verdict == 'yes'", maxIterations=5)
    nodes = seq(asking, if_("len(verdict) > 50", llm("long"), llm("short")))
    run = Run(canvas(nodes), target=target)
    assert run.details("ask", 1)["within"] == ["again, round 2"]
    ending = run.details("again", 2)["decision"]
    assert ending["outcome"] == "Ends after 2 rounds, as its until condition is true"
    (test,) = ending["tests"]
    assert (test["values"], test["isLoose"]) == ({"verdict": "**Yes.**"}, True)
    (test,) = run.details("choice")["decision"]["tests"]
    assert (test["verdict"], test["isLoose"]) == ("false", False)
    assert run.view()["board"]["links"] == [("choice", "short")]


def test_guards_and_loop_edges_mark_the_edges_taken():
    count = node("count", "custom", assign={"n": "n + 1"})
    edges = [
        edge("given", "count"),
        edge("count", "given2", when="n > 5"),
        edge("count", "small", when="n > 1"),
        edge("count", "other"),
        edge("count", "count", when="n < 2", type="loop"),
    ]
    ends = [assign(id_, x=1) for id_ in ("given2", "small", "other")]
    run = Run(canvas(given(n=0), count, *ends, edges=edges))
    assert run.view()["board"]["edges"] == [True, False, True, False, True]
    assert [run.details("count", n)["within"] for n in (0, 1)] == [
        ["round 1"],
        ["round 2"],
    ]
    tests = run.details("After count", 2)["decision"]["tests"]
    assert [(t["verdict"], t["values"]) for t in tests] == [
        ("false", {"n": 2}),
        ("true", {"n": 2}),
    ]


def test_a_step_is_not_shown_the_writes_of_a_parallel_branch():
    left = seq(assign("a", x=1), assign("b", x=2), id_="left")
    right = par(assign("c", y=1), assign("d", z=2**70), id_="right")
    run = Run(canvas(seq(given(x=0), par(left, right), assign("last", w=1))))
    assert (run.state("b"), run.state("d")) == ({"x": 1}, {"x": 0})
    assert run.state("last") == {"x": 2, "y": 1, "z": 2**70}


def test_prints_go_to_their_steps_and_to_the_terminal(capsys):
    talkers = [step(name, "talk", arguments={"name": repr(name)}) for name in "ab"]
    run = Run(canvas(par(*talkers)))
    for name in "ab":
        assert [tuple(piece.values()) for piece in run.details(name)["printed"]] == [
            ("stdout", f"{name} out\n{name} pool\n{name} thread\n"),
            ("stderr", f"{name} err\n"),
            ("log", f"WARNING mine: {name} log\n"),
        ]
    assert capsys.readouterr().out.count("thread") == 2


def test_no_secret_is_stored_and_prints_are_bounded(monkeypatch, web):
    secret = "tok-81f3a9c2d47be650"
    monkeypatch.setenv("SHOP_TOKEN", secret)
    web.replies["/orders"] = web_server.Reply("Fine")
    headers = {"Authorization": "Bearer ${SHOP_TOKEN}", "X-Api-Key": "{user_input}"}
    fields = {"query": {"key": "${SHOP_TOKEN}"}, "json": {"text": "{user_input}"}}
    url = f"{web.url}/orders"
    post = node("post", "http", method="POST", url=url, headers=headers, **fields)
    told = node("told", "llm", instructionFrom="steps.py:instruct")
    run = Run(canvas(seq(post, told, step("leak", "leak"))))
    assert "Use ${SHOP_TOKEN}" in run.details("told")["requests"][0]["instruction"]
    sent = run.details("post")["arguments"]
    assert (sent["url"], json.loads(sent["body"])) == (url, {"text": "Hi"})
    assert sent["headers"]["authorization"] == "Bearer ${SHOP_TOKEN}"
    assert sent["headers"]["x-api-key"] == "***"
    leak = run.details("leak")
    assert len(leak["printed"][0]["text"]) == 20_000
    assert leak["traceback"].endswith("bad ${SHOP_TOKEN}")
    stored = b"".join(file.read_bytes() for file in Path("store").glob("runs.db*"))
    assert secret[:8].encode() not in stored


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_a_subflow_has_a_board_of_its_own_at_any_depth(runtime):
    save("deep.json", canvas(seq(llm("a"), if_("False", llm("b")))) | {"name": "Deep"})
    save("inner.json", canvas(subflow("deep", "deep.json")) | {"name": "Inner"})
    run = Run(canvas(seq(subflow("part", "inner.json"), llm("b"))), runtime)
    assert run.statuses() == dict.fromkeys(["main", "part", "b"], "done")
    inside = run.view(scope=run.id_of("deep"))
    assert [row["label"] for row in inside["path"]] == ["part", "deep"]
    statuses = run.statuses(scope=run.id_of("deep"))
    assert (statuses["a"], statuses["b"]) == ("done", "unvisited")


def test_later_edits_of_the_canvas_are_named():
    run = Run(canvas(seq(llm("a"), llm("b"), llm("c"))))
    save("canvas.json", canvas(seq(llm("a", "Other."), llm("b"), llm("new"))))
    board = run.view()["board"]
    assert "new" not in board["nodes"]
    assert board["changes"] == {
        "edited": ["main", "a"],
        "added": ["new"],
        "removed": ["c"],
        "hasOtherEdges": False,
    }
