"""Knowledge in mock runs, in scenarios, after a resume and in its page of the manual."""

from pathlib import Path

import pytest

from ..cli.processes import call, document, save
from ..support.canvases import codes, human, if_, llm, seq
from ..test_docs import blocks
from .samples import POLICIES, retrieve, searching, sources

EMBEDDING = {"model": "openai/text-embedding-3-small", "apiKeyEnvVar": "UNSET_KEY"}
BOTH = searching(
    seq(retrieve(), llm("ask", tools=["knowledge:docs"])), embedding=EMBEDDING
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    for name, text in POLICIES.items():
        save(name, text)


def test_a_mock_run_searches_by_keyword_and_calls_no_service(models):
    result = document("run", save("both.json", BOTH), "refunds", "--mock")
    assert sources(result["state"]["found"]) == ["docs/refunds.md"]
    assert result["status"] == "finished" and not models.everything_received


def test_a_mock_run_has_the_passages_that_are_read_and_a_scenario_does_not():
    search = llm("write", key="q"), retrieve(query="{q}")
    save("c.json", searching(seq(*search, llm("use", "{found[1].content}"))))
    found = document("run", "c.json", "Hi", "--mock")["state"]["found"]
    assert sources(found) == ["mock", "mock"]
    scenario = {"name": "none", "message": "Hi", "mock": True, "expect": {}}
    save("c.test.json", {"scenarios": [scenario]})
    assert "found[1]" in call("test", "c.json").stdout


def test_a_mock_run_finds_nothing_if_a_branch_is_there_for_that():
    drawn = searching(seq(retrieve(), if_("found", llm("use", "{found[0].content}"))))
    result = document("run", save("c.json", drawn), "Peru", "--mock")
    assert (result["status"], result["state"]["found"]) == ("finished", [])


def test_a_missing_key_is_reported_before_any_call(models):
    drawn = searching(seq(llm("first"), retrieve()), embedding=EMBEDDING)
    done = call("run", save("both.json", drawn), "refunds")
    assert "UNSET_KEY is not set, and the knowledge base `docs` needs it" in done.stderr
    assert not models.everything_received


def test_a_scenario_may_script_the_node_and_the_tool(models):
    passages = [{"content": "Made up.", "source": "x", "score": 1}]
    searches = {"ask": [{"tool": "docs", "args": {"query": "bicycle"}}, "Done."]}
    real = {
        "name": "real",
        "message": "Peru",
        "replies": searches,
        "expect": {"state": {"found": []}},
    }
    scripted = {
        "name": "scripted",
        "message": "refund",
        "replies": searches | {"find": [{"returns": passages}]},
        "toolResults": {"docs": [{"result": passages}]},
        "expect": {"state": {"found": passages}},
    }
    save("both.test.json", {"scenarios": [real, scripted]})
    done = call("test", save("both.json", BOTH))
    assert done.returncode == 0, done.stdout + done.stderr
    assert not models.everything_received


def test_a_run_resumes_without_searching_again():
    drawn = searching(
        seq(retrieve(), human("ok", "Right?"), retrieve(id_="more", key="more"))
    )
    waiting = document("run", save("ask.json", drawn), "refunds")
    save("docs/refunds.md", "A refund takes a month.")
    state = document("resume", waiting["runId"], "--answer", "yes")["state"]
    assert "five working days" in state["found"][0]["content"]
    assert state["more"][0]["content"] == "A refund takes a month."


def test_the_page_on_knowledge(chat, models):
    drawn, *_ = blocks("docs/reference/knowledge.md", "json")
    (policy,), (store,) = (
        blocks("docs/reference/knowledge.md", x) for x in ("markdown", "python")
    )
    files = {"policies/refunds.md": policy, "store.py": store}
    assert codes(drawn.encode(), files) == []
    chat(drawn.encode(), files).say("How long do refunds take?")
    assert "five working days" in models.last("reply").instruction
    own = searching(files=None, retriever="store.py:search")
    assert sources(chat(own, files).say("lamp").state["found"]) == ["catalogue/lamp"]
