"""`resume --from` runs a stored run again from a step, and `run --node` runs one node."""

import pytest

from ..support.canvases import arrows, canvas, each, human, llm, node, record, seq
from .processes import call, document, save

pytestmark = pytest.mark.usefixtures("canvasc")


def letter(instruction="Write."):
    write = llm("write", instruction, "draft", label="Write it")
    sign = node("sign", "template", template="{draft} Bye", outputKey="signed")
    return canvas(seq(write, sign, human("ok", "Send {signed}?")))


def test_a_run_is_run_again_from_a_label_or_a_number():
    document("run", save("c.json", letter()), "Hi", "--mock", "--run-id", "one")
    words = "resume", "one", "--from", "2", "--set", "draft=Mine", "--answer", "yes"
    forked = document(*words, "--run-id", "two")
    assert (forked["status"], forked["state"]["signed"]) == ("finished", "Mine Bye")
    shown = call("runs", "two").stdout
    assert "forked: from one, at sign" in shown and shown.count("reused") == 1
    saving = "--save-test", "c.test.json"
    assert "has had its state edited" in call("runs", "two", *saving).stderr
    document("resume", "one", "--from", "write", "--answer", "yes", "--run-id", "plain")
    assert call("runs", "plain", *saving).returncode == 0
    assert call("test", "c.test.json").returncode == 0
    assert (
        "did you mean `Write it`?" in call("resume", "one", "--from", "writ it").stderr
    )
    save("c.json", letter("Write well."))
    refused = call("resume", "one", "--from", "sign")
    assert refused.returncode == 1 and "has been edited since it ran" in refused.stderr
    assert "`canvasc resume one --from write --from sign`" in refused.stderr
    assert call("resume", "one", "--set", "a=1").returncode == 2


def test_one_node_runs_alone_although_others_have_errors():
    shape = record(score="integer")
    nodes = [
        llm("judge", key="verdict"),
        llm("rate", key="mark", outputSchema=shape),
        node("good", "condition", condition="verdict == 'yes' and mark.score > 3"),
        each("[mark.score]", node("show", "template", template="{item} {verdict?}")),
        llm("broken", "{verdikt}", label="Try again", tools=["colour"]),
    ]
    edges = arrows("judge>rate rate>good good>each:true good>broken:false")
    save("c.json", canvas(*nodes, edges=edges))
    alone = "run", "c.json", "--mock", "--node"
    missing = call(*alone, "good").stderr
    assert "reads `verdict` (text), `mark` (an object), which have no" in missing
    # A model's text is compared loosely, as it is in a whole run.
    verdict = "--set", "verdict=**Yes.**"
    assert (
        call(*alone, "good", *verdict, "--set", 'mark={"score": 4}').stdout == "each\n"
    )
    other = document(*alone, "good", *verdict, "--set", 'mark={"score": 1}')
    assert other["output"] == "Try again" and "broken" not in other["path"]
    mapped = document(*alone, "each", "--set", 'mark={"score": 7}')
    assert (mapped["output"], mapped["path"]) == (["7 "], ["show"])
    assert document("runs", mapped["runId"])["onlyNode"] == "each"
    saved = call("runs", mapped["runId"], "--save-test", "c.test.json")
    assert "has run one node alone" in saved.stderr
    assert "colour" in call(*alone, "try again").stderr
