import pytest

from ..support.canvases import canvas, llm, seq


@pytest.mark.parametrize(
    ("config", "path", "name"),
    [
        ({}, "/v1beta/models/gemini-3.5-flash:generateContent", None),
        (
            {"model": "gemini-2.5-flash"},
            "/v1beta/models/gemini-2.5-flash:generateContent",
            None,
        ),
        (
            {"provider": "Gemini", "model": "gemma-3"},
            "/v1beta/models/gemma-3:generateContent",
            None,
        ),
        ({"provider": "openai", "model": "gpt-4o"}, "/chat/completions", "gpt-4o"),
        (
            {"provider": "openai", "model": "openai/gpt-4o"},
            "/chat/completions",
            "gpt-4o",
        ),
        ({"model": "anthropic/claude-haiku-4-5"}, "/v1/messages", "claude-haiku-4-5"),
        ({"provider": "ollama", "model": "llama3.2"}, "/api/chat", "llama3.2"),
    ],
)
def test_each_provider_is_called(run, models, config, path, name):
    assert run(canvas(seq(llm("a", modelConfig=config)))).output == "a 1"
    assert (models.last("a").path, models.last("a").body.get("model")) == (path, name)


@pytest.mark.parametrize("variable", [None, "OWN_KEY"])
@pytest.mark.parametrize(
    "provider", ["gemini", "openai", "anthropic", "ollama", "custom", "groq"]
)
def test_a_base_url_gets_only_the_key_that_is_named(
    run, models, monkeypatch, provider, variable
):
    monkeypatch.setenv("OWN_KEY", "the-named-key")
    for name in ("GROQ_API_KEY", "GEMINI_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "usual-other-key")
    config = {"provider": provider, "model": "m", "baseUrl": f"{models.url}/own"}
    run(canvas(seq(llm("a", modelConfig=config | {"apiKeyEnvVar": variable}))))
    assert models.last("a").path.startswith("/own/")
    assert "usual-" not in str(models.everything_received)
    assert ("the-named-key" in str(models.last("a").headers)) == bool(variable)


@pytest.mark.parametrize("model", ["gemini-3.5-flash", "openai/gpt-4o"])
def test_a_named_key_that_is_not_set_fails_and_sends_nothing(run, models, model):
    config = {"model": model, "apiKeyEnvVar": "NO_SUCH_KEY"}
    with pytest.raises(
        Exception, match="a failed: the environment variable NO_SUCH_KEY"
    ):
        run(canvas(seq(llm("a", modelConfig=config))))
    assert not models.calls


def test_a_model_is_inherited_whole_and_sampling_one_by_one(run, models):
    outer = {
        "provider": "custom",
        "model": "m",
        "baseUrl": f"{models.url}/own",
        "topP": 0.5,
    }
    root = seq(
        llm("inherits", modelConfig={"temperature": 0}),
        llm("overrides", modelConfig={"model": "openai/gpt-4o"}),
        modelConfig=outer,
    )
    run(canvas(root, defaults={"modelConfig": {"temperature": 0.9, "maxTokens": 7}}))
    inherits, overrides = models.calls
    assert (inherits.path, overrides.path) == (
        "/own/chat/completions",
        "/chat/completions",
    )
    assert (inherits.body["temperature"], inherits.body["top_p"]) == (0, 0.5)
    assert (overrides.body["temperature"], overrides.body["top_p"]) == (0.9, 0.5)
    assert overrides.body["max_completion_tokens"] == 7
