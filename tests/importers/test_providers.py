"""A source's vendor and settings become a `modelConfig` that `check` accepts."""

import pytest

import canvasc
from canvasc.importers.canvas.builder import CanvasBuilder
from canvasc.importers.dify.models import model_config
from canvasc.importers.models import providers
from canvasc.importers.result import Origin

ORIGIN = Origin("app.yml", "Writer", "model")


def convert(provider, name, **settings):
    builder = CanvasBuilder("app")
    model = {"provider": provider, "name": name, "completion_params": settings}
    config = model_config(builder, ORIGIN, model)
    builder.add_node("Writer", "llm", {"instruction": "Write.", "modelConfig": config})
    assert not canvasc.check(builder.finish("writer").canvas)
    return config, [note.text for note in builder.notes]


@pytest.mark.parametrize(
    ("provider", "name", "model"),
    [
        ("langgenius/openai/openai", "gpt-4o", "openai/gpt-4o"),
        ("langgenius/gemini/google", "gemini-2.5-pro", "gemini-2.5-pro"),
        ("google", "gemma-3-27b-it", "gemini/gemma-3-27b-it"),
        ("vertex_ai", "gemini-2.5-pro", "vertex_ai/gemini-2.5-pro"),
        ("langgenius/x/x", "grok-4", "xai/grok-4"),
        ("groq", "groq/compound", "groq/groq/compound"),
        ("openrouter", "openai/gpt-4o", "openrouter/openai/gpt-4o"),
        ("volcengine_maas", "doubao-pro", "volcengine/doubao-pro"),
        ("bedrock", "amazon.nova-pro-v1:0", "bedrock/amazon.nova-pro-v1:0"),
        ("openai", None, "openai/${OPENAI_MODEL}"),
        ("openai", "${MY_KEY}", "openai/${OPENAI_MODEL}"),
        (None, None, "${MODEL:-gemini-3.5-flash}"),
        ("", "gpt-4o", "${MODEL}"),
    ],
)
def test_a_vendor_that_litellm_knows_goes_by_its_prefix(provider, name, model):
    assert convert(provider, name)[0] == {"model": model}


@pytest.mark.parametrize(
    ("provider", "stem", "default"),
    [
        ("siliconflow", "SILICONFLOW", ":-https://api.siliconflow.cn/v1"),
        ("zhipuai", "ZHIPUAI", ":-https://open.bigmodel.cn/api/paas/v4"),
        ("openai_api_compatible", "OPENAI_COMPATIBLE", ""),
        ("someone/acme/acme", "ACME", ""),
    ],
)
def test_any_other_vendor_has_its_own_address_and_key(provider, stem, default):
    assert convert(provider, "openai/gpt-oss")[0] == {
        "provider": "custom",
        "model": "openai/gpt-oss",
        "baseUrl": f"${{{stem}_API_BASE{default}}}",
        "apiKeyEnvVar": f"{stem}_API_KEY",
    }


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://proxy.example/v1", "PROXY_EXAMPLE_API_KEY"),
        ("{{ $vars.url }}", "OPENAI_SERVER_KEY"),
    ],
)
def test_a_vendors_key_does_not_go_to_another_address(url, key):
    config = providers.model_config(
        CanvasBuilder("app"), ORIGIN, "chatOpenAI", "gpt-4o", base_url=url
    )
    assert (config["model"], config["apiKeyEnvVar"]) == ("openai/gpt-4o", key)


def test_a_bedrock_family_names_its_model_in_a_setting():
    config, _ = convert("bedrock", "amazon nova", model_name="Nova Lite")
    assert config == {"model": "bedrock/${BEDROCK_NOVA_LITE:-us.amazon.nova-lite-v1:0}"}


@pytest.mark.parametrize(
    ("provider", "name", "settings", "fields"),
    [
        (
            "openai",
            "gpt-4o",
            {"temperature": "0", "max_tokens": 512.0, "stop": ["", "1"], "top_k": 5},
            {"temperature": 0, "maxTokens": 512, "stop": ["1"]},
        ),
        ("openai", "gpt-5", {"temperature": 0.7, "stop": [], "seed": None}, {}),
        (
            "openai",
            "gpt-4o",
            {"presence_penalty": 0.5, "frequency_penalty": 0}
            | {"response_format": "json_object", "json_schema": '{"type": "object"}'},
            {
                "params": {
                    "presence_penalty": 0.5,
                    "response_format": {"type": "json_object"},
                }
            },
        ),
        (
            "google",
            "gemini-2.5-pro",
            {"max_output_tokens": 9, "json_schema": '{"type": "object"}'},
            {
                "maxTokens": 9,
                "params": {
                    "responseMimeType": "application/json",
                    "responseJsonSchema": {"type": "object"},
                },
            },
        ),
        (
            "anthropic",
            "claude-sonnet-4-5",
            {"thinking": True, "thinking_budget": 2048, "temperature": 0.7},
            {"thinkingBudget": 2048},
        ),
        (
            "anthropic",
            "claude-sonnet-4-5",
            {"thinking": False, "thinking_budget": 2048},
            {},
        ),
        (
            "tongyi",
            "qwen3-32b",
            {"enable_thinking": True, "thinking_budget": 99},
            {"params": {"enable_thinking": True, "thinking_budget": 99}},
        ),
        (
            "ollama",
            "qwen3",
            {"num_predict": -1, "num_ctx": 4096, "think": False},
            {"reasoningEffort": "none", "params": {"num_ctx": 4096}},
        ),
    ],
)
def test_settings_are_read_in_each_vendors_spelling(provider, name, settings, fields):
    config, notes = convert(provider, name, **settings)
    for field in ("provider", "model", "baseUrl", "apiKeyEnvVar"):
        config.pop(field, None)
    assert (config, notes) == (fields, [])


def test_a_setting_that_cannot_be_kept_is_noted():
    config, notes = convert("mistralai", "small", top_p=7, presence_penalty=0.5)
    assert config == {"model": "mistral/small"}
    assert "`top_p`" in notes[0] and "`presence_penalty`" in notes[1]
