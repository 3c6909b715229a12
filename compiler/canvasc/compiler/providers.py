"""Resolves a `modelConfig` to the client and the model name that ADK is given."""

import json
import re
from typing import NamedTuple

from ..shim.core.placeholders import VARIABLE_WITH_DEFAULT
from ..shim.llm.model_names import (
    BASE_URL,
    litellm_name,
    prefix_of,
    split_provider,
)
from ..shim.llm.setting_support import SETTING_FIELDS, settings_left_out
from .diagnostics import Hint, closest, code_span
from .ir.models import Endpoint, Fallback, Sampling, WrittenModel
from .nodes.config import ModelConfig, SingleModelConfig

DEFAULT_MODEL = "gemini-3.5-flash"

# Setting one of these to 1 sends Gemini's calls to Vertex AI, which needs no API key.
VERTEX_AI_SWITCHES = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")
# A provider's variables with these endings choose its server, as OPENAI_BASE_URL does.
ADDRESS_ENDINGS = (
    "_BASE_URL",
    "_API_BASE",
    "_API_VERSION",
    "_ENDPOINT",
    "_LOCATION",
    "_PROJECT",
    "_REGION_NAME",
)
# Each provider's key is in the first variable. Any of the others will do in its place.
API_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "azure": (
        "AZURE_API_KEY",
        "AZURE_OPENAI_API_KEY",
        "AZURE_AD_TOKEN",
        "AZURE_CLIENT_ID",
    ),
    "cerebras": ("CEREBRAS_API_KEY",),
    "cohere": ("COHERE_API_KEY", "CO_API_KEY"),
    "deepinfra": ("DEEPINFRA_API_KEY",),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "fireworks_ai": ("FIREWORKS_AI_API_KEY",),
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY", *VERTEX_AI_SWITCHES),
    "groq": ("GROQ_API_KEY",),
    "huggingface": ("HUGGINGFACE_API_KEY", "HF_TOKEN"),
    "mistral": ("MISTRAL_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY", "OR_API_KEY"),
    "perplexity": ("PERPLEXITYAI_API_KEY", "PERPLEXITY_API_KEY"),
    "replicate": ("REPLICATE_API_KEY", "REPLICATE_API_TOKEN"),
    "together_ai": (
        "TOGETHERAI_API_KEY",
        "TOGETHER_API_KEY",
        "TOGETHER_AI_API_KEY",
        "TOGETHER_AI_TOKEN",
    ),
    "volcengine": ("VOLCENGINE_API_KEY", "ARK_API_KEY"),
    "xai": ("XAI_API_KEY",),
}

# LiteLLM has many more providers. These are known so that a typo in one of them is caught.
COMMON_PROVIDERS = ("gemini", "openai", "anthropic", "ollama", "custom")
# These are real providers, though they look like typos of the common ones.
_SIMILAR_TO_COMMON = ("ollama_chat", "openai_like", "anthropic_text", "custom_openai")
# These host their own models only, so another provider's prefix is a mistake.
_FIRST_PARTY = ("gemini", "openai", "anthropic")
_LIKELY_PROVIDER = {"gpt-": "openai", "claude-": "anthropic"}


class InvalidModelConfig(Exception):
    """The arguments are the invalid field's name, the message and the hint."""


class ModelChoice(NamedTuple):
    """This is the model that a node calls, with the settings that it has or inherits."""

    endpoint: Endpoint = Endpoint("gemini", DEFAULT_MODEL)
    sampling: Sampling = Sampling()
    timeout: float | None = None
    fallback_configs: tuple[SingleModelConfig, ...] = ()
    # These are the models that the config which gave each had named, if it named one.
    params_for: Endpoint | None = None
    fallbacks_for: Endpoint | None = None

    def under(self, config: SingleModelConfig | None) -> "ModelChoice":
        """Returns these settings, overridden by those that `config` gives."""
        if not config:
            return self
        named = endpoint_of(config)
        choice = self._with_endpoint(named) if named else self
        choice = choice._replace(
            sampling=_merged(choice.sampling, config),
            timeout=config.timeout or self.timeout,
        )
        if config.params:
            choice = choice._replace(params_for=named or choice.params_for)
        if isinstance(config, ModelConfig) and config.fallbacks is not None:
            return choice._replace(
                fallback_configs=config.fallbacks, fallbacks_for=named
            )
        return choice

    @property
    def fallbacks(self) -> tuple[Fallback, ...]:
        """Each has this model's settings but for `params`, unless it gives its own."""
        shared = self._replace(sampling=self.sampling._replace(params=None))
        choices = (shared.under(config) for config in self.fallback_configs)
        return tuple(
            Fallback(choice.endpoint, choice._accepted_sampling(), choice.timeout)
            for choice in choices
            if choice.endpoint != self.endpoint
        )

    def _accepted_sampling(self) -> Sampling:
        """Leaves out the settings that only the first model's provider has."""
        if self.endpoint.has_variable_provider:
            return self.sampling
        refused = settings_left_out(full_name_of(self.endpoint), SETTING_FIELDS)
        return self.sampling._replace(
            **{SETTING_FIELDS[name]: None for name in refused}
        )

    def _with_endpoint(self, endpoint: Endpoint) -> "ModelChoice":
        """Leaves behind what was written for another model.

        So a node on a server of the user's does not fall back on a cloud unasked.
        """
        choice = self._replace(endpoint=endpoint)
        if self.fallbacks_for not in (None, endpoint):
            choice = choice._replace(fallback_configs=(), fallbacks_for=None)
        if self.params_for and _server_of(self.params_for) != _server_of(endpoint):
            sampling = self.sampling._replace(params=None)
            choice = choice._replace(sampling=sampling, params_for=None)
        return choice


def _merged(inherited: Sampling, config: SingleModelConfig) -> Sampling:
    # These are two ways to say one thing, so a config that gives either replaces both.
    if config.reasoning_effort or config.thinking_budget is not None:
        inherited = inherited._replace(reasoning_effort=None, thinking_budget=None)
    safety = tuple((s.category, s.threshold) for s in config.safety_settings or ())
    params = dict(inherited.params or ())
    params |= {name: json.dumps(value) for name, value in (config.params or {}).items()}
    own = Sampling(
        config.temperature,
        config.top_p,
        config.max_tokens,
        config.top_k,
        config.stop,
        config.seed,
        config.reasoning_effort,
        config.thinking_budget,
        safety or None,
        tuple(params.items()) or None,
    )
    return Sampling._make(
        old if new is None else new for old, new in zip(inherited, own)
    )


def provider_of(endpoint: Endpoint) -> str:
    """Returns `gemini`, or the prefix by which LiteLLM knows the provider."""
    return "gemini" if endpoint.client == "gemini" else endpoint.model.partition("/")[0]


def full_name_of(endpoint: Endpoint) -> str:
    """Returns the model's name with its provider as a prefix."""
    return f"gemini/{endpoint.model}" if endpoint.client == "gemini" else endpoint.model


def _server_of(endpoint: Endpoint) -> tuple[str, str]:
    return provider_of(endpoint), endpoint.base_url


def endpoint_of(config: SingleModelConfig) -> Endpoint | None:
    """Returns the config's endpoint, or raises `InvalidModelConfig`.

    It returns None if the config names no model. The provider, model, URL and key are
    then inherited together.
    """
    if not (config.provider or config.model):
        for field in ("baseUrl", "apiKeyEnvVar"):
            if config.model_dump(by_alias=True)[field]:
                hint = "provider, model, URL and key go together: give them all here"
                raise InvalidModelConfig(
                    field, f"`{field}` is given without a model", hint
                )
        return None
    name, url = config.model.strip(), config.base_url.strip()
    usual_name, usual_url = (
        _with_defaults(name, "model"),
        _with_defaults(url, "baseUrl"),
    )
    access = url, config.api_key_env_var.strip()
    if "${" in usual_name and not split_provider(config.provider, usual_name)[0]:
        # Only the variable's value will say which provider it is.
        provider, model = "", usual_name
    else:
        provider, model = _provider_and_model(config, usual_name)
    if usual_url and not (usual_url.startswith("${") or BASE_URL.fullmatch(usual_url)):
        hint = "write it in full, such as `http://localhost:8000/v1`"
        raise InvalidModelConfig(
            "baseUrl", "`baseUrl` is not an http or https URL", hint
        )
    if provider == "custom" and not url:
        hint = "give the address of the OpenAI-compatible server"
        raise InvalidModelConfig(
            "provider", "the provider `custom` needs a `baseUrl`", hint
        )
    written = (
        WrittenModel(config.provider, name or model) if "${" in name + url else None
    )
    if provider == "gemini":
        return Endpoint("gemini", model, *access, written)
    full_name = litellm_name(provider, model) if provider else model
    return Endpoint("litellm", full_name, *access, written)


def _with_defaults(text: str, field: str) -> str:
    """Replaces each variable that has a default with that, and leaves the others."""
    if "${" in VARIABLE_WITH_DEFAULT.sub("", text):
        message = f"`{field}` has a `${{` that does not name an environment variable"
        raise InvalidModelConfig(
            field, message, "write `${NAME}` or `${NAME:-default}`"
        )
    return VARIABLE_WITH_DEFAULT.sub(
        lambda match: match[0] if match[2] is None else match[2], text
    )


def _provider_and_model(config: SingleModelConfig, name: str) -> tuple[str, str]:
    provider, model = split_provider(config.provider, name)
    has_other_prefix = model == name and prefix_of(name) in COMMON_PROVIDERS
    if has_other_prefix and provider in _FIRST_PARTY and not config.base_url:
        prefix = name.partition("/")[0]
        message = f"the provider is `{provider}`, but the model's prefix is `{prefix}/`"
        raise InvalidModelConfig("model", message, "keep one of the two")

    likely = likely_provider(model)
    if not provider or (provider == "gemini" and likely and not config.base_url):
        message = f"{code_span(model)} is not a Gemini model, so it needs its provider"
        hint: str = Hint(
            f'write `"provider": "{likely or "openai"}"`, or whichever serves it',
            in_forms=f"set `provider` to `{likely or 'openai'}`, or whichever serves it",
        )
        raise InvalidModelConfig("model", message, hint)
    field = "provider" if config.provider else "model"
    suggestion = (
        None
        if provider in COMMON_PROVIDERS + _SIMILAR_TO_COMMON
        else closest(provider, COMMON_PROVIDERS)
    )
    if suggestion or not re.fullmatch(r"[\w.-]+", provider):
        hint = (
            f"did you mean `{suggestion}`?"
            if suggestion
            else "give one of LiteLLM's prefixes"
        )
        raise InvalidModelConfig(field, f"unknown provider {code_span(provider)}", hint)
    if not model and provider != "gemini":
        message = f"the provider {code_span(provider)} is given without a model"
        raise InvalidModelConfig(field, message, "name one in `model`")
    return provider, model or DEFAULT_MODEL


def likely_provider(model: str) -> str:
    """Guesses the provider from a model's name, and returns "" if it cannot."""
    return next(
        (p for start, p in _LIKELY_PROVIDER.items() if model.startswith(start)), ""
    )
