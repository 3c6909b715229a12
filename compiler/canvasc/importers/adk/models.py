"""Converts an agent's model and its generation settings to a `modelConfig`."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_snake
from pydantic_core import to_jsonable_python

from ...compiler.nodes.config import ModelConfig
from ...compiler.providers import InvalidModelConfig, endpoint_of, likely_provider
from ..builder import CanvasBuilder
from ..result import Json
from ..secrets import replace_in_setting, variable_name
from .conversion import FieldReader
from .objects import AdkObject

# This maps the sampling settings of Gemini and LiteLLM to ours.
_SAMPLING = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "reasoning_effort": "reasoningEffort",
    "max_output_tokens": "maxTokens",
    "max_tokens": "maxTokens",
    "max_completion_tokens": "maxTokens",
}


def take_endpoint(agent: FieldReader, builder: CanvasBuilder) -> Json | None:
    """Returns what the agent's `model` says, or None if it inherits that of its parent."""
    value = agent.take("model", str | AdkObject)
    if not value:
        return None
    if isinstance(value, str):
        return {"model": _with_provider(value, agent)}
    model = agent.part(value)
    if value.kind not in ("LiteLlm", "Gemini"):
        model.note_lost(
            "model", f"its model's class `{value.kind}`. Only the model's name is kept"
        )
    name = _with_provider(model.take("model"), agent)
    config = {"model": name, **_sampling_in(model)}
    config |= _key_and_address(name, model, agent, builder)
    if model.take("retry_options") or model.take("num_retries"):
        agent.note_differs(
            "model",
            "its own retries give way to canvasc's, which are five attempts with back-off",
        )
    model.report_remaining()
    return config


def take_sampling(agent: FieldReader) -> Json:
    """Returns the sampling settings in the agent's `generate_content_config`."""
    value = agent.take("generate_content_config", AdkObject)
    if not value:
        return {}
    settings = agent.part(value)
    # YAML may spell them in camelCase.
    settings.remaining = {
        name if name.islower() else to_snake(name): setting
        for name, setting in settings.remaining.items()
    }
    config = _sampling_in(settings)
    # A setting that says more than a canvas can remains, and so is reported.
    with suppress(ValidationError, KeyError):
        config |= _thinking(settings.remaining["thinking_config"])
        del settings.remaining["thinking_config"]
    with suppress(ValidationError, KeyError):
        config |= _checked(
            {"safetySettings": _data(settings.remaining["safety_settings"])}
        )
        del settings.remaining["safety_settings"]
    settings.report_remaining()
    return config


def _thinking(value: object) -> Json:
    names = {"thinking_level": "reasoningEffort", "thinking_budget": "thinkingBudget"}
    given = _data(value)
    if not isinstance(given, dict):
        raise KeyError("thinking_config")
    return _checked({names[to_snake(name)]: given[name] for name in given})


def _data(value: object) -> Any:
    """Python gives objects of google-genai where YAML gives plain data."""
    return to_jsonable_python(value, exclude_none=True, fallback=str)


def _checked(config: Json) -> Json:
    """Returns the settings as a canvas spells them, or raises a `ValidationError`."""
    return ModelConfig.model_validate(config).model_dump(
        mode="json", by_alias=True, exclude_unset=True
    )


def _sampling_in(settings: FieldReader) -> Json:
    config = {}
    for their_name, our_name in _SAMPLING.items():
        value = settings.take(their_name, int | float | str)
        if value is not None:
            config[our_name] = value
    stop = settings.take("stop_sequences", list) or settings.take("stop", list | str)
    if stop:
        config["stop"] = stop
    return config


def _key_and_address(
    name: str, model: FieldReader, agent: FieldReader, builder: CanvasBuilder
) -> Json:
    """Returns `apiKeyEnvVar` and `baseUrl`, as far as the model has them."""
    config, owner = {}, agent.source.name
    namer = builder.variable_namer(agent.origin("model"))
    if list(model.remaining.get("client_kwargs", {})) == ["api_key"]:
        model.remaining |= model.take("client_kwargs")
    key = model.take("api_key", str)
    if key:
        config["apiKeyEnvVar"] = namer(variable_name(owner, "api key"), key)
    url = model.take("api_base", str) or model.take("base_url", str)
    if not url:
        return config
    wanted = variable_name(owner, "url")
    config["baseUrl"] = replace_in_setting("url", url, wanted, namer)
    if not key and not name.startswith("ollama"):
        agent.note_differs(
            "model",
            "with a `baseUrl` the provider's usual key is not sent. Name one in `apiKeyEnvVar`",
        )
    return config


def _with_provider(name: str, agent: FieldReader) -> str:
    """Puts the likely provider before a model's name, if a canvas would not know it without."""
    try:
        endpoint_of(ModelConfig.model_validate({"model": name}))
    except InvalidModelConfig:
        if provider := likely_provider(name):
            agent.note_differs(
                "model",
                f"`{name}` is called through LiteLLM, with the key of `{provider}`",
            )
            return f"{provider}/{name}"
    return name
