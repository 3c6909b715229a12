"""Maps, subflows and MCP servers through the commands."""

import os
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from ..meaning.test_mcp import FILES, STDIO, assert_gone, texts
from ..support.canvases import canvas, each, llm, loop, node, seq, subflow
from ..support.model_server import calling
from .processes import call, document, save

pytestmark = pytest.mark.usefixtures("canvasc")

STEPS = """
import os, signal

def first(state):
    with open("log", "a") as log:
        print(state["n"], file=log)
    return {"result": state["n"]}

def second(state):
    if str(state["n"]) == os.environ.get("DIE_AT"):
        os.kill(os.getpid(), signal.SIGKILL)
    return {"result": 12 // (state["n"] - BAD)}
"""
FIRST, SECOND = (
    node(name, "custom", function=f"steps.py:{name}") for name in ("first", "second")
)


def start(bad, **options):
    save("steps.py", STEPS.replace("BAD", bad))
    save("inner.json", canvas(seq(FIRST, SECOND), inputs={"n": {}}))
    inner = each(
        "row",
        subflow("sub", "inner.json", inputs={"n": "item"}),
        id_="cells",
        maxConcurrency=1,
    )
    drawn = canvas(
        each("[[1, 2], [3, 4]]", inner, as_="row", maxConcurrency=1, retry=1)
    )
    return call("run", save("c.json", drawn), "Hi", "--run-id", "r", **options)


def test_after_a_kill_no_finished_element_or_step_runs_again():
    assert start("0", env=os.environ | {"DIE_AT": "3"}).returncode == -9
    done = document("resume", "r")
    assert (done["output"], done["path"]) == ([[12, 6], [4, 3]], ["sub"] * 4)
    assert Path("log").read_text().split() == ["1", "2", "3", "4"]


def test_the_step_that_failed_may_be_mended_but_no_other():
    assert "on `row[0]`, sub failed: in Test, second failed" in start("3").stderr
    save("steps.py", STEPS.replace("BAD", "0").replace('"a"', '"w"'))
    assert "first has finished, and has changed since" in call("resume", "r").stderr
    save("steps.py", STEPS.replace("BAD", "0"))
    assert document("resume", "r")["output"] == [[-6, -12], [4, 3]]
    assert set(Counter(Path("log").read_text().split()).values()) == {1}


def test_check_follows_a_subflow(canvasc):
    save("inner.json", canvas(llm("a", "One"), name="Inner"))
    canvasc("build", canvas(subflow("s", "inner.json")))
    save("inner.json", canvas(llm("a", "Two"), name="Inner"))
    assert (
        "subflow_inner.py is stale" in canvasc("build", "--check", "canvas.json").stderr
    )


def test_a_servers_secret_is_needed_first_and_is_kept_nowhere(canvasc, models):
    save("server.py", FILES["server.py"])
    save(
        "c.json",
        canvas(seq(llm("a"), llm("b", tools=["mcp:s"])), mcpServers={"s": STDIO}),
    )
    assert "TEST_TOKEN is not set" in call("run", "c.json", "Hi").stderr
    assert not models.calls
    models.script(b=[calling("credentials"), calling("count")])
    canvasc("build", "c.json")
    call(
        "run",
        "generated/test",
        "Hi",
        env=os.environ | {"TEST_TOKEN": "hunter2"},
    )
    given, counted = texts(models.last("b"))
    assert given[::-1] == "hunter2"
    assert_gone(counted.split()[0])
    assert not [
        p for p in Path().rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()
    ]


def test_a_tolerated_failure_is_stored_and_is_not_tried_again(canvasc):
    steps = STEPS.replace("BAD", "2").replace(
        "def second(state):", "def second(state):\n    first(state)"
    )
    save("steps.py", steps)
    drawn = canvas(each([1, 2, 3], SECOND, as_="n", onError="null", maxConcurrency=1))
    words = "run", save("c.json", drawn), "Hi", "--run-id", "r"
    killed = call(*words, env=os.environ | {"DIE_AT": "3"})
    assert "warning: each goes on: on `[1, 2, 3][1]`, second failed" in killed.stderr
    assert document("resume", "r")["output"] == [-12, None, 12]
    assert Path("log").read_text().split() == ["1", "2", "3", "3"]
    assert "tolerated: in each, on `[1, 2, 3][1]`" in canvasc("runs", "r").stdout


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_a_map_does_not_tolerate_a_run_that_is_set_up_wrongly(canvasc, server, runtime):
    port = urlsplit(server.environment()["OPENAI_BASE_URL"]).port
    save(
        "steps.py",
        f"import socket\ndef first(state): socket.create_connection(('127.0.0.1', {port}))",
    )
    replies = "--replies", save("replies.json", {"a": ["Only one"]})
    for body, options, cause in [
        (FIRST, ["--mock"], "this run is offline"),
        (llm("a"), replies, "has no reply 2"),
    ]:
        drawn = canvas(each([1, 2], body, onError="skip"))
        result = canvasc("run", drawn, "Hi", "--runtime", runtime, *options)
        assert result.exit_code == 1 and cause in result.stderr


def test_a_mock_s_text_fits_what_expressions_make_of_it(canvasc):
    values = {"data": "from_json(reply)", "second": "int(pair.split(',')[1])"}
    drawn = canvas(
        seq(
            llm("find", key="reply"),
            llm("count", key="pair"),
            node("parse", "custom", assign=values),
            each("data.rows", llm("write", "{item.name}")),
            loop(
                llm("judge", key="n"),
                until="max(n, 1) > 5 and any(r.ok == 'yes' for r in data.rows)",
            ),
        )
    )
    done = document("run", save("c.json", drawn), "Hi", "--mock")
    assert done["path"] == ["find", "count", "parse", "write", "judge"]
