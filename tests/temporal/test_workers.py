"""The commands work with a real Temporal server and worker processes."""

import asyncio
import base64
import json
import os
import random
import shlex
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from canvasc.run.temporal.connection import Server
from canvasc.run.temporal.payloads import unpack

from ..cli.processes import Started, call, document, save, wait_until
from ..support.canvases import (
    PROJECT,
    canvas,
    each,
    human,
    llm,
    loop,
    node,
    par,
    seq,
)
from ..support.collector import Collector
from ..support.model_server import Reply, calling
from ..support.preparations import hurry_the_wait_for_workers
from ..support.temporal_server import free_port
from ..test_docs import blocks

ON_TEMPORAL = ["--runtime", "temporal"]
# One example stands for each kind of step. test_examples.py runs them all on the scheduler.
EXAMPLES = [
    PROJECT / "canvases" / f"{name}.json"
    for name in (
        "contract_review",
        "course_builder",
        "data_analyst",
        "handbook_helper",
        "invoice_job",
        "launch_plan",
        "press_release",
        "shop_assistant",
        "sql_assistant",
    )
]
SECRET = "s3cr3t-of-the-worker"
STEPS = """
import base64, os, random, time, urllib.request
from pathlib import Path
from google.genai.types import Part

def log(state):
    with open(state["user_input"], "a") as file:
        print(state.get("item", state.get("n")), os.getpid(), file=file)

def count(state):
    log(state)
    while Path(f"{state['user_input']}.hold{state['n']}").exists():
        time.sleep(0.01)
    return {"n": state["n"] + 1}

def picky(state):
    log(state)
    if state["item"] == "b":
        raise ValueError("no b")
    return {"result": state["item"] * 2}

def noise(state):
    return {"big": base64.b64encode(random.randbytes(int(state["user_input"]))).decode()}

def size(state):
    return {"result": len(state.get("big", ""))}

def leak(state):
    return {"result": os.environ["SHOP_TOKEN"]}

def post(state):
    urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/api/show", b"{}")

def hang(state):
    time.sleep(30)

def pay(ledger: str):
    with open(ledger, "a") as file:
        print("paid", file=file)

async def keep(text: str, tool_context):
    time.sleep(float(text))
    await tool_context.save_artifact("note", Part(text=text))
"""


def step(name, id_=None, **config):
    return node(id_ or name, "custom", function=f"steps.py:{name}", **config)


DRAWN = {
    "count": canvas(
        loop(step("count", outputs=["n"]), until="n == 5"), inputs={"n": {"default": 0}}
    ),
    "picky": canvas(each('["a", "b", "c"]', step("picky"), maxConcurrency=1)),
    "big": canvas(
        seq(
            step("noise", outputs=["big"]),
            par(
                *(step("size", f"all{n}") for n in range(5)),
                step("size", "none", reads=["user_input"]),
            ),
        )
    ),
    "ask": canvas(
        seq(
            llm("draft", key="text"),
            human("ok", "Send {text}?", "verdict", choices=["yes", "no"]),
        )
    ),
    "leak": canvas(seq(llm("first", errorKey="why"), step("leak"))),
    "shown": canvas(
        seq(
            llm("a", key="x"),
            llm("b", key="y"),
            llm("c", "Use {y}.", context="previous"),
            llm("d", context="request"),
        )
    ),
    "keep": canvas(
        seq(
            llm("clerk", tools=["steps.py:keep"]),
            llm("reader", "Read {artifact.note}."),
        )
    ),
    "pay": canvas(
        seq(llm("clerk", tools=["steps.py:pay"], confirm=["pay"]), llm("receipt"))
    ),
    "post": canvas(
        seq(step("post"), each("[1]", step("post", "inner"), outputKey="all"))
    ),
    "hung": canvas(each("[1]", step("hang"), timeout=0.5, errorKey="why")),
    "fan": canvas(par(llm("a"), llm("b"), llm("c"))),
}


def saved(folder):
    save(folder / "steps.py", STEPS)
    return {name: save(folder / f"{name}.json", drawn) for name, drawn in DRAWN.items()}


@contextmanager
def workers(count, *words, cwd=None):
    environment = os.environ | {"SHOP_TOKEN": SECRET}
    with ExitStack() as stack:
        started = [
            stack.enter_context(Started("worker", *words, env=environment, cwd=cwd))
            for _ in range(count)
        ]
        wait_until(
            lambda: all(
                "Working" in worker.read("stderr") or worker.process.exitcode
                for worker in started
            )
        )
        yield started
        for worker in started:
            assert "Traceback" not in (said := worker.read("stderr")), said


@pytest.fixture(scope="module")
def served(temporal, tmp_path_factory):
    """Yields the canvases' paths by name, while two workers serve them and the examples."""
    paths = saved(folder := tmp_path_factory.mktemp("served"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANALYST_DATABASE", str(save(folder / "shop.db", "")))
        with workers(2, *paths.values(), *EXAMPLES, cwd=folder):
            yield paths


def logged():
    return (
        [line.split() for line in Path("log").read_text().splitlines()]
        if Path("log").exists()
        else []
    )


def events_of(run_id):
    async def fetch():
        client = await Server.named({}).connect()
        return (await client.get_workflow_handle(run_id).fetch_history()).events

    return asyncio.run(fetch())


def sent_to_steps(run_id):
    scheduled = (
        event.activity_task_scheduled_event_attributes for event in events_of(run_id)
    )
    return {
        activity.activity_id.partition(" ")[2]: unpack(activity.input.payloads[0])
        for activity in scheduled
        if activity.activity_id
    }


def to_the_end(*words):
    result = document("run", *words)
    while result["status"] == "waiting":
        result = document(
            "resume",
            result["runId"],
            "--answer",
            [*result["questions"][0]["choices"], "Fine"][0],
        )
    return result | {"runId": None}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_ends_as_it_does_locally(path, served):
    scenario = json.loads(path.with_suffix(".test.json").read_text())["scenarios"][0]
    inputs = [
        f"--input={k}={v if isinstance(v, str) else json.dumps(v)}"
        for k, v in scenario.get("inputs", {}).items()
    ]
    words = [path, scenario["message"], *inputs, "--mock"]
    local = to_the_end(*words)
    assert (local["status"], to_the_end(*words, *ON_TEMPORAL)) == ("finished", local)


def test_a_step_is_sent_only_what_it_can_read(served, models):
    models.script(a="Apple", b="Berry", c="Cherry")
    run_id = document("run", served["shown"], "Question", *ON_TEMPORAL)["runId"]
    words = ["Question", "Apple", "Berry", "Cherry"]
    sent = {
        name: [w for w in words if w in json.dumps(order)]
        for name, order in sent_to_steps(run_id).items()
    }
    assert sent == {"a": words[:1], "b": words[:2], "c": ["Berry"], "d": words[:1]}
    assert (models.last("c").instruction, models.last("c").shown) == (
        "Use Berry.",
        ["Berry"],
    )
    assert [step["result"] for step in document("runs", run_id)["steps"]] == [
        *words[1:],
        "d 1",
    ]
    call("runs", run_id, "--save-test", served["shown"].with_suffix(".test.json"))
    assert "2 passed" in call("test", served["shown"]).stdout


def test_large_values_go_in_several_messages_and_one_that_cannot_fit_fails(served):
    assert document("run", served["big"], "1200000", *ON_TEMPORAL)["output"] == [
        1_600_000
    ] * 5 + [0]
    failed = document("run", served["big"], "2400000", *ON_TEMPORAL)
    assert failed["error"].startswith(
        "the result of noise is too large for Temporal: 2."
    )
    save(
        "in.jsonl",
        {"message": base64.b64encode(random.Random(0).randbytes(2_400_000)).decode()},
    )
    assert (
        "the message with its inputs is too large"
        in call("run", served["fan"], "--batch", "in.jsonl", *ON_TEMPORAL).stdout
    )


def test_no_secret_goes_into_the_history(served, models):
    # A step is run again if its worker misses its heartbeats, as on a busy machine.
    models.script(first=[Reply(status=401, message="usual-google-key is wrong")] * 5)
    failed = document("run", served["leak"], "Hi", *ON_TEMPORAL)
    assert "${GOOGLE_API_KEY} is wrong" in failed["state"]["why"]
    assert failed["error"].startswith(
        "the result of leak holds the value of SHOP_TOKEN"
    )
    history = b"".join(
        event.SerializeToString() for event in events_of(failed["runId"])
    )
    assert b"is wrong" in history and not (
        b"usual-google-key" in history or SECRET.encode() in history
    )


def test_an_artifact_travels_with_its_run(served, models):
    models.script(clerk=calling("keep", text="0.0"))
    document("run", served["keep"], "Hi", *ON_TEMPORAL)
    assert "0.0" in models.last("reader").instruction


def test_a_conversation_goes_on_in_a_later_command_on_any_runtime(served, models):
    words = ["--conversation", "c", "--user", "ann"]
    for message, runtime in (
        ("One", "temporal"),
        ("Two", "bsp"),
        ("Three", "temporal"),
    ):
        document("run", served["shown"], message, *words, "--runtime", runtime)
    shown = models.last("a").shown
    assert (shown[0], "Two" in shown, shown[-1]) == ("One", True, "Three")
    assert "Temporal keeps its own copy" in call("runs", "--delete", "c").stderr
    assert document("runs") == {"runs": [], "conversations": []}


def test_a_person_answers_by_resume_or_by_signal(served, temporal, models):
    save("r.json", {"draft": ["It"]})
    start = ["run", served["ask"], "Hi", "--replies", "r.json", *ON_TEMPORAL]
    first, second = (document(*start) for _ in range(2))
    assert first["questions"][0]["prompt"] == "Send It?"
    assert call("resume", first["runId"], "--answer", "maybe").returncode == 3
    assert (
        document("resume", first["runId"], "--answer", "No")["state"]["verdict"] == "no"
    )
    for answer in ('"maybe"', '{"node": "ok", "answer": "yes"}'):
        temporal.ask(
            "workflow",
            "signal",
            "-w",
            second["runId"],
            "--name",
            "answer",
            "--input",
            answer,
        )
    temporal.ask("workflow", "result", "-w", second["runId"])
    assert [run["status"] for run in document("runs")["runs"]] == ["finished"] * 2
    assert document("runs", second["runId"])["state"]["verdict"] == "yes"


def test_an_approved_tool_runs_once_though_the_run_fails_after_it(served, models):
    ledger = Path("ledger").absolute()
    models.script(clerk=[calling("pay", ledger=str(ledger)), Reply(status=400)])
    waiting = document("run", served["pay"], "Hi", *ON_TEMPORAL)
    assert (
        waiting["questions"][0]["prompt"].startswith("Allow pay(")
        and not ledger.exists()
    )
    assert document("resume", waiting["runId"], "--answer", "yes")["status"] == "failed"
    assert document("resume", waiting["runId"])["path"] == ["clerk", "receipt"]
    assert ledger.read_text() == "paid\n"


def test_a_mock_is_offline_on_the_worker_and_nodes_can_be_scripted(served, models):
    words = "run", served["post"], "Hi", "--mock", *ON_TEMPORAL
    assert "this run is offline" in document(*words)["error"]
    replies = save("r.json", {"post": [{"returns": None}], "each": [{"returns": [7]}]})
    assert document(*words, "--replies", replies)["output"] == [7]
    assert not models.everything_received


def test_the_timeout_of_a_map_ends_a_step_that_hangs(served):
    assert (
        "timed out"
        in document("run", served["hung"], "Hi", *ON_TEMPORAL)["state"]["why"]
    )


def test_a_batch_keeps_within_its_bound(served, models):
    models.script(**{name: [Reply("Done", delay=0.1)] * 3 for name in "abc"})
    save("in.jsonl", '{"message": "1"}\n{\n{"message": "2"}\n{"message": "3"}')
    words = [
        "run",
        served["fan"],
        "--batch",
        "in.jsonl",
        "--concurrency",
        2,
        *ON_TEMPORAL,
    ]
    results = [json.loads(line) for line in call(*words).stdout.splitlines()]
    assert [line["state"].get("user_input") for line in results] == [
        "1",
        None,
        "2",
        "3",
    ]
    assert "Kept 3" in call(*words).stderr
    assert (len(models.calls), models.most_held) == (9, 2)


def test_a_line_whose_run_was_terminated_starts_afresh(served, temporal, tmp_path):
    log, hold = tmp_path / "log", save(tmp_path / "log.hold2", "")
    save("in.jsonl", {"message": str(log)})
    batch = ["run", served["count"], "--batch", "in.jsonl", *ON_TEMPORAL]
    with Started(*batch) as first:
        wait_until(lambda: log.exists() and log.read_text().count("\n") == 3)
        (run,) = document("runs")["runs"]

        async def terminate():
            client = await Server.named({}).connect()
            await client.get_workflow_handle(run["runId"]).terminate()

        asyncio.run(terminate())
        assert "cannot be resumed" in first.done().stdout
    hold.unlink()
    assert json.loads(call(*batch).stdout)["state"]["n"] == 5


def test_a_failed_run_goes_on_with_a_corrected_build(served, tmp_path):
    path = saved(tmp_path)["picky"]
    failed = document("run", path, tmp_path / "log", *ON_TEMPORAL)
    assert failed["error"].endswith(
        "work failed: ValueError: no b".replace("work", "picky")
    )
    save("steps.py", STEPS.replace('== "b"', '== "z"'))
    with workers(1, path):
        assert document("resume", failed["runId"])["output"] == ["aa", "bb", "cc"]
    assert [item for item, _ in logged()] == ["a", "b", "b", "c"]


def test_without_a_server_or_a_worker_of_its_build_it_says_so(served, tmp_path):
    path = saved(tmp_path)["count"]
    address = f"127.0.0.1:{free_port()}"
    for words in (["run", path, "Hi", *ON_TEMPORAL], ["worker", path]):
        assert (
            f"cannot reach a Temporal server at {address}"
            in call(*words, "--address", address).stderr
        )
    assert (
        "Namespace other is not found"
        in call("worker", path, "--namespace", "other").stderr
    )
    save("steps.py", STEPS.replace("+ 1", "+ 5"))
    words = ["run", path, tmp_path / "log", *ON_TEMPORAL]
    failed = document(*words, prepare=hurry_the_wait_for_workers)
    assert "no worker holds this build" in failed["error"]
    assert not logged()


def test_a_run_outlives_its_worker_its_command_and_the_server(temporal, tmp_path):
    words = [saved(tmp_path)["count"], "--task-queue", "own"]
    save("log.hold2", "")
    with (
        workers(2, *words) as both,
        Started(
            "run", *words, tmp_path / "log", *ON_TEMPORAL, "--run-id", "long"
        ) as run,
    ):
        wait_until(lambda: len(logged()) == 3)
        (busy,) = (
            worker for worker in both if worker.process.pid == int(logged()[-1][1])
        )
        busy.kill()
        wait_until(lambda: len(logged()) == 4)
        temporal.restart()
        Path("log.hold2").rename("log.hold4")
        wait_until(
            lambda: (
                logged()[-1][0] == "4" and len(document("runs", "long")["steps"]) == 4
            )
        )
        run.kill()
        assert document("runs", "long")["status"] == "running"
        assert "still going on Temporal" in call("runs", "--delete", "long").stderr
        Path("log.hold4").unlink()
        assert document("resume", "long")["path"] == ["count"] * 5
    times = Counter(n for n, _ in logged())
    assert times.pop("2") >= 2 and times == dict.fromkeys("0134", 1)


def test_the_page_on_temporal_with_its_spans(temporal, monkeypatch):
    Path("canvases").symlink_to(PROJECT / "canvases")
    _, working, running = (
        shlex.split(line, comments=True)[1:]
        for line in blocks("docs/how-to/temporal.md", "sh")[0].splitlines()
    )
    monkeypatch.setenv("TEMPORAL_TASK_QUEUE", "traced")
    with Collector() as collector:
        for name, value in (
            collector.environment | {"OTEL_BSP_SCHEDULE_DELAY": "10"}
        ).items():
            monkeypatch.setenv(name, value)
        with workers(1, *working[1:]):
            assert call(*running).stdout == "Mock reply 1 from poet.\n"
            wait_until(lambda: "node poet" in [span.name for span in collector.spans])
    assert {tuple(trail[:3]) for trail in collector.trails() if trail[2:]} == {
        ("run main", f"node {name}", f"invoke_agent {name}")
        for name in ("muse", "poet")
    }
