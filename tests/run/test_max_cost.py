"""A limit on cost stops a run so that it can be resumed, and nothing swallows the stop."""

import pytest

from canvasc.errors import CannotRun
from canvasc.service.spending import Spending

from ..knowledge.samples import searching
from ..support.canvases import canvas, each, seq
from ..support.model_server import Reply, calling
from .spending import CALL, GEMINI, Project, gemini

FORGIVING = """
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, Part

def excuse(callback_context, llm_request, error):
    return LlmResponse(content=Content(role="model", parts=[Part(text="Sorry")]))
"""


@pytest.fixture
def project(tmp_path, models):
    return Project(tmp_path)


def limit(calls, **options):
    return Spending(max_cost=round(calls * CALL, 12), **options)


@pytest.mark.parametrize(
    "second",
    [
        gemini("b", retry=3, errorKey="problem"),
        gemini("b", modelConfig={"model": GEMINI, "fallbacks": [{"model": GEMINI}]}),
        seq(gemini("b"), id_="inner", retry=3, errorKey="problem"),
        each("[1]", gemini("b"), onError="skip"),
        gemini("b", callbacks={"onModelError": ["own.py:excuse"]}),
    ],
    ids=["node", "fallback", "container", "map", "callback"],
)
def test_nothing_swallows_the_stop(project, models, second):
    (project.folder / "own.py").write_text(FORGIVING)
    options = project.options(canvas(seq(gemini("a"), second)))
    stopped = project.run(options, spending=limit(1))
    assert stopped.is_stopped and models.order == ["a"]
    assert project.store.find(stopped.result.run_id).status == "stopped"
    resumed = project.resume(options, stopped, limit(1))
    assert resumed.summary.status == "finished" and models.order == ["a", "b"]
    assert resumed.result.output in ("b 1", ["b 1"])
    assert "problem" not in resumed.result.state


def test_a_node_that_is_a_tool_does_not_swallow_the_stop(project, models):
    models.script(a=[calling("b", request="Go"), "Done"])
    tool = gemini("b", errorKey="problem")
    options = project.options(canvas(gemini("a", tools=["agent:b"]), tool))
    stopped = project.run(options, spending=limit(1, uses_cache=True))
    assert stopped.is_stopped and models.order == ["a"]
    resumed = project.resume(options, stopped, Spending(uses_cache=True))
    assert resumed.result.output == "Done" and models.order == ["a", "b_2", "a"]


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_calls_at_once_overshoot_by_less_than_one_call(project, models, runtime):
    models.script(a=[Reply("x", delay=0.05)] * 12)
    drawn = each(str(list(range(12))), gemini("a", "{item}"), maxConcurrency=12)
    options, spending = project.options(canvas(drawn), runtime), limit(4.5)
    stopped = project.run(options, spending=spending)
    assert len(models.calls) == stopped.result.usage.calls == spending.spent.calls == 5
    assert models.most_held > 1
    assert str(stopped.failure) == (
        "stopped at the cost limit of $0.0000126, after spending $0.0000140"
    )
    if runtime == "bsp":
        assert project.resume(options, stopped).result.usage.calls == 12
        assert len(models.calls) == 12


def test_cached_replies_are_free(project):
    options = project.options(canvas(seq(gemini("a"), gemini("b"))))
    assert project.run(options, spending=limit(0, uses_cache=True)).is_stopped
    project.run(options)
    assert project.run(options, spending=limit(0, uses_cache=True)).failure is None


def test_a_cost_that_cannot_be_counted_stops_the_run(project, models):
    models.script(a=Reply("x", has_usage=False))
    options = project.options(canvas(seq(gemini("a"), gemini("b"))))
    stopped = project.run(options, spending=limit(100))
    assert stopped.is_stopped and "has not said" in str(stopped.failure)


def test_an_unknown_price_is_refused_before_any_call(project, models):
    config = {"model": GEMINI, "fallbacks": [{"model": "ollama/llama3"}]}
    drawn = canvas(seq(gemini("a"), gemini("b", modelConfig=config)))
    with pytest.raises(CannotRun, match="llama3 is unknown, and the fallback of"):
        project.run(project.options(drawn), spending=limit(100))
    assert not models.calls
    assert not project.run(project.options(drawn, mock=True), spending=limit(0)).failure


def test_embeddings_count_and_are_stopped(project, models, monkeypatch):
    monkeypatch.setenv("CANVASC_CACHE_DIR", str(project.folder / "vectors"))
    (project.folder / "docs").mkdir()
    (project.folder / "docs" / "refunds.md").write_text("A refund takes a week.")
    unpriced = project.options(searching(embedding={"model": "ollama/embedder"}))
    with pytest.raises(CannotRun, match="unknown, and the knowledge base `docs`"):
        project.run(unpriced, spending=limit(1))
    options = project.options(
        searching(embedding={"model": "openai/text-embedding-3-small"})
    )
    stopped = project.run(options, spending=Spending(max_cost=1e-9))
    assert stopped.is_stopped and len(models.embedding_calls) == 1
    assert project.resume(options, stopped).result.usage.calls == 2


def test_temporal_is_refused(project):
    options = project.options(canvas(gemini("a")), "temporal")
    with pytest.raises(CannotRun, match="limit on cost cannot be used on Temporal"):
        project.run(options, spending=limit(1))
