"""The commands of docs/how-to/evaluating.md run, and print what the page shows."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from ..cli.processes import call
from ..support.canvases import PROJECT, codes
from ..support.model_server import Reply
from ..test_docs import blocks

EXAMPLE, PAGE = PROJECT / "canvases/evaluation", "docs/how-to/evaluating.md"
with (EXAMPLE / "tickets.csv").open(encoding="utf-8") as file:
    TEAMS = {row["message"]: row["expected"] for row in csv.DictReader(file)}

# The stand-in sends a message that has one of these words to the wrong team.
SHORT_MISTAKES = {
    "payment page": "billing",
    "reset email": "technical",
    "monthly price": "account",
    "cancelled": "account",
    "for delivery": "shipping",
    "tracking page": "shipping",
    "two-factor": "technical",
    "returned chair": "shipping",
    "card has expired": "account",
    "login is locked": "technical",
    "discount code": "technical",
}
DETAILED_MISTAKES = {"blue kettle": "billing", "for delivery": "shipping"}


def stand_in(request):
    message = request.shown[-1]
    if request.agent == "route":
        is_detailed = "billing: charges" in request.instruction
        mistakes = DETAILED_MISTAKES if is_detailed else SHORT_MISTAKES
        wrong = (team for words, team in mistakes.items() if words in message)
        text = json.dumps({"team": next(wrong, TEAMS[message])})
    elif request.agent == "reply":
        team = re.search(r"our (\w+) team", request.instruction)[1]
        text = f"Thank you for writing, our {team} team will help you with this."
    else:
        question = re.match(r"A customer wrote: (.*)", request.instruction)[1]
        verdict = {"reason": "It is polite, and names the right team.", "score": 4}
        if TEAMS[question] not in message:
            verdict = {"reason": "That team cannot solve this problem.", "score": 2}
        text = json.dumps(verdict)
    sent = len(request.instruction + message)
    return Reply(text, prompt_tokens=sent // 4, output_tokens=len(text) // 4)


def without_times_and_prices(table):
    """Times vary from run to run, and prices with the version of their table."""
    table = re.sub(r"(?m)^  latency .*", "", table)
    return re.sub(r"[\d.]+ m?s\b|\$[\d.]+", "", table).split()


@pytest.mark.parametrize("name", ["short", "detailed", "judge"])
def test_the_canvases_are_clean(name):
    assert codes((EXAMPLE / f"{name}.json").read_bytes()) == []


def test_the_page(tmp_path, monkeypatch, models):
    monkeypatch.setattr(models, "answer", stand_in)
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "evaluation"))
    lines = Path("tickets.csv").read_text("utf-8").splitlines(keepends=True)
    assert "".join(lines[:3]) == blocks(PAGE, "csv")[0]
    outputs = []
    for script in blocks(PAGE, "sh"):
        command = script.partition("canvasc ")[2].replace("\\\n", "")
        done = call(*shlex.split(command))
        assert done.returncode == 0, done.stderr
        outputs.append(done.stdout)
        # The page shows no figures of the later commands, so a few rows will do.
        Path("tickets.csv").write_text("".join(lines[:9]), "utf-8")
    prompts, cheaper, in_ci = outputs
    shown = blocks(PAGE, "text")[0]
    assert without_times_and_prices(prompts) == without_times_and_prices(shown)
    assert "That team cannot solve" in Path("report.html").read_text("utf-8")
    assert "lower, probably not noise" in cheaper
    document = json.loads(in_ci)
    assert (document["passed"], document["spent"]["calls"]) == (True, 0)
    assert 'failures="0"' in Path("eval.xml").read_text("utf-8")
    page = (PROJECT / "docs/reference/evaluation.md").read_text("utf-8")
    assert all(f"`{field}`" in page for field in [*document, *document["variants"][0]])
