"""From a `modelConfig` to the client and the model name that ADK is given."""

import re
from typing import NamedTuple

from .diagnostics import closest, code_span
from .ir.module import Endpoint, Sampling
from .nodes.config import ModelConfig

DEFAULT_MODEL = "gemini-3.5-flash"

# LiteLLM has many more. These are known so that a slip in one of them is caught.
_COMMON = ("gemini", "openai", "anthropic", "ollama", "custom")
_NEAR_COMMON = ("ollama_chat", "openai_like", "anthropic_text", "custom_openai")
_SAME_AS = {"google": "gemini", "ollama_chat": "ollama"}
_LITELLM_PREFIX = {"ollama": "ollama_chat", "custom": "openai"}
_GEMINI_NAME = re.compile(r"gemini-|(models|tunedModels|projects)/")
_LIKELY_PROVIDER = {"gpt-": "openai", "claude-": "anthropic"}


class InvalidModelConfig(Exception):
    """The arguments are the field at fault, the message, and what to do."""


class ModelChoice(NamedTuple):
    """The model that a node calls: its own settings over those that it inherits."""

    endpoint: Endpoint = Endpoint("gemini", DEFAULT_MODEL)
    sampling: Sampling = Sampling()
    timeout: float | None = None

    def under(self, config: ModelConfig | None) -> "ModelChoice":
        if not config:
            return self
        own = config.temperature, config.top_p, config.max_tokens
        merged = (old if new is None else new for old, new in zip(self.sampling, own))
        return ModelChoice(
            endpoint_of(config) or self.endpoint,
            Sampling._make(merged),
            config.timeout or self.timeout,
        )


def endpoint_of(config: ModelConfig) -> Endpoint | None:
    """None if it names no model, so that all four of these settings are inherited."""
    if not (config.provider or config.model):
        for field in ("baseUrl", "apiKeyEnvVar"):
            if config.model_dump(by_alias=True)[field]:
                hint = "provider, model, URL and key go together: give them all here"
                raise InvalidModelConfig(
                    field, f"`{field}` is given without a model", hint
                )
        return None
    provider, model = _provider_and_model(config)
    if config.base_url and not re.fullmatch(
        r"(?i)https?://[^\s/]+\S*", config.base_url.strip()
    ):
        hint = "write it in full, such as `http://localhost:8000/v1`"
        raise InvalidModelConfig(
            "baseUrl", "`baseUrl` is not an http or https URL", hint
        )
    if provider == "custom" and not config.base_url:
        hint = "give the address of the OpenAI-compatible server"
        raise InvalidModelConfig(
            "provider", "the provider `custom` needs a `baseUrl`", hint
        )
    access = config.base_url.strip(), config.api_key_env_var.strip()
    if provider == "gemini":
        return Endpoint("gemini", model, *access)
    return Endpoint(
        "litellm", f"{_LITELLM_PREFIX.get(provider, provider)}/{model}", *access
    )


def _provider_and_model(config: ModelConfig) -> tuple[str, str]:
    provider, model = (
        _SAME_AS.get(config.provider, config.provider),
        config.model.strip(),
    )
    written, slash, rest = model.partition("/")
    prefix = _SAME_AS.get(written.lower(), written.lower()) if slash else ""
    if not provider and _GEMINI_NAME.match(model):
        provider = "gemini"
    elif prefix and provider in ("", prefix):
        provider, model = prefix, rest
    elif prefix in _COMMON and provider in _COMMON[:3] and not config.base_url:
        message = (
            f"the provider is `{provider}`, but the model's prefix is `{written}/`"
        )
        raise InvalidModelConfig("model", message, "keep one of the two")

    likely = likely_provider(model)
    if not provider or (provider == "gemini" and likely and not config.base_url):
        message = f"{code_span(model)} is not a Gemini model, so it needs its provider"
        hint = f'write `"provider": "{likely or "openai"}"`, or whichever serves it'
        raise InvalidModelConfig("model", message, hint)
    field = "provider" if config.provider else "model"
    meant = None if provider in _COMMON + _NEAR_COMMON else closest(provider, _COMMON)
    if meant or not re.fullmatch(r"[\w.-]+", provider):
        hint = f"did you mean `{meant}`?" if meant else "give one of LiteLLM's prefixes"
        raise InvalidModelConfig(field, f"unknown provider {code_span(provider)}", hint)
    if not model and provider != "gemini":
        message = f"the provider {code_span(provider)} is given without a model"
        raise InvalidModelConfig(field, message, "name one in `model`")
    return provider, model or DEFAULT_MODEL


def likely_provider(model: str) -> str:
    return next(
        (p for start, p in _LIKELY_PROVIDER.items() if model.startswith(start)), ""
    )
