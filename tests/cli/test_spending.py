"""`run` and `resume` take `--cache` and `--max-cost`."""

import json

import pytest

from ..run.spending import CALL, gemini
from ..support.canvases import canvas, seq
from .processes import call, save

pytestmark = pytest.mark.usefixtures("canvasc")
TWO_NODES = canvas(seq(gemini("a"), gemini("b")))


def test_a_stopped_run_says_how_to_go_on_and_is_then_cached(models, canvasc):
    words = "run", save("c.json", TWO_NODES), "Hi", "--cache"
    stopped = call(*words, "--run-id", "r", "--max-cost", CALL / 2)
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "limit of $0.00000140, after spending $0.00000280\n" in stopped.stderr
    assert "`canvasc resume r --cache --max-cost DOLLARS`" in stopped.stderr
    assert call("resume", "r", "--cache", "--max-cost", CALL / 2).stdout == "b 1\n"
    cached = call(*words, "--json")
    result = json.loads(cached.stdout)
    assert (result["usage"]["cost"], result["withoutCache"]["usage"]["calls"]) == (0, 2)
    assert cached.stderr.endswith("the cache saved 2 calls, 4 tokens, $0.00000560\n")
    shown = canvasc("runs", result["runId"]).stdout
    assert "without the cache: 2 calls, 4 tokens, $0.00000560\n" in shown
    assert "the replies of 2 calls" in canvasc("runs", "--clear-cache").stderr


def test_the_same_command_goes_on_with_a_stopped_batch(models):
    lines = "".join(json.dumps({"message": f"Line {n}"}) + "\n" for n in range(12))
    words = "run", save("c.json", TWO_NODES), "--batch", save("in.jsonl", lines)
    stopped = call(*words, "--max-cost", CALL * 10.5)
    statuses = {json.loads(line)["status"] for line in stopped.stdout.splitlines()}
    assert stopped.returncode == 1 and statuses - {"finished"} == {"stopped"}
    assert len(models.calls) == 11 and stopped.stderr.count("error") == 1
    finished = call(*words, "--max-cost", 1)
    assert finished.returncode == 0 and len(models.calls) == 24


@pytest.mark.parametrize("limit", ["-1", "nan", "inf", "ten"])
def test_a_limit_must_be_an_amount(canvasc, limit):
    refused = canvasc("run", TWO_NODES, "Hi", "--max-cost", limit)
    assert refused.exit_code == 2 and "--max-cost" in refused.stderr
