"""Settings that a model refuses, and the ways in which a reply can end."""

import pytest

from canvasc.errors import CannotRun
from canvasc.run.package.models import check_api_keys
from canvasc.run.package.protocol import shim_of

from ..support.canvases import canvas, diagnostics, llm, record, seq, subflow, workforce
from ..support.model_server import THINKING_ONLY, Reply
from .models import (
    CLAUDE,
    GEMINI,
    OLLAMA,
    OPENAI,
    four_providers,
    one_node,
    streamed_or_not,
    three_providers,
)

BOTH = {"temperature": 0.2, "topP": 0.5}
HAIKU = "anthropic/claude-haiku-4-5"
ON_VERTEX = "projects/p/locations/global/publishers/google/models/gemini-3.5-flash"


def sampling_of(call):
    return {k: v for k, v in call.body.items() if k in ("temperature", "top_p")}


@pytest.mark.parametrize(
    ("model", "settings", "sent", "warnings"),
    [
        (OPENAI, BOTH, {}, 2),
        ("openai/o3", BOTH, {}, 2),
        ("openai/gpt-5.5", BOTH, {}, 2),
        (OPENAI, {"temperature": 1}, {"temperature": 1}, 0),
        ("openai/gpt-5.1", BOTH, {"temperature": 0.2, "top_p": 0.5}, 0),
        ("openai/gpt-4o", BOTH, {"temperature": 0.2, "top_p": 0.5}, 0),
        (CLAUDE, BOTH, {}, 2),
        (HAIKU, BOTH, {"temperature": 0.2}, 1),
        (HAIKU, BOTH | {"temperature": 1}, {"top_p": 0.5}, 0),
        (HAIKU, {"topP": 0.5}, {"top_p": 0.5}, 0),
        (HAIKU, {"temperature": 1.5}, {"temperature": 1}, 1),
        (
            "anthropic/claude-sonnet-4-20250514",
            BOTH,
            {"temperature": 0.2, "top_p": 0.5},
            0,
        ),
    ],
)
def test_a_model_is_sent_the_sampling_that_it_takes_and_check_agrees(
    talk, models, caplog, model, settings, sent, warnings
):
    drawn = one_node(model, settings)
    chat = talk(drawn)
    chat.say()
    chat.say()
    assert [sampling_of(call) for call in models.calls] == [sent, sent]
    assert [one.name for one in caplog.records].count("canvasc") == warnings
    found = [(one.code, one.severity) for one in diagnostics(drawn)]
    assert found == [("UNSUPPORTED_SETTING", "warning")] * warnings


def test_a_model_that_no_table_knows_refuses_a_setting_once(talk, models):
    chat = talk(one_node("openai/o9", {"temperature": 0}))
    assert [chat.say().output, chat.say().output] == ["a 1", "a 2"]
    assert "temperature" in models.refusals.pop().message


def test_an_inherited_setting_is_reported_once_and_in_a_subflow_too():
    files = {
        "plain.json": canvas(llm("a", modelConfig={"topP": 0.5})),
        "faulty.json": canvas(
            llm("a", modelConfig={"model": "openai/o3", "topP": 0.5})
        ),
    }
    drawn = canvas(
        seq(
            workforce(llm("w", description="Works.", modelConfig={"model": GEMINI})),
            llm("b"),
            subflow("s", "plain.json", modelConfig={"temperature": 1}),
            subflow("t", "faulty.json", modelConfig={"temperature": 1}),
            modelConfig={"model": OPENAI, "temperature": 0},
        )
    )
    assert [one.message.partition(", so")[0] for one in diagnostics(drawn, files)] == [
        "`openai/gpt-5` takes no `temperature`",
        "in `plain.json`, `openai/gpt-5` takes no `topP`",
        "`openai/o3` takes no `topP`",
    ]


@three_providers
@streamed_or_not
@pytest.mark.parametrize("text", ["", "The"])
def test_thinking_that_spends_max_tokens_is_said_to(
    talk, models, model, run_config, text
):
    models.script(a=Reply(**vars(THINKING_ONLY) | {"text": text}))
    with pytest.raises(
        Exception, match=r"a failed: .*thinking used up maxTokens \(101\)"
    ):
        talk(one_node(model, {"maxTokens": 101})).say(run_config=run_config)
    assert len(models.calls) == 1


@four_providers
def test_a_cut_reply_with_little_thinking_is_accepted(talk, models, model):
    text = "word " * 90
    cut = Reply(text, finish="MAX_TOKENS", output_tokens=90, thought_tokens=10)
    models.script(a=[cut, Reply(finish="MAX_TOKENS")])
    chat = talk(one_node(model, {"maxTokens": 100}))
    assert chat.say().output == text
    with pytest.raises(Exception, match=r"used up maxTokens \(100\).* was empty"):
        chat.say()


@three_providers
@streamed_or_not
@pytest.mark.parametrize(
    ("finish", "cause"),
    [("model_context_window_exceeded", "cut short"), ("refusal", "blocked or refused")],
)
def test_a_full_context_window_and_a_refusal_stop_the_run(
    talk, models, model, run_config, finish, cause
):
    models.script(a=Reply("I will not", finish=finish))
    with pytest.raises(Exception, match=f"a failed: the reply was {cause}") as failure:
        talk(one_node(model)).say(run_config=run_config)
    if (model, finish) == (OPENAI, "refusal"):
        assert str(failure.value).endswith(": I will not")
    assert len(models.calls) == 1


def test_a_reason_that_litellm_takes_for_stop_is_not_accepted(talk, models):
    models.script(a=[Reply("Half", finish="error"), "Whole"])
    assert talk(one_node(OPENAI)).say().output == "Whole"


def test_ollama_is_given_a_context_that_holds_the_prompt(talk, models, monkeypatch):
    drawn = one_node(OLLAMA, context="request")
    chat = talk(drawn)
    for message in ("Hi", "word " * 12_000, "Hi"):
        chat.say(message)
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "64000")
    talk(drawn).say()
    sizes = [call.body["options"]["num_ctx"] for call in models.calls]
    assert sizes == [8192, 32768, 32768, 64000]
    assert models.last("a").body["truncate"] is False


@pytest.mark.parametrize(
    ("tool", "settings", "has_schema", "severities"),
    [
        ("google_search", {"model": "gemini-2.5-flash"}, True, ["error"]),
        ("url_context", {"model": "gemini-2.5-flash"}, True, ["warning"]),
        ("google_search", {"model": "gemini-2.5-flash"}, False, []),
        ("google_search", {}, True, []),
        ("enterprise_web_search", {}, False, ["warning"]),
        ("enterprise_web_search", {"apiKeyEnvVar": "KEY"}, False, ["error"]),
        ("enterprise_web_search", {"model": ON_VERTEX}, False, []),
    ],
)
def test_check_knows_where_googles_tools_work(tool, settings, has_schema, severities):
    schema = record(n="integer") if has_schema else None
    drawn = one_node(GEMINI, settings, tools=[tool], outputSchema=schema)
    assert [one.severity for one in diagnostics(drawn)] == severities


def test_gemini_3_searches_beside_a_schema(talk, models):
    models.fill_schemas = True
    drawn = one_node(GEMINI, tools=["google_search"], outputSchema=record(n="integer"))
    assert talk(drawn).say().state == {"x": {"n": 1}}


@pytest.mark.parametrize(
    ("model", "variable"),
    [
        (ON_VERTEX, None),
        (GEMINI, "GEMINI_API_KEY"),
        ("azure/mine", "AZURE_OPENAI_API_KEY"),
        ("azure/mine", "AZURE_API_KEY"),
        ("azure/mine", "AZURE_AD_TOKEN"),
        ("together_ai/mine", "TOGETHER_API_KEY"),
    ],
)
def test_each_valid_credential_passes_the_check_of_keys(
    talk, monkeypatch, model, variable
):
    """It only looks at the environment, and calls nothing."""
    monkeypatch.delenv("GOOGLE_API_KEY")
    agent = talk(one_node(model)).module.root_agent
    if variable:
        with pytest.raises(CannotRun, match="_API_KEY is not set"):
            check_api_keys([agent], shim_of(agent))
        monkeypatch.setenv(variable, "a-key")
    check_api_keys([agent], shim_of(agent))


def test_enterprise_search_is_refused_before_a_run_without_vertex(talk):
    agent = talk(one_node(GEMINI, tools=["enterprise_web_search"])).module.root_agent
    with pytest.raises(CannotRun, match="needs Vertex AI"):
        check_api_keys([agent], shim_of(agent))
