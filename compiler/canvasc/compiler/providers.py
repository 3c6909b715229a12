"""Resolves a `modelConfig` to the client and the model name that ADK is given."""

import re
from typing import NamedTuple

from .diagnostics import closest, code_span
from .ir.module import Endpoint, Sampling
from .nodes.config import ModelConfig

DEFAULT_MODEL = "gemini-3.5-flash"

# Setting one of these to 1 sends Gemini's calls to Vertex AI, which needs no API key.
VERTEX_AI_SWITCHES = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")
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
_COMMON = ("gemini", "openai", "anthropic", "ollama", "custom")
# These are real providers, though they look like typos of the common ones.
_SIMILAR_TO_COMMON = ("ollama_chat", "openai_like", "anthropic_text", "custom_openai")
# These host their own models only, so another provider's prefix is a mistake.
_FIRST_PARTY = ("gemini", "openai", "anthropic")
_ALIASES = {"google": "gemini", "ollama_chat": "ollama"}
_LITELLM_PREFIX = {"ollama": "ollama_chat", "custom": "openai"}
_GEMINI_NAME = re.compile(r"gemini-|(models|tunedModels|projects)/")
_LIKELY_PROVIDER = {"gpt-": "openai", "claude-": "anthropic"}


class InvalidModelConfig(Exception):
    """The arguments are the invalid field's name, the message and the hint."""


class ModelChoice(NamedTuple):
    """This is the model that a node calls, with the settings that it has or inherits."""

    endpoint: Endpoint = Endpoint("gemini", DEFAULT_MODEL)
    sampling: Sampling = Sampling()
    timeout: float | None = None

    def under(self, config: ModelConfig | None) -> "ModelChoice":
        """Returns these settings, overridden by those that `config` gives."""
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
    provider = _ALIASES.get(config.provider, config.provider)
    model = config.model.strip()
    written, slash, rest = model.partition("/")
    prefix = _ALIASES.get(written.lower(), written.lower()) if slash else ""
    if not provider and _GEMINI_NAME.match(model):
        provider = "gemini"
    elif prefix and provider in ("", prefix):
        provider, model = prefix, rest
    elif prefix in _COMMON and provider in _FIRST_PARTY and not config.base_url:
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
    suggestion = (
        None if provider in _COMMON + _SIMILAR_TO_COMMON else closest(provider, _COMMON)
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
