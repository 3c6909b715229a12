"""Scores are checked before any call, and compare as conditions do."""

import json
import os
import re
from contextlib import nullcontext
from pathlib import Path

import pytest

from canvasc.bsp import Store
from canvasc.errors import CanvascError
from canvasc.service.batch.tables.cells import BadCell
from canvasc.shim.core.threads import run_to_end
from canvasc.testing.evaluation.options import EvaluationOptions
from canvasc.testing.evaluation.preparing import prepared_evaluation
from canvasc.testing.evaluation.scores.columns import WIDER_FUNCTIONS, Columns
from canvasc.testing.evaluation.scores.definitions import read_scores, read_thresholds
from canvasc.testing.evaluation.scores.scorer import score_from
from canvasc.testing.evaluation.variants import variants_of

from ..cli.processes import save
from ..support.canvases import canvas, llm, node, record, seq

TRIAGE = canvas(
    seq(
        llm("topic", key="topic"),
        node("copy", "template", template="{topic}", outputKey="copied"),
        llm("rate", outputSchema=record(stars="integer", urgent="boolean")),
    )
)
DATA = (
    'message,Expected answer,stars,urgent,calm,price\nHi,billing,4.0,yes,FALSE,"1,5"\n'
)
REPLIES = {"topic": ["**Billing.**"], "rate": ['{"stars": 4, "urgent": true}']}
FUNCTIONS = """
def greedy(row, state):
    row.clear()
    return {"score": len(state["topic"]), "reason": "Long."}

async def later(output, unused=None):
    return output["stars"] / 8

def broken(*args, **kwargs):
    raise ValueError("no way")

def wrong(answer): ...
"""
EXPECTED = {
    "greedy=scores.py:greedy": 12,
    "later=scores.py:later": 0.5,
    "loose=topic == row['Expected answer']": 1,
    "exact=exact(topic) == row['Expected answer']": 0,
    "by code=copied == row['Expected answer']": 0,
    "number=output.stars == row.stars": 1,
    "boolean=output.urgent == row.urgent and row.calm == false": 1,
    "comma=row.price * 2": 3,
    "flag=row.urgent and not row.calm": 1,
    "sum=sum([output.stars, row.stars]) / len(user_input)": 4,
    "broken=scores.py:broken": "ValueError: no way",
    "zero=1 / (output.stars - 4)": "ZeroDivisionError",
    "words=float(topic)": "`topic` should be a number",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("a.json", TRIAGE)
    save("data.csv", DATA)
    save("scores.py", FUNCTIONS)


class Unobserved:
    running = nullcontext

    def line_ended(self, result, variant):
        pass


def evaluate(*scores, sources=("a.json",), **options):
    """Returns the trials of the first row, by variant."""
    chosen = EvaluationOptions(
        sources=[*map(Path, sources)], data=Path("data.csv"), scores=scores, **options
    )
    with (
        open("data.csv", "rb") as data,
        prepared_evaluation(chosen, data, Store()) as prepared,
    ):
        (row,) = run_to_end(prepared.run(Unobserved())).evaluation.rows
        return [trial for (trial,) in row.trials]


def test_each_kind_of_comparison_and_of_failure():
    (trial,) = evaluate(*EXPECTED, replies=Path(save("replies.json", REPLIES)))
    for text, expected in EXPECTED.items():
        score = trial.scores[text.partition("=")[0]]
        if isinstance(expected, str):
            assert score.value == 0 and expected in score.error, text
        else:
            assert (score.value, score.error) == (expected, None), text
    assert trial.scores["greedy"].reason == "Long."
    assert trial.scores["loose"].reason == 'topic = "**Billing.**"'


@pytest.mark.parametrize(
    ("score", "messages"),
    [
        ("output = 1", ["write `==` to compare"]),
        (
            "[row.expected_answer, output.star, topik, stars] == []",
            [
                "did you mean `row['Expected answer']`?",
                "in a.json, `output` has no field `star`",
                "did you mean `topic`?",
                "for the column, write `row.stars`",
                "--score s:1:2",
            ],
        ),
        ("topic.lower()", ["this score can only be text"]),
        ("output == row.stars", ["`output` is an object, so it never equals text"]),
        ("scores.py:latter", ["did you mean `later`?"]),
        ("scores.py:wrong", ["nothing can be given to its parameter `answer`"]),
        ("a.json", ["the output of a.json is an object with no `score`"]),
        ("judge.json", ["nothing fills the input `star`", "did you mean `stars`?"]),
    ],
)
def test_a_faulty_score_costs_nothing(models, score, messages):
    grade = llm("grade", "Is it {star}?", outputSchema=record(score="number"))
    save("judge.json", canvas(grade))
    with pytest.raises(CanvascError) as raised:
        evaluate(f"s={score}")
    for message in messages:
        assert message in f"{raised.value} {raised.value.hint}"
    assert not models.calls


def test_a_judge_keeps_its_model_and_is_counted_apart(models):
    schema = record(score="number", reason="string")
    grade = llm(
        "grade", "{message}|{output}|{stars}|{expected_answer}", outputSchema=schema
    )
    save("judge.json", canvas(grade, inputs={"stars": {"type": "integer"}}))
    save("b.json", canvas(llm("say")))
    models.script(say=["Same", "Same"], grade={"score": 3, "reason": "Fine."})
    both = ["gemini-2.5-pro", "gemini-2.5-flash-lite"]
    trials = evaluate("s=judge.json", sources=["b.json"], models=both)
    (call,) = models.calls_of("grade")
    assert "Hi|Same|4|billing" in call.system and call.model not in both
    for trial in trials:
        assert (trial.scores["s"].value, trial.scores["s"].reason) == (3, "Fine.")
        assert trial.usage.calls == trial.judge_usage.calls == 1
    assert sum(trial.judge_spent.calls for trial in trials) == 1


def test_equal_outputs_get_equal_scores_whoever_wrote_them():
    copy = node("copy", "template", template="{topic}", outputKey="copied")
    save("a.json", canvas(llm("topic")))
    save("b.json", canvas(seq(llm("topic", key="topic"), copy)))
    replies = Path(save("replies.json", {"topic": ["Billing."]}))
    score = "s=output == row['Expected answer']"
    trials = evaluate(score, sources=["a.json", "b.json"], replies=replies)
    assert [trial.scores["s"].value for trial in trials] == [1, 1]


@pytest.mark.parametrize(
    ("column", "said", "is_same"),
    [
        (["2.5", "n/a"], "2.50", True),
        (["2,5"], "2.5", True),
        (["1.200", "2,5"], 1200, True),
        (["1,200", "2.5"], "1200", True),
        (["1.200", "2.5"], 1200, False),
        (["42"], "42.0.", True),
        (["42"], "many", False),
        (["", "1"], "many", False),
        (["7"], "07", False),
        (["007"], "7", False),
        (["12345678901234567890"], "12345678901234567891", False),
        ([{"a": 1, "b": 2}], {"b": 2, "a": 1}, True),
    ],
)
def test_a_cell_is_compared_by_its_value(column, said, is_same):
    rows = [{"want": cell} for cell in column]
    cell = Columns(rows, ",").for_expression(rows[0])["want"]
    assert WIDER_FUNCTIONS["same_text"](said, cell) is is_same
    assert WIDER_FUNCTIONS["compare"](cell, "!=", said, ("a", "b"), True) is not is_same


def test_a_number_that_may_be_two_fails_its_score():
    rows = [{"want": "1.200"}]
    cell = Columns(rows, ";").for_expression(rows[0])["want"]
    assert WIDER_FUNCTIONS["same_text"]("1.200", cell)
    assert not WIDER_FUNCTIONS["same_text"]("many", cell)
    for said in (1.2, "1200"):
        with pytest.raises(BadCell, match="is ambiguous"):
            WIDER_FUNCTIONS["same_text"](said, cell)


def test_a_failure_is_no_gain_among_negative_scores():
    save("a.json", canvas(llm("say")))
    save("b.json", canvas(node("ask", "human", prompt="Well?", outputKey="said")))
    replies = Path(save("replies.json", {"say": ["Hello"]}))
    scores = "short=-len(output)", "long=len(output)"
    trials = evaluate(*scores, sources=["b.json", "a.json"], replies=replies)
    values = [[score.value for score in trial.scores.values()] for trial in trials]
    assert values == [[-5, 0], [-5, 5]]


def test_one_script_serves_variants_with_other_nodes():
    sources = "a.json", save("b.json", canvas(llm("say")))
    replies = Path(save("replies.json", REPLIES | {"say": ["Hello"]}))
    trials = evaluate("s=1", sources=sources, replies=replies)
    assert [trial.output for trial in trials] == [{"stars": 4, "urgent": True}, "Hello"]
    save(replies, {"sya": ["Hello"]})
    with pytest.raises(CanvascError, match="did you mean `say`"):
        evaluate("s=1", sources=sources, replies=replies)


def test_variants_cannot_disagree_about_a_variable(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    sources = [save(f"{name}/a.json", TRIAGE) for name in ("old", "new")]
    save("old/.env", "TONE=dry")
    save("new/.env", "TONE=warm")
    with pytest.raises(CanvascError, match="give TONE different values"):
        evaluate("s=1", sources=sources)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"report": Path("data.csv/r.html")}, "data.csv is not a folder"),
        ({"junit": Path("a.json")}, "the evaluation reads it"),
        ({"output": Path("scores.py")}, "is not an evaluation's results"),
    ],
)
def test_files_are_checked_first(options, message):
    with pytest.raises(CanvascError, match=message):
        evaluate("s=1", **options)
    assert json.loads(Path("a.json").read_text()) == TRIAGE


@pytest.mark.parametrize(
    ("scores", "thresholds", "message"),
    [
        (["output == 1"], [], "needs a name"),
        (["a=1", "a=2"], [], "two scores are named `a`"),
        (["right=1"], ["rigth=1"], "there is no score `rigth`"),
        (["a=1"], ["a=nan"], "`nan` is not a number"),
    ],
)
def test_faulty_options(scores, thresholds, message):
    with pytest.raises(CanvascError, match=re.escape(message)):
        read_thresholds(thresholds, read_scores(scores))


@pytest.mark.parametrize("result", [None, "good", [1], float("nan"), 10**400, {}])
def test_only_a_finite_number_is_a_score(result):
    score = score_from(result)
    assert score.value == 0 and score.error


def test_variants_have_short_and_distinct_names():
    def names(sources, models=()):
        return [v.name for v in variants_of([*map(Path, sources.split())], models)]

    assert names("x/a.json b/agent.py x/a.json") == ["a", "b", "a (2)"]
    assert names("old/a.json new/a.json") == ["old/a.json", "new/a.json"]
    assert names("a.json", ["m", "n"]) == ["m", "n"]
    assert names("a.json b.json", ["m", "n"]) == ["a, m", "a, n", "b, m", "b, n"]
