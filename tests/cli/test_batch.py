"""`canvasc run --batch`."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest

from ..support.canvases import canvas, human, llm, node, par, seq
from ..support.model_server import Reply, calling
from .processes import Started, call, document, save, wait_until

pytestmark = pytest.mark.usefixtures("canvasc")

STEPS = """
import asyncio, os, signal

async def first(state):
    print("first", state["user_input"], file=open("log", "a"), flush=True)
    await asyncio.sleep(state["wait"])
    if state["user_input"] == "bad":
        raise ValueError("no good")

async def second(state):
    if os.environ.get("DIE_AT") == state["user_input"]:
        os.kill(os.getpid(), signal.SIGKILL)
    print("second", state["user_input"], file=open("log", "a"), flush=True)
    return {"result": state["user_input"].upper()}

async def remember(callback_context):
    await callback_context.add_session_to_memory()
"""
TWO_STEPS = canvas(
    seq(
        *(
            node(name, "custom", function=f"steps.py:{name}")
            for name in ("first", "second")
        )
    ),
    inputs={"wait": {"type": "number", "default": 0}},
)
BATCH = ["run", "c.json", "--batch", "in.jsonl", "-o", "out.jsonl"]


@pytest.fixture(autouse=True)
def files(canvasc):
    save("steps.py", STEPS), save("c.json", TWO_STEPS)


def given(*lines):
    save(
        "in.jsonl",
        "\n".join(
            json.dumps(line if isinstance(line, dict) else {"message": line})
            for line in lines
        ),
    )


def results(field="output"):
    return [
        json.loads(line)[field] for line in Path("out.jsonl").read_text().splitlines()
    ]


def logged():
    return Counter(Path("log").read_text().splitlines())


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_results_are_in_order_and_only_failed_lines_run_again(runtime):
    given({"message": "slow", "inputs": {"wait": 0.2}, "id": 7}, "bad", "a", "a")
    done = call(*BATCH, "--runtime", runtime)
    assert (done.returncode, results()) == (1, ["SLOW", None, "A", "A"])
    assert (
        "in.jsonl, line 2 (run batch-" in done.stderr
        and "3 finished, 1 failed" in done.stderr
    )
    assert len(set(results("runId"))) == 4
    assert "Kept 3" in call(*BATCH, "--runtime", runtime).stderr
    assert (results(), logged()["first bad"], logged()["first slow"]) == (
        ["SLOW", None, "A", "A"],
        2,
        1,
    )


def test_each_bad_line_has_its_cause():
    bad = {
        b'{"message": "a",}': "line 1: ",
        b'["a"]': "it is not an object",
        b'{"mesage": "a"}': "did you mean `message`?",
        b'{"prompt": "a"}': "it has no `message` and no `inputs`",
        b'{"message": 1}': "`message` must be text",
        b'{"inputs": []}': "`inputs` must be an object",
        b'{"inputs": {"wait": 0}, "wait": 1}': "both in `inputs` and beside it",
        b'{"inputs": {"wiat": 1}}': "did you mean `wait`?",
        b'{"inputs": {"wait": "x"}}': "must be of type number",
        b'{"message": "caf\xe9"}': "line 10: it is not UTF-8",
        b"x" * 21_000_000: "it is longer than 20 million",
    }
    Path("in.jsonl").write_bytes(b"\n".join([*bad, b"", b'{"message": "a"}']))
    assert call(*BATCH).returncode == 1
    *errors, last = results("error")
    assert [
        cause in error for cause, error in zip(bad.values(), errors, strict=True)
    ] == [True] * len(bad)
    assert last is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows(encoding):
    Path("in.jsonl").write_text(
        '{"message": "é\u2028"}\r\n\r\n{"message": "b"}\r\n', encoding, newline=""
    )
    assert (call(*BATCH).returncode, results()) == (0, ["É\u2028", "B"])


def test_after_a_kill_no_finished_node_is_repeated():
    given(*"abcd")
    call(*BATCH, "--concurrency", 1, env=os.environ | {"DIE_AT": "c"})
    assert results() == ["A", "B"]
    given(*"zabcd")
    assert (call(*BATCH).returncode, results()) == (0, list("ZABCD"))
    assert list(logged().values()) == [1] * 10


def test_no_old_result_stands_for_another_workflow_or_other_inputs():
    given("a")
    call(*BATCH)
    save("steps.py", STEPS.replace("upper()", "center(3)"))
    assert (call(*BATCH).returncode, results()) == (0, [" a "])
    call(*BATCH, "--input", "wait=0.01"), call(*BATCH, "--run-id", "afresh")
    assert logged()["first a"] == 4


def test_nothing_but_results_is_written_over_and_one_process_runs_a_batch():
    given({"message": "a", "inputs": {"wait": 60}})
    for name in ("in.jsonl", "c.json"):
        assert "is not a batch's results" in call(*BATCH[:-1], name).stderr
    with Started(*BATCH):
        wait_until(Path("log").exists)
        assert "another process is running this batch" in call(*BATCH).stderr


def test_calls_in_flight_are_bounded_also_through_a_tool(models):
    save(
        "c.json",
        canvas(
            par(llm("a", tools=["agent:helper"]), llm("b"), llm("c")), llm("helper")
        ),
    )
    models.script(
        a=[calling("helper", request="Help")] * 2,
        b=[Reply("b", delay=0.2)] * 2,
        c=[Reply("c", delay=0.2)] * 2,
    )
    given("1", "2")
    assert (call(*BATCH, "--concurrency", 2).returncode, models.most_held) == (0, 2)
    models.script(a=calling("helper", request="Help"))
    given("3")
    assert call(*BATCH, "--concurrency", 1).returncode == 0


def test_retry_after_holds_for_every_line(models):
    save("c.json", canvas(seq(llm("a"), llm("b"))))
    models.script(a=[Reply("Fine", delay=0.5), Reply(status=429, retry_after="1.5")])
    given("1", "2")
    assert call(*BATCH).returncode == 0
    _, limited, *later = models.calls
    assert (
        len(later) == 3
        and min(request.came_at for request in later) >= limited.came_at + 1.5
    )


def test_lines_share_no_memory(models):
    drawn = llm(
        "a", tools=["preload_memory"], callbacks={"afterAgent": "steps.py:remember"}
    )
    save("c.json", canvas(seq(drawn)))
    given("my pin is 1234", "what is my pin")
    assert call(*BATCH, "--concurrency", 1).returncode == 0
    assert "1234" not in json.dumps(models.calls[1].body)


def test_each_line_has_the_whole_script_and_may_wait_for_an_answer():
    save(
        "c.json",
        canvas(
            seq(llm("a", key="x"), human("ok", "{x} {n}?")),
            inputs={"n": {"type": "integer"}},
        ),
    )
    given({"inputs": {"n": 1}}, {"inputs": {"n": 2}})
    words = [*BATCH, "--replies", save("r.json", {"a": ["Send"]})]
    assert call(*words).returncode == 3
    assert [asked[0]["prompt"] for asked in results("questions")] == [
        "Send 1?",
        "Send 2?",
    ]
    for run_id in results("runId"):
        document("resume", run_id, "--answer", "Yes")
    assert (call(*words).returncode, results()) == (0, ["Yes"] * 2)


def test_another_batchs_results_are_set_aside():
    given("a")
    call(*BATCH), call(*BATCH)
    first = Path("out.jsonl").read_text()
    assert not Path("out.jsonl.1").exists()
    assert "every line runs afresh" in call(*BATCH, "--run-id", "again").stderr
    assert Path("out.jsonl.1").read_text() == first != Path("out.jsonl").read_text()


def test_an_error_has_its_place_and_none_of_the_secrets_that_it_quotes():
    values = {
        "SHOP_TOKEN": "t0k3n-of-the-shop",
        "DB": "postgres://me:Hunter2Secret@db/x",
        "SORT_KEY": "created_at",
    }
    save(
        "steps.py",
        f"import os\ndef fail(state):\n    raise ValueError([os.environ[n] for n in {[*values]}])",
    )
    save("c.json", canvas(node("fail", "custom", function="steps.py:fail")))
    done = call("run", "c.json", "Hi", env=os.environ | values)
    assert (
        "['${SHOP_TOKEN}', 'postgres://me:${DB}@db/x', 'created_at'] (at steps.py:3)"
        in done.stderr
    )
    assert not any(
        b"t0k3n" in file.read_bytes() for file in Path(".canvasc").glob("runs.db*")
    )


READING = """
import functools, json, os
from pathlib import Path

ON_IMPORT = Path("on_import.txt").read_text()

@functools.cache
def prices():
    return Path("prices.txt").read_text()

def first(state):
    print("first", state["user_input"], file=open("log", "a"), flush=True)
    ledger = Path("ledger.txt").read_text() + "paid"
    Path("ledger.new").write_text(ledger)
    os.replace("ledger.new", "ledger.txt")

async def second(state):
    own = Path(state["user_input"] + ".txt").read_text()
    return {"result": ON_IMPORT + prices() + own + Path(".key").read_text()[:0]}
"""


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
@pytest.mark.parametrize(
    "changed, outputs, times",
    [
        ("on_import.txt", ["211", "211"], [2, 2]),
        ("prices.txt", ["121", "121"], [2, 2]),
        ("b.txt", ["111", "112"], [1, 2]),
        ("ledger.txt", ["111", "111"], [1, 1]),
        (".key", ["111", "111"], [1, 1]),
    ],
)
def test_a_changed_data_file_runs_the_lines_that_depend_on_it(
    runtime, changed, outputs, times
):
    for name in ["on_import.txt", "prices.txt", "a.txt", "b.txt", "ledger.txt", ".key"]:
        save(name, "1")
    save("steps.py", READING), given("a", "b")
    words = *BATCH, "--runtime", runtime, "--concurrency", "1"
    call(*words)
    save(changed, "2")
    call(*words)
    assert "Kept 2" in call(*words).stderr
    assert results() == outputs
    assert [logged()["first a"], logged()["first b"]] == times


def test_comments_layout_and_the_drawing_are_no_change():
    given("a")
    call(*BATCH)
    save(
        "steps.py", f'"""Steps."""\n# A note.\n{STEPS}'.replace("(state)", "( state )")
    )
    drawn = json.loads(Path("c.json").read_text()) | {
        "updatedAt": "2030-01-01T00:00:00Z"
    }
    drawn["nodes"][-1]["position"] = {"x": 5, "y": 9}
    save("c.json", drawn)
    assert "Kept 1" in call(*BATCH).stderr
    assert logged()["first a"] == 1


def test_no_timeout_counts_the_wait_for_a_slot(models):
    save("c.json", canvas(par(*(llm(name, timeout=2) for name in "abcd"))))
    models.script(**{name: Reply("Done", delay=0.7) for name in "abcd"})
    given("1")
    assert (call(*BATCH, "--concurrency", 1).returncode, models.most_held) == (0, 1)


LISTING = """
import subprocess, sys
from pathlib import Path

def first(state):
    print("first", state["user_input"], file=open("log", "a"), flush=True)
    Path("ledger.txt").read_text()
    subprocess.run([sys.executable, "-S", "-c", "open('ledger.txt', 'a').write('paid')"])

def second(state):
    try:
        extra = Path("extra.txt").read_text()
    except FileNotFoundError:
        extra = ""
    return {"result": f"{len(list(Path('rules').glob('*')))}{extra}"}
"""


def test_files_that_come_and_go_count_and_a_programs_own_writes_do_not():
    save("steps.py", LISTING), save("ledger.txt", ""), save("rules/a", ""), given("a")
    call(*BATCH)
    save("steps.py", LISTING.replace("second(state):", 'second(state):\n    "Counts."'))
    assert "Kept 1" in call(*BATCH).stderr
    seen = []
    for change in (
        Path("rules/b").touch,
        lambda: save("extra.txt", "!"),
        Path("extra.txt").unlink,
    ):
        change(), call(*BATCH)
        seen += results()
    assert seen == ["2", "2!", "2"]
