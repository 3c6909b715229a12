"""Finds a provider in the table of genai-prices. This module does not import ADK."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import Provider

# The table has other names than LiteLLM for these providers. Its own loose matching
# would take `openai_like` and `custom_openai` for OpenAI.
_PROVIDER_IDS = {
    "bedrock": "aws",
    "cohere_chat": "cohere",
    "fireworks_ai": "fireworks",
    "gemini": "google",
    "moonshot": "moonshotai",
    "together_ai": "together",
    "vertex_ai": "google",
    "voyage": "voyageai",
    "xai": "x-ai",
}


def provider_with_prefix(prefix: str) -> "Provider | None":
    """Returns the table's entry for the provider that LiteLLM knows by this prefix."""
    from genai_prices.data import providers

    id_ = _PROVIDER_IDS.get(prefix, prefix)
    return next((provider for provider in providers if provider.id == id_), None)
