"""An equal request is answered from the store, and all else happens as without the cache."""

import pytest
from google.adk.models import Gemini
from google.adk.models.lite_llm import LiteLlm
from google.adk.models.llm_request import LlmRequest
from google.genai import types
from pydantic import create_model

from canvasc.bsp import Usage
from canvasc.errors import CannotRun
from canvasc.run.calls.request_digest import digest_of
from canvasc.service.spending import Spending, uncached_run

from ..support.canvases import canvas, each, loop, par, record, seq
from ..support.model_server import Reply
from .spending import CALL, GEMINI, Project, gemini

COUNTING = """
from pathlib import Path

def look():
    with Path(LOG).open("a") as log:
        log.write("x")
    return "seen"
"""


@pytest.fixture
def project(tmp_path, models):
    return Project(tmp_path)


def sample(id_, key=None, **config):
    """Such a node sends the same request wherever it is."""
    return gemini(id_, key=key, context="request", **config)


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_only_what_has_changed_is_paid_for(project, models, runtime):
    def chain(last):
        drawn = canvas(seq(gemini("a"), gemini("b"), gemini("c", last)))
        return project.options(drawn, runtime)

    first, second = project.run(chain("Go.")), project.run(chain("Stop."))
    assert models.order == ["a", "b", "c", "c"]
    assert second.result.results == first.result.results | {"c": "c 2"}
    report = uncached_run(project.store, second.result.run_id)
    assert report.spent == Usage(1, 1, 1, pytest.approx(CALL))
    assert report.usage == first.result.usage


def test_equal_requests_of_one_run_get_their_own_replies_again(project, models):
    # The first element is the last to reach `b`, until the cache answers for `a`.
    models.script(a=[Reply("x"), Reply("x", delay=0.1), Reply("x")])
    body = gemini("a", "{item}", context="request"), sample("b")
    drawn = seq(
        loop(sample("again_a"), maxIterations=2),
        each("[1, 2, 3]", *body),
    )
    options = project.options(canvas(drawn))
    first, second = project.run(options), project.run(options)
    assert len(models.calls) == 8 and second.result.usage.calls == 0
    assert sorted(first.result.output) == ["b 1", "b 2", "b 3"]
    assert second.result.results == first.result.results
    other_repeat = project.run(options, session={"repeat": 1})
    assert other_repeat.result.usage.calls == 8


def test_a_resumed_run_does_not_get_a_reply_twice(project, models):
    models.script(a=["one", Reply(status=400), "two"])
    options = project.options(canvas(loop(sample("a"), maxIterations=2)))
    failed = project.run(options)
    resumed = project.resume(options, failed, Spending(uses_cache=True))
    assert failed.failure and resumed.result.output == "two"
    assert project.run(options).result.output == "two" and len(models.calls) == 3


def test_runs_at_once_share_a_call_or_take_over_one_that_fails(project, models):
    models.script(a=[Reply(status=400, delay=0.2), Reply("Shared", delay=0.2)])
    # The last two wait for longer than this in all.
    options = project.options(canvas(gemini("a", timeout=0.39)))
    project.run(project.options(canvas(gemini("warm", "Warm up."))))
    outcomes = project.run(options, options, options, calls=1)
    assert [outcome.result.output for outcome in outcomes] == [None, "Shared", "Shared"]
    assert len(models.calls_of("a")) == 2


def test_a_refused_reply_is_replayed_only_if_its_node_went_on(project, models):
    models.script(a=["no", "no again", "still no", {"n": 1}])
    options = project.options(canvas(gemini("a", outputSchema=record(n="integer"))))
    assert "broke the outputSchema" in str(project.run(options).failure)
    for _ in range(2):
        assert project.run(options).result.output == {"n": 1}
        assert len(models.calls) == 4


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_an_unusable_reply_is_asked_for_again(project, models, runtime):
    bad = [Reply(""), Reply("Cut", finish="MAX_TOKENS"), Reply(finish="SAFETY")]
    models.script(a=[*bad, "Good"])
    drawn = canvas(gemini("a", retry=3, retryDelay=0))
    options = project.options(drawn, runtime)
    outputs = [project.run(options).result.output for _ in range(3)]
    assert outputs == [None, "Good", "Good"] and len(models.calls) == 4


@pytest.mark.parametrize(
    "model", ["gemini-3-pro-preview", "anthropic/claude-haiku-4-5"]
)
def test_tools_still_run_and_cached_thoughts_are_accepted(project, models, model):
    log = project.folder / "log"
    (project.folder / "tools.py").write_text(COUNTING.replace("LOG", repr(str(log))))
    looking = Reply(tool="look", thought="Let me see")
    models.script(a=[looking, Reply(status=400), "Done"])
    node = gemini("a", tools=["tools.py:look"], modelConfig={"model": model})
    options = project.options(canvas(node))
    outputs = [project.run(options).result.output for _ in range(3)]
    assert outputs == [None, "Done", "Done"] and not models.refusals
    assert len(models.calls) == 3 and log.read_text() == "xxx"


def test_a_fallbacks_reply_is_not_taken_for_the_first_models(project, models):
    config = {"model": "gemini-2.5-pro", "fallbacks": [{"model": GEMINI}]}
    models.script(a=[Reply(status=503), "From the fallback", "From the first"])
    with_fallback = project.options(canvas(gemini("a", modelConfig=config)))
    assert project.run(with_fallback).result.output == "From the fallback"
    assert project.run(with_fallback).result.output == "From the first"
    alone = project.options(canvas(gemini("a")))
    assert project.run(alone).result.output == "From the fallback"


def test_a_streamed_reply_with_an_image_is_the_same_from_the_cache(project, models):
    models.script(a=Reply("Two words", image=b"\x89PNG\r\n\x1a\n\xff\xfe"))
    options, session = project.options(canvas(gemini("a"))), {"streamed_nodes": ["a"]}
    first, second = (project.run(options, session=session).result for _ in range(2))
    assert [call.streamed for call in models.calls] == [True]
    assert first.attachments and second.attachments == first.attachments


def test_a_hand_written_agent_has_only_its_usable_replies_cached(project, models):
    (folder := project.folder / "hand_written").mkdir()
    (folder / "agent.py").write_text(
        "from google.adk.agents import LlmAgent\n"
        f"root_agent = LlmAgent(name='a', model='{GEMINI}')\n"
    )
    models.script(a=[Reply(""), "Good"])
    options = project.options({}, source=str(folder))
    _, paid, cached = (project.run(options).result for _ in range(3))
    assert cached.output == "Good" and len(models.calls) == 2
    assert cached.saved == paid.usage


def test_mock_replies_never_enter_the_cache(project):
    project.run(project.options(canvas(gemini("a")), mock=True))
    assert project.store.clear_cache() == 0


def test_latency_is_the_critical_path_of_the_original_calls(project, models):
    fan = par(seq(gemini("a"), gemini("b"), id_="two"), gemini("c"))
    mapped = each("[1, 2, 3]", gemini("d", "{item}"), maxConcurrency=2)
    options = project.options(canvas(seq(fan, mapped)))
    project.run(options)
    with project.store.read(project.store.runs()[0]) as journal:
        journal.database.execute(
            "UPDATE replies SET reply = json_set(reply, '$[2]', 100)"
        )
    run_id = project.run(options).result.run_id
    assert uncached_run(project.store, run_id).seconds // 100 == 4


@pytest.mark.parametrize("kind", ["run", "conversation", "user", "cache"])
def test_deleting_leaves_no_reply_behind(project, models, kind):
    models.script(a="A private reply")
    options, store = project.options(canvas(gemini("a"))), project.store
    session = {} if kind == "run" else {"conversation": "c", "user": "ann"}
    run_id = project.run(options, session=session).result.run_id
    project.run(options, message="Another")
    if kind == "cache":
        assert store.clear_cache() == 2 and store.find(run_id)
        return
    name = {"run": run_id, "conversation": "c", "user": "ann"}[kind]
    getattr(store, f"delete_{kind}")(name)
    for file in store.folder.glob("runs.db*"):
        assert b"A private reply" not in file.read_bytes()
    assert store.clear_cache() == 1


def test_temporal_is_refused(project):
    with pytest.raises(CannotRun, match="reply cache cannot be used on Temporal"):
        project.run(project.options(canvas(gemini("a")), "temporal"))


def digest(model=None, part=None, repeat=0, **config):
    model = model or Gemini(model=GEMINI)
    contents = [types.Content(role="user", parts=[part or types.Part(text="Hi")])]
    settings = types.GenerateContentConfig(**config)
    request = LlmRequest(model=model.model, contents=contents, config=settings)
    return digest_of(model, request, repeat)


def test_the_key_has_all_that_can_change_a_reply(monkeypatch):
    def with_params():
        return digest(http_options={"extra_body": {"effort": "${EFFORT}"}})

    digests = [
        digest(),
        digest(repeat=1),
        digest(Gemini(model="gemini-2.5-pro")),
        digest(Gemini(model=GEMINI, base_url="http://127.0.0.1:1")),
        digest(LiteLlm(model="openai/m")),
        digest(LiteLlm(model="openai/m", api_base="http://127.0.0.1:1")),
        digest(LiteLlm(model="openai/m", temperature=1)),
        digest(part=types.Part.from_bytes(data=b"\xfe", mime_type="image/png")),
        digest(part=types.Part.from_bytes(data=b"\xff", mime_type="image/png")),
        digest(part=types.Part(text="\ud800")),
        digest(temperature=0),
        digest(system_instruction="Go."),
        digest(tools=[{"function_declarations": [{"name": "look"}]}]),
        digest(response_schema=create_model("Reply", n=(int, ...))),
        digest(response_schema=create_model("Reply", n=(str, ...))),
        with_params(),
    ]
    monkeypatch.setenv("EFFORT", "high")
    digests.append(with_params())
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", "http://127.0.0.1:2")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:2")
    digests += [digest(), digest(LiteLlm(model="openai/m"))]
    assert len(set(digests)) == len(digests)


def test_the_key_has_no_secret_and_no_random_id(monkeypatch):
    def with_own(text):
        monkeypatch.setenv("PROXY_TOKEN", f"sk-{text * 30}")
        return digest(
            LiteLlm(model="openai/m", api_key=text),
            types.Part(function_call={"name": "look", "id": f"adk-{text}"}),
            http_options={"extra_body": {"token": "${PROXY_TOKEN}"}},
        )

    assert with_own("a1") == with_own("b2")
