"""The settings that differ between providers, and models that the environment names."""

import json

import pytest

from canvasc.errors import CannotRun
from canvasc.run.package.models import check_api_keys
from canvasc.run.package.protocol import shim_of

from ..support.canvases import canvas, codes, compiled, llm, seq
from .models import CLAUDE, GEMINI, OLLAMA, OPENAI, one_node

HAIKU, GPT_4O = "anthropic/claude-haiku-4-5", "openai/gpt-4o"
SAFETY = [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "BLOCK_NONE"}]
SAMPLING = {"topK": 5, "stop": "END", "seed": 0}
LOW, BUDGET = {"reasoningEffort": "low"}, {"thinkingBudget": 2048}
ADAPTIVE = {"type": "adaptive", "display": "summarized"}
_NOT_SETTINGS = (
    *("model", "messages", "contents", "system", "systemInstruction", "stream"),
    *("max_tokens", "truncate", "num_ctx"),
)


def settings_in(call):
    body = dict(call.body)
    body |= body.pop("generationConfig", {}) | body.pop("options", {})
    return {name: body[name] for name in body if name not in _NOT_SETTINGS}


@pytest.mark.parametrize(
    ("model", "settings", "sent", "warnings"),
    [
        (GEMINI, SAMPLING, {"topK": 5, "stopSequences": ["END"], "seed": 0}, 0),
        (GPT_4O, SAMPLING, {"stop": ["END"], "seed": 0}, 1),
        (OPENAI, SAMPLING, {"seed": 0}, 2),
        ("openai/qwen3", SAMPLING, {"top_k": 5, "stop": ["END"], "seed": 0}, 0),
        (HAIKU, SAMPLING, {"top_k": 5, "stop_sequences": ["END"]}, 1),
        (CLAUDE, SAMPLING, {"stop_sequences": ["END"]}, 2),
        (OLLAMA, SAMPLING, {"top_k": 5, "stop": ["END"], "seed": 0}, 0),
        (GPT_4O, {"stop": [*"abcde"]}, {"stop": [*"abcd"]}, 1),
        (GEMINI, {"safetySettings": SAFETY}, {"safetySettings": SAFETY}, 0),
        (GPT_4O, {"safetySettings": SAFETY}, {}, 1),
        (GEMINI, LOW, {"thinkingConfig": {"thinking_level": "LOW"}}, 0),
        (GEMINI, LOW | BUDGET, {"thinkingConfig": {"thinking_budget": 2048}}, 1),
        ("gemini-2.5-flash", LOW, {"thinkingConfig": {"thinking_budget": 1024}}, 0),
        ("gemini-2.0-flash", LOW, {}, 1),
        (OPENAI, LOW, {"reasoning_effort": "low"}, 0),
        (OPENAI, LOW | BUDGET, {"reasoning_effort": "low"}, 1),
        (
            "openai/gpt-5.1",
            {"reasoningEffort": "none"},
            {"reasoning_effort": "none"},
            0,
        ),
        (GPT_4O, LOW, {}, 1),
        (GPT_4O, {"reasoningEffort": "none"}, {}, 0),
        ("openai/qwen3", LOW, {"reasoning_effort": "low"}, 0),
        (OLLAMA, LOW, {"think": True}, 0),
        (OLLAMA, {"thinkingBudget": 0}, {"think": False}, 0),
        (
            HAIKU,
            BUDGET | {"temperature": 0.2},
            {"thinking": {"type": "enabled", "budget_tokens": 2048}},
            1,
        ),
        (
            CLAUDE,
            LOW,
            {"thinking": ADAPTIVE, "output_config": {"effort": "low"}},
            0,
        ),
        (CLAUDE, BUDGET, {}, 1),
    ],
)
def test_a_model_is_sent_the_settings_that_it_takes_and_check_agrees(
    talk, models, model, settings, sent, warnings
):
    drawn = one_node(model, settings)
    talk(drawn).say()
    assert [settings_in(call) for call in models.calls] == [sent]
    assert codes(drawn) == ["UNSUPPORTED_SETTING"] * warnings


@pytest.mark.parametrize(
    ("model", "params"),
    [
        (GEMINI, {"presencePenalty": 0.5, "serviceTier": "flex"}),
        (GPT_4O, {"presence_penalty": 0.5, "metadata": {"team": "a"}, "odd": [None]}),
        (HAIKU, {"service_tier": "auto", "metadata": {"user_id": "a"}, "odd": [1]}),
        (OLLAMA, {"keep_alive": "1h", "min_p": 0.1}),
    ],
)
def test_params_reach_the_provider_as_they_are(talk, models, model, params):
    talk(one_node(model, {"params": params})).say()
    assert settings_in(models.last("a")) == params


def test_settings_are_inherited_and_params_stay_with_their_provider(talk, models):
    default = {"model": GPT_4O, "seed": 1, "params": {"user": "u", "n": 1}}
    same = llm("a", modelConfig={"model": "openai/gpt-4.1", "params": {"user": "v"}})
    drawn = canvas(
        seq(same, llm("b", modelConfig={"model": GEMINI}), modelConfig={"stop": "x"}),
        defaults={"modelConfig": default},
    )
    talk(drawn).say()
    assert [settings_in(call) for call in models.calls] == [
        {"seed": 1, "stop": ["x"], "user": "v", "n": 1},
        {"seed": 1, "stopSequences": ["x"]},
    ]


def test_a_secret_in_params_comes_from_the_environment(talk, models, monkeypatch):
    def with_token(text):
        return one_node(GPT_4O, {"params": {"auth": {"access_token": text}}})

    assert codes(with_token("h8Kq2mZx91LpT4vB")) == ["LITERAL_API_KEY"]
    monkeypatch.setenv("GATE", "open")
    talk(with_token("${GATE}")).say()
    assert models.last("a").body["auth"] == {"access_token": "open"}
    assert environment_of(with_token("${GATE}"))["GATE"]["required"]


@pytest.mark.parametrize(
    "settings",
    [{"params": {"api_base": "x"}}, {"model": "${lower case}"}, {"baseUrl": "${U:-x}"}],
)
def test_a_misuse_of_params_or_of_a_variable_is_reported(settings):
    assert codes(one_node(GPT_4O, settings)) == ["INVALID_MODEL"]


def environment_of(drawn):
    return json.loads(compiled(drawn).files["manifest.json"])["environment"]


@pytest.mark.parametrize(
    ("settings", "value", "called", "path"),
    [
        ({"model": "${M}"}, OPENAI, "gpt-5", "/chat/completions"),
        ({"model": "${M}"}, GEMINI, GEMINI, ":generateContent"),
        ({"model": "${M:-gemini-2.5-flash}"}, "", "gemini-2.5-flash", "Content"),
        ({"model": "${M:-gemini-2.5-flash}"}, HAIKU, "claude-haiku-4-5", "/messages"),
        ({"model": "${M}", "provider": "ollama"}, "a/b:7b", "a/b:7b", "/api/chat"),
        ({"model": "openai/gpt-${M}"}, "4o", "gpt-4o", "/chat/completions"),
    ],
)
def test_the_environment_names_the_model_when_the_package_is_loaded(
    talk, models, monkeypatch, settings, value, called, path
):
    monkeypatch.setenv("M", value)
    chat = talk(one_node("", settings))
    monkeypatch.delenv("M")
    chat.say()
    assert models.last("a").model == called
    assert models.last("a").path.endswith(path)


@pytest.mark.parametrize("model", [GEMINI, OPENAI, CLAUDE, OLLAMA])
def test_no_usual_key_goes_to_a_url_from_the_environment(
    talk, models, monkeypatch, model
):
    monkeypatch.setenv("URL", f"{models.url}/own")
    talk(one_node(model, {"baseUrl": "${URL}"})).say()
    assert models.last("a").path.startswith("/own")
    assert "usual" not in str(models.everything_received)


def test_a_missing_variable_is_named_and_is_in_the_manifest(talk, models):
    drawn = one_node("${M:-openai/gpt-5}", {"baseUrl": "${URL}"})
    required = {name: v["required"] for name, v in environment_of(drawn).items()}
    assert required == {"M": False, "URL": True}
    chat, fault = talk(drawn), r"variable URL \(its baseUrl\) is not set"
    with pytest.raises(CannotRun, match=fault):
        check_api_keys([chat.module.root_agent], shim_of(chat.module.root_agent))
    with pytest.raises(Exception, match=fault):
        chat.say()
    assert not models.calls


def test_a_package_has_only_the_modules_that_its_settings_need():
    files = compiled(one_node("gemini-${VERSION}", {"temperature": 0})).files
    assert not [name for name in files if "litellm" in name or "settings" in name]
    assert "litellm" not in files["requirements.txt"]
