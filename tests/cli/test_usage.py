"""The commands report what a run, a batch and a conversation have spent."""

import json
from pathlib import Path

import pytest

from canvasc.bsp.usage import cost_text

from ..support.canvases import canvas, llm, par, seq
from ..support.model_server import Reply, calling
from .processes import call, document, save

pytestmark = pytest.mark.usefixtures("canvasc")
MODEL = "--model", "gemini-2.5-flash"
CRASHING = """
import os
from pathlib import Path

def crash():
    if not Path("crashed").exists():
        Path("crashed").touch()
        os._exit(9)
"""


def short_calls(count):
    """A reply that the test does not script has one token of input and one of output."""
    cost = pytest.approx(count * (0.30 + 2.50) / 1e6)
    return {"calls": count, "inputTokens": count, "outputTokens": count, "cost": cost}


def test_a_call_before_a_crash_is_in_the_total(models, canvasc):
    save("tools.py", CRASHING)
    models.script(b=[calling("crash"), calling("crash")])
    drawn = save("c.json", canvas(seq(llm("a"), llm("b", tools=["tools.py:crash"]))))
    assert call("run", drawn, "Hi", "--run-id", "r", *MODEL).returncode == 9
    assert json.loads(canvasc("runs", "r", "--json").stdout)["usage"] == short_calls(2)
    assert call("resume", "r").stderr.endswith("4 calls, 8 tokens, $0.0000112\n")
    run = json.loads(canvasc("runs", "r", "--json").stdout)
    assert run["usage"] == short_calls(len(models.calls))
    by_node = {node["node"]: node["usage"] for node in run["nodes"]}
    assert by_node == {"a": short_calls(1), "b": short_calls(3)}


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_a_run_is_shown_by_node_with_its_critical_path(models, canvasc, runtime):
    models.script(slow=Reply("Late", delay=0.4))
    fan = par(seq(llm("quick"), llm("quicker"), id_="two"), llm("slow"))
    drawn = save("c.json", canvas(seq(llm("first"), fan, llm("last"))))
    result = document("run", drawn, "Hi", "--runtime", runtime, *MODEL)
    assert result["usage"] == short_calls(5)
    run = json.loads(canvasc("runs", result["runId"], "--json").stdout)
    # The machine may be slow enough for the other branch to end last.
    last_in_fan = run["steps"][-2]["node"]
    branch = ["slow"] if last_in_fan == "slow" else ["quick", "quicker"]
    assert run["criticalPath"]["nodes"] == ["first", *branch, "last"]
    text = canvasc("runs", result["runId"]).stdout
    assert "usage: 5 calls, 10 tokens, $0.0000140\n" in text
    assert text.count("$0.00000280") == 5 and " > last\n" in text


def test_a_batch_and_a_conversation_have_totals(models, canvasc):
    drawn = save("c.json", canvas(llm("a")))
    Path("in.jsonl").write_text('{"message": "1"}\n{"message": "2"}')
    done = call("run", drawn, "--batch", "in.jsonl", *MODEL)
    usages = [json.loads(line)["usage"] for line in done.stdout.splitlines()]
    assert usages == [short_calls(1)] * 2
    assert done.stderr.endswith("2 finished; 2 calls, 4 tokens, $0.00000560\n")
    call("run", drawn, "Hi", "--conversation", "c", *MODEL)
    mocked = document("run", drawn, "Hi", "--conversation", "c", "--mock")
    assert mocked["usage"] == short_calls(0)
    found = json.loads(canvasc("runs", "c", "--json").stdout)
    assert [turn["usage"] for turn in found["turns"]] == [*map(short_calls, (1, 0))]
    assert found["usage"] == short_calls(1)
    assert "usage: 1 call, 2 tokens, $0.00000280\n" in canvasc("runs", "c").stdout


def test_a_small_cost_is_not_rounded_to_nothing():
    costs = [None, 0, 2e-8, 0.009996, 0.1234, 1234.5]
    texts = ["unknown", "$0", "$0.0000000200", "$0.0100", "$0.123", "$1,234.50"]
    assert [*map(cost_text, costs)] == texts
