"""A model and its generation settings, as a `modelConfig`."""

from typing import Any

from pydantic.alias_generators import to_snake

from ...compiler.nodes.config import ModelConfig
from ...compiler.providers import InvalidModelConfig, endpoint_of, likely_provider
from ..secrets import in_setting, variable_name
from .conversion import Draft, Json
from .objects import AdkObject, Fields

_SAMPLING = {
    "temperature": "temperature",
    "top_p": "topP",
    "max_output_tokens": "maxTokens",
    "max_tokens": "maxTokens",
    "max_completion_tokens": "maxTokens",
}


def endpoint(agent: Fields, draft: Draft) -> Json | None:
    """None if it names no model, and so has that of the agent above it."""
    model = agent.take("model", str | AdkObject)
    if not isinstance(model, AdkObject):
        return _named(model, agent) if model else None
    fields = draft.fields_of(model, agent)
    if model.kind not in ("LiteLlm", "Gemini"):
        fields.lost(
            "model", f"its model's class `{model.kind}`. Only the model's name is kept"
        )
    config = _named(fields.take("model"), agent) | _sampling(fields)
    provider, claim = config["model"].partition("/")[0], draft.claim_for(agent, "model")
    access: dict[str, Any] = fields.left
    if list(access.get("client_kwargs", {})) == ["api_key"]:
        access |= access.pop("client_kwargs")
    if key := fields.take("api_key", str):
        config["apiKeyEnvVar"] = claim(variable_name(agent.found.name, "api key"), key)
    if url := fields.take("api_base", str) or fields.take("base_url", str):
        config["baseUrl"] = in_setting(
            "url", url, variable_name(agent.found.name, "url"), claim
        )
        if config["baseUrl"] != url:
            agent.lost(
                "model",
                "the secret in its address. A `baseUrl` reads no variable: use `apiKeyEnvVar`",
            )
        if not key and not provider.startswith("ollama"):
            agent.differs(
                "model",
                "with a `baseUrl` the provider's usual key is not sent. Name one in `apiKeyEnvVar`",
            )
    if fields.take("retry_options") or fields.take("num_retries"):
        agent.differs(
            "model",
            "its own retries give way to canvasc's, which are five attempts with back-off",
        )
    fields.report_rest()
    return config


def sampling(agent: Fields, draft: Draft) -> Json:
    if not (settings := agent.take("generate_content_config", AdkObject)):
        return {}
    fields = draft.fields_of(settings, agent)
    fields.left = {
        name if name.islower() else to_snake(name): value
        for name, value in fields.left.items()
    }
    config = _sampling(fields)
    fields.report_rest()
    return config


def _sampling(fields: Fields) -> Json:
    taken = {
        ours: fields.take(theirs, int | float | str)
        for theirs, ours in _SAMPLING.items()
        if theirs in fields.left
    }
    return {name: value for name, value in taken.items() if value is not None}


def _named(model: str, agent: Fields) -> Json:
    try:
        endpoint_of(ModelConfig.model_validate({"model": model}))
    except InvalidModelConfig:
        if provider := likely_provider(model):
            agent.differs(
                "model",
                f"`{model}` is called through LiteLLM, with the key of `{provider}`",
            )
            return {"model": f"{provider}/{model}"}
    return {"model": model}
