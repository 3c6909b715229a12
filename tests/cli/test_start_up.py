"""A command that calls no model does not import LiteLLM, which takes seconds."""

import sys
from pathlib import Path

import pytest

from ..support.canvases import canvas, llm, node, record, roleplay, seq, subflow
from .processes import call, save

pytestmark = pytest.mark.usefixtures("canvasc")
MODELS = {
    "model": "openai/gpt-5-mini",
    "fallbacks": [{"model": "anthropic/claude-haiku-4-5"}],
}


class Spy:
    def find_spec(self, name, *_):
        # ADK looks for the package itself, only to see that it is installed.
        if name.startswith("litellm."):
            Path("imported").touch()


def spy():
    assert "litellm" not in sys.modules
    sys.meta_path.insert(0, Spy())


def check_without_litellm(*words):
    done = call(*words, prepare=spy)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not Path("imported").exists()


def drawn(*steps, **fields):
    return canvas(seq(*steps), defaults={"modelConfig": MODELS}, **fields)


def test_mocks_and_scenarios_do_without_it():
    save("facts.md", "Hello is a greeting.")
    embedding = {"model": "openai/text-embedding-3-small"}
    knowledge = {"facts": {"files": ["facts.md"], "embedding": embedding}}
    search = node("search", "retrieve", from_=["facts"], outputKey="found")
    ask = llm(
        "ask",
        "Use {found}.",
        tools=["knowledge:facts"],
        outputSchema=record(n="integer"),
    )
    save("inner.json", drawn(roleplay()))
    save(
        "a.json",
        drawn(search, ask, subflow("inner", "inner.json"), knowledge=knowledge),
    )
    check_without_litellm("run", "a.json", "Hello", "--mock", "--max-cost", 1)
    save("b.json", drawn(search, ask, knowledge=knowledge))
    scenario = {
        "name": "one",
        "message": "Hello",
        "replies": {"ask": [{"json": {"n": 1}}]},
    }
    save(
        "b.test.json",
        {"scenarios": [scenario | {"expect": {"path": ["search", "ask"]}}]},
    )
    check_without_litellm("test", "b.test.json")


def test_an_evaluation_that_the_cache_answers_does_without_it(canvasc, models):
    save("data.csv", "message\nHello\n")
    save("steps.py", 'def count() -> int:\n    """Counts."""\n    return 1')
    ask = llm("ask", tools=["steps.py:count"], outputSchema=record(n="integer"))
    save("a.json", drawn(ask))
    save("judge.json", drawn(llm("judge", outputSchema=record(score="integer"))))
    models.script(ask='{"n": 1}', judge='{"score": 4}')
    words = "eval", "a.json", "--data", "data.csv", "--score", "good=judge.json"
    words += "--max-cost", "1"
    assert canvasc(*words).exit_code == 0
    check_without_litellm(*words)
    assert models.order == ["ask", "judge"]
