"""Converts an agent's model, with its fallbacks and its settings, to a `modelConfig`."""

import re

from ...compiler.nodes.config import ModelConfig
from ...compiler.providers import InvalidModelConfig, endpoint_of, likely_provider
from ..canvas.builder import CanvasBuilder
from ..result import Json
from ..secrets.patterns import replace_in_setting, variable_name
from . import model_settings
from .conversion import Conversion, FieldReader
from .objects import AdkObject


def take_model(agent: FieldReader, conversion: Conversion) -> Json | None:
    """Returns what the agent's `model` says, or None if it inherits that of its parent."""
    value = agent.take("model", str | AdkObject)
    return _model_config(value, agent, conversion) if value else None


def with_agent_settings(
    model: Json, agent: FieldReader, builder: CanvasBuilder
) -> Json:
    """Adds the agent's own settings, which in ADK win over those of each of its models."""
    settings = model_settings.of_agent(agent, _is_gemini(model), builder)
    config = model | settings
    if "params" in model and "params" in settings:
        config["params"] = model["params"] | settings["params"]
    if "fallbacks" in model:
        # A fallback inherits all but `params` from the first model.
        inherited = settings.keys() - {"params"}
        config["fallbacks"] = [
            {name: value for name, value in fallback.items() if name not in inherited}
            for fallback in model["fallbacks"]
        ]
    return config


def _model_config(
    value: str | AdkObject, agent: FieldReader, conversion: Conversion
) -> Json:
    if isinstance(value, str):
        name = _with_provider(value, agent)
        return {"model": _as_variable(name, "model", agent, conversion)}
    model = agent.part(value)
    if value.kind == "FallbackModel":
        model.take("model")
        first, *others = (
            _model_config(entry, model, conversion) for entry in model.take("models")
        )
        config = _with_fallbacks(first, others)
    else:
        config = _single_model(model, agent, conversion)
    model.report_remaining()
    return config


def _single_model(
    model: FieldReader, agent: FieldReader, conversion: Conversion
) -> Json:
    kind = model.source.kind
    if kind not in ("LiteLlm", "Gemini"):
        model.note_lost(
            "model", f"its model's class `{kind}`. Only the model's name is kept"
        )
    name = model.take("model")
    provider = model.take("custom_llm_provider", str)
    if provider and not name.startswith(f"{provider}/"):
        name = f"{provider}/{name}"
    name = _with_provider(name, agent)
    config = {"model": _as_variable(name, "model", model, conversion)}
    config |= model_settings.of_model(model, conversion.builder)
    config |= _key_and_address(name, model, agent, conversion)
    names = model.remaining.get("fallbacks")
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        others = [{"model": _with_provider(n, agent)} for n in model.take("fallbacks")]
        return _with_fallbacks(config, others)
    return config


def _with_fallbacks(first: Json, others: list[Json]) -> Json:
    """Lists the fallbacks' own fallbacks too, as a canvas does not nest them."""
    fallbacks = first.pop("fallbacks", [])
    for other in others:
        inner = other.pop("fallbacks", [])
        fallbacks += [other, *inner]
    return first | {"fallbacks": fallbacks} if fallbacks else first


def _key_and_address(
    name: str, model: FieldReader, agent: FieldReader, conversion: Conversion
) -> Json:
    """Returns `apiKeyEnvVar` and `baseUrl`, as far as the model has them."""
    config, owner = {}, agent.source.name
    namer = conversion.builder.vault.namer(agent.origin("model"))
    if list(model.remaining.get("client_kwargs", {})) == ["api_key"]:
        model.remaining |= model.take("client_kwargs")
    key = model.take("api_key", str)
    if key:
        config["apiKeyEnvVar"] = namer(variable_name(owner, "api key"), key)
    field = "api_base" if "api_base" in model.remaining else "base_url"
    if not (url := model.take(field, str)):
        return config
    url = replace_in_setting("url", url, variable_name(owner, "url"), namer)
    config["baseUrl"] = _as_variable(url, field, model, conversion)
    if not key and not name.startswith("ollama"):
        agent.note_differs(
            "model",
            "with a `baseUrl` the provider's usual key is not sent. Name one in `apiKeyEnvVar`",
        )
    return config


def _as_variable(
    value: str, field: str, owner: FieldReader, conversion: Conversion
) -> str:
    """Returns the environment variable that a value came from, if it is that value still."""
    source = owner.source
    if field not in source.variables or value != source.fields[field]:
        return value
    written = source.variables[field]
    conversion.variables_kept.add(re.findall(r"\w+", written)[0])
    return written


def _is_gemini(model: Json) -> bool:
    try:
        endpoint = endpoint_of(
            ModelConfig.model_validate({"model": model.get("model", "")})
        )
    except InvalidModelConfig:
        return False
    return not endpoint or endpoint.client == "gemini" or "${" in endpoint.model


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
