"""Reads a `modelConfig`'s provider, model and URL, which may name environment variables.

The compiler reads them with this same module, and a package does so as it is loaded.
"""

import re

BASE_URL = re.compile(r"(?i)https?://[^\s/]+\S*")

_ALIASES = {"google": "gemini", "ollama_chat": "ollama"}
_LITELLM_PREFIX = {"ollama": "ollama_chat", "custom": "openai"}
_GEMINI_NAME = re.compile(r"gemini-|(models|tunedModels|projects)/")


def prefix_of(model: str) -> str:
    """Returns the provider that the model's name begins with, or ""."""
    written, slash, _ = model.lower().partition("/")
    return _ALIASES.get(written, written) if slash else ""


def split_provider(provider: str, model: str) -> tuple[str, str]:
    """Returns the provider, or "" if none is named, and the model without its prefix."""
    provider, prefix = _ALIASES.get(provider, provider), prefix_of(model)
    if not provider and _GEMINI_NAME.match(model):
        return "gemini", model
    if prefix and provider in ("", prefix):
        return prefix, model.partition("/")[2]
    return provider, model


def litellm_name(provider: str, model: str) -> str:
    return f"{_LITELLM_PREFIX.get(provider, provider)}/{model}"
