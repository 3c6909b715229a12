"""A workflow with a function or a folder to fill in builds and mocks, but does not run."""

import json
from pathlib import Path

import pytest

from ..cli.processes import call, document
from ..support.canvases import canvas, codes, diagnostics, if_, llm, node, seq

STEPS = '''
from typing import TypedDict


class Found(TypedDict):
    text: str
    hits: int
    links: list[str]


def search(query: str) -> Found:
    """Searches the web."""
    raise NotImplementedError("TODO: call your search service")
'''
SEARCH = node(
    "search",
    "custom",
    function="steps.py:search",
    arguments={"query": "user_input"},
    outputKey="found",
)
RETRIEVE = node("look", "retrieve", outputKey="passages", **{"from": ["faq"]})
DRAWN = canvas(
    seq(llm("first"), SEARCH, RETRIEVE, if_("found.hits > 3", llm("many"))),
    knowledge={"faq": {"files": ["knowledge/faq"]}},
    output="[found, passages]",
)
FILES = {"steps.py": STEPS, "knowledge/faq/.gitkeep": ""}


def test_check_warns_of_each_thing_to_do():
    assert {
        (d.code, d.severity, d.message, d.hint) for d in diagnostics(DRAWN, FILES)
    } == {
        (
            "OPEN_WORK",
            "warning",
            "`search` in `steps.py` is not written yet",
            "call your search service",
        ),
        (
            "OPEN_WORK",
            "warning",
            "the folder `knowledge/faq` has no documents yet",
            "put the documents to search in it",
        ),
    }


def test_nothing_is_open_once_both_are_filled_in():
    written = STEPS.replace("raise NotImplementedError", "return dict")
    assert codes(DRAWN, {"steps.py": written, "knowledge/faq/a.md": "Hello."}) == []


def test_a_function_without_the_mark_and_a_folder_that_is_missing_are_not_open_work():
    assert codes(DRAWN, {"steps.py": STEPS.replace("TODO: ", "")}) == ["MISSING_FILES"]


def test_a_plain_runner_refuses_before_any_model_is_called(chat, models):
    with pytest.raises(Exception, match="not ready to run: `search`.*knowledge/faq"):
        chat(DRAWN, FILES).say()
    assert not models.calls


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_the_command_refuses_a_real_run_but_mocks_one(
    tmp_path, monkeypatch, models, runtime
):
    monkeypatch.chdir(tmp_path)
    for name, text in (FILES | {"c.json": json.dumps(DRAWN)}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    words = ("run", "c.json", "go", "--runtime", runtime)
    refused = call(*words)
    assert refused.returncode and "not ready to run" in refused.stderr
    assert not models.calls
    found, passages = document(*words, "--mock")["output"]
    assert found["hits"] > 3 and isinstance(found["links"], list)
    assert passages == []
