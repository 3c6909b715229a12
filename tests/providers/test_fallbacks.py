"""A model's `fallbacks`, which answer while it is down."""

import json
import sys

import pytest

from canvasc.errors import CannotRun
from canvasc.run import Runner
from canvasc.run.calls.throttle import Throttle
from canvasc.run.overrides import Overrides
from canvasc.run.package.loaded import LoadedPackage
from canvasc.run.package.models import check_api_keys
from canvasc.run.package.protocol import shim_of

from ..support.canvases import canvas, codes, compiled, each, llm, record, seq
from ..support.model_server import Reply, calling
from ..test_docs import blocks
from .models import CLAUDE, COUNTS, GEMINI, OPENAI, STREAMING, TOOLS, one_node

DOWN = Reply(status=503)
OLD_GEMINI = "gemini-2.5-flash"


def falling(first, second, own=None, **config):
    return one_node(first, {"fallbacks": [{"model": second} | (own or {})]}, **config)


def asked(models):
    return [call.model for call in models.calls]


def bare(model):
    return model.rpartition("/")[2]


def outages_of(chat):
    return sys.modules[f"{chat.module.__package__}._shim.llm.outages"].outages


@pytest.mark.parametrize(
    ("first", "fault"),
    [
        (GEMINI, DOWN),
        (GEMINI, Reply(status=429, retry_delay=7200)),
        (GEMINI, Reply(drop=True)),
        (OPENAI, Reply(status=429, retry_after="40")),
        (OPENAI, Reply(status=429, code="insufficient_quota")),
    ],
)
def test_a_fallback_answers_without_a_retry(talk, models, caplog, first, fault):
    models.script(a=[fault, "Here."])
    assert talk(falling(first, CLAUDE)).say().output == "Here."
    assert asked(models) == [bare(first), bare(CLAUDE)]
    assert f"{first} is down" in caplog.text
    assert f"Falling back to {CLAUDE}" in caplog.text


def test_a_model_that_is_down_is_not_asked_by_every_node(run, models):
    models.script(a=[DOWN, '["x", "y"]'])
    drawn = canvas(
        seq(llm("a", key="rows", outputSchema={"items": {}}), each("rows", llm("b"))),
        defaults={"modelConfig": {"fallbacks": [{"model": OLD_GEMINI}]}},
    )
    run(drawn)
    assert asked(models) == [GEMINI, *[OLD_GEMINI] * 3]


def test_it_is_asked_again_after_a_while(talk, models):
    models.script(a=DOWN)
    chat = talk(falling(GEMINI, OLD_GEMINI))
    chat.say()
    for outage in outages_of(chat).values():
        outage.avoided_until = 0
    chat.say()
    chat.say()
    assert asked(models) == [GEMINI, OLD_GEMINI, GEMINI, GEMINI]


@pytest.mark.parametrize("reply", [Reply(status=400), Reply(finish="SAFETY")])
def test_a_bad_request_or_a_blocked_reply_is_no_reason(talk, models, reply):
    models.script(a=reply)
    with pytest.raises(Exception, match="a failed"):
        talk(falling(GEMINI, OPENAI)).say()
    assert asked(models) == [GEMINI]


def test_when_all_are_down_they_are_retried_and_each_is_named(talk, models):
    models.script(a=[DOWN, Reply(status=429)] * 5)
    expected = (
        f"after 5 attempts, all its models are down .{GEMINI}: the provider failed "
        f".HTTP 503.; {OPENAI}: the rate limit was reached"
    )
    with pytest.raises(Exception, match=expected):
        talk(falling(GEMINI, OPENAI)).say()
    assert asked(models) == [GEMINI, "gpt-5"] * 5


def test_a_model_that_has_asked_for_a_pause_is_left_out_of_the_retries(talk, models):
    models.script(a=[Reply(status=429, retry_delay=40), DOWN, DOWN, "Here."])
    assert talk(falling(GEMINI, OLD_GEMINI)).say().output == "Here."
    assert asked(models) == [GEMINI, *[OLD_GEMINI] * 3]


def test_a_broken_stream_says_nothing_twice(talk, models):
    models.script(a=[Reply("One two three", break_after=2), "One two three"])
    result = talk(falling(GEMINI, OPENAI)).say(run_config=STREAMING)
    assert "".join(result.pieces) == "One two three"
    assert result.said == ["One two three"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (GEMINI, CLAUDE),
        (OLD_GEMINI, OPENAI),
        (OLD_GEMINI, CLAUDE),
        (CLAUDE, GEMINI),
        (OPENAI, GEMINI),
    ],
)
def test_a_fallback_goes_on_from_the_tool_calls_of_another(talk, models, first, second):
    twice = Reply(calls=[("count", {}), ("count", {})], thought="Count.")
    again = Reply(tool="count", thought="Once more.")
    models.script(a=[twice, DOWN, again, DOWN, "Three."])
    result = talk(falling(first, second, **COUNTS), TOOLS).say()
    assert result.state == {"calls": 3, "x": "Three."}
    assert asked(models) == [bare(m) for m in (first, first, second, second, first)]
    assert "Count." not in models.calls[3].thoughts
    assert "Once more." not in models.calls[4].thoughts
    if second != OPENAI:
        assert models.calls[3].thoughts == ["Once more."]


def test_a_fallback_that_cannot_have_a_schema_beside_tools_gets_a_tool(talk, models):
    models.script(a=[DOWN, calling("count"), calling("set_model_response", n=1)])
    drawn = falling(OPENAI, OLD_GEMINI, outputSchema=record(n="integer"), **COUNTS)
    assert talk(drawn, TOOLS).say().state == {"calls": 1, "x": {"n": 1}}


def test_each_model_gets_its_own_settings_and_key(talk, models, monkeypatch):
    monkeypatch.setenv("SPARE_KEY", "spare-key")
    spare = {"model": "openai/gpt-4o", "apiKeyEnvVar": "SPARE_KEY", "maxTokens": 9}
    settings = {"temperature": 0.2, "topK": 3, "params": {"presencePenalty": 1}}
    models.script(a=[DOWN, Reply("Cut", finish="MAX_TOKENS")])
    result = talk(one_node(GEMINI, settings | {"fallbacks": [spare]})).say()
    first, second = models.calls
    assert result.output == "Cut"
    assert "spare-key" not in str(first.headers)
    assert "maxOutputTokens" not in first.body["generationConfig"]
    assert second.headers["authorization"] == "Bearer spare-key"
    assert "google" not in str(second.headers)
    sent = {k: v for k, v in second.body.items() if k not in ("model", "messages")}
    assert sent == {"temperature": 0.2, "max_completion_tokens": 9}


def test_a_fallbacks_key_is_in_the_manifest_and_is_checked_before_the_run(talk):
    drawn = falling(GEMINI, OPENAI, {"apiKeyEnvVar": "SPARE_KEY"})
    files = compiled(drawn).files
    assert "SPARE_KEY" in json.loads(files["manifest.json"])["environment"]
    assert "litellm" in files["requirements.txt"]
    agent = talk(drawn).module.root_agent
    with pytest.raises(CannotRun, match="SPARE_KEY is not set, and the fallback of a"):
        check_api_keys([agent], shim_of(agent))


@pytest.mark.parametrize(
    ("default", "own", "falls_back"),
    [
        ({"model": GEMINI}, {"temperature": 0}, True),
        ({"model": GEMINI}, {"fallbacks": []}, False),
        ({"model": GEMINI}, {"model": "ollama/llama3.2"}, False),
        ({}, {"model": "ollama/llama3.2"}, True),
    ],
)
def test_fallbacks_stay_with_the_model_that_they_are_for(default, own, falls_back):
    defaults = {"modelConfig": default | {"fallbacks": [{"model": OPENAI}]}}
    files = compiled(canvas(llm("a", modelConfig=own), defaults=defaults)).files
    assert ("_shim/llm/fallbacks.py" in files) == falls_back


@pytest.mark.parametrize(
    ("fallback", "code"),
    [
        ({"temperature": 0}, "INVALID_MODEL"),
        ({"model": "gpt-5"}, "INVALID_MODEL"),
        ({"model": OPENAI, "apiKey": "secret"}, "LITERAL_API_KEY"),
        ({"model": OPENAI, "topK": 3}, "UNSUPPORTED_SETTING"),
        (OPENAI, "INVALID_FIELD"),
    ],
)
def test_a_fallback_is_checked_like_any_model(fallback, code):
    assert codes(one_node(GEMINI, {"fallbacks": [fallback]})) == [code]


def test_the_example_in_the_docs(talk, models, monkeypatch):
    monkeypatch.setenv("LOCAL_URL", models.url)
    config = json.loads(blocks("docs/reference/providers.md", "json")[0])
    models.script(a=[DOWN, DOWN, "Here."])
    assert talk(canvas(llm("a", modelConfig=config))).say().output == "Here."
    assert asked(models) == [GEMINI, "claude-haiku-4-5", "qwen3"]


@pytest.mark.parametrize(
    ("options", "called"),
    [
        ({"model": OLD_GEMINI}, [OLD_GEMINI] * 2),
        ({"script": {"a": [{"error": 503}, "Here."]}}, []),
    ],
)
def test_another_model_or_a_mock_takes_the_place_of_all(build, models, options, called):
    models.script(a=[DOWN, "Here."])
    settings = {"params": {"odd": 1}, "fallbacks": [{"model": "${NO_SUCH_MODEL}"}]}
    overrides = Overrides(LoadedPackage(build(one_node(OPENAI, settings))), **options)
    overrides.check()
    assert Runner(overrides.bound_root(), store=None).invoke("Hi").output == "Here."
    assert asked(models) == called
    assert "odd" not in str([call.body for call in models.calls])


def test_calls_that_queue_in_a_batch_do_not_wait_for_a_pause(build, models):
    models.script(a=Reply(status=429, retry_delay=3000))
    defaults = {"modelConfig": {"fallbacks": [{"model": OLD_GEMINI}]}}
    package = LoadedPackage(build(canvas(each("[1, 2]", llm("a")), defaults=defaults)))
    root = Overrides(package, throttle=Throttle(1)).bound_root()
    assert len(Runner(root, store=None).invoke("Hi").output) == 2
    assert OLD_GEMINI in asked(models)


def test_a_model_that_is_silent_is_down(talk, models):
    models.script(a=[Reply(delay=3), "Here."])
    settings = {"timeout": 0.3, "fallbacks": [{"model": OLD_GEMINI, "timeout": 60}]}
    assert talk(one_node(GEMINI, settings)).say().output == "Here."
    assert asked(models)[-1] == OLD_GEMINI


def test_a_fallback_writes_a_brief_without_the_limit_of_the_reply(talk, models):
    models.script(**{"": DOWN})
    talk(falling(GEMINI, OLD_GEMINI, {"maxTokens": 9}, context="auto")).say()
    _, brief, reply = (call.body.get("generationConfig") for call in models.calls)
    assert (brief, reply) == ({}, {"maxOutputTokens": 9})


def test_googles_tools_need_a_fallback_that_has_them():
    assert codes(falling(GEMINI, OPENAI, tools=["google_search"])) == ["INVALID_TOOL"]
