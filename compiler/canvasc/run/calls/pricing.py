"""Turns a provider's counts of tokens into a `Usage`, with the prices of genai-prices.

That package carries its table, and nothing is fetched. It takes a tenth of a second to
load, so it is imported only when a call has to be priced.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from google.adk.models import BaseLlm
from google.genai.types import (
    GenerateContentResponseUsageMetadata,
    HttpOptions,
    MediaModality,
    ModalityTokenCount,
)

from ...bsp.usage import Usage
from ...shim.adk_compat.addresses import address_of
from .price_table import provider_with_prefix

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


def usage_of_reply(
    model: BaseLlm, name: str, counts: GenerateContentResponseUsageMetadata | None
) -> Usage:
    """Returns the usage of one call of `model`, which was asked for the model `name`."""
    if counts is None:
        return Usage(1, cost=None)
    read = (counts.prompt_token_count or 0) + (counts.tool_use_prompt_token_count or 0)
    # Gemini counts thinking beside the reply and LiteLLM within it. Both totals have it once.
    if counts.total_token_count:
        written = max(counts.total_token_count - read, 0)
    else:
        written = (counts.candidates_token_count or 0) + (
            counts.thoughts_token_count or 0
        )
    endpoint = _endpoint_of(model, name)
    # LiteLLM fills in zeros where a provider has sent no counts.
    if not (endpoint and read):
        return Usage(1, read, written, None)
    audio, image = MediaModality.AUDIO, MediaModality.IMAGE
    tokens = {
        "input_tokens": read,
        "output_tokens": written,
        "cache_read_tokens": counts.cached_content_token_count or 0,
        # ADK adds this attribute for the providers that charge for writing to their cache.
        "cache_write_tokens": vars(counts).get("cache_creation_input_tokens") or 0,
        "input_audio_tokens": _tokens_of(audio, counts.prompt_tokens_details),
        "cache_audio_read_tokens": _tokens_of(audio, counts.cache_tokens_details),
        "output_audio_tokens": _tokens_of(audio, counts.candidates_tokens_details),
        "output_image_tokens": _tokens_of(image, counts.candidates_tokens_details),
    }
    return Usage(1, read, written, _cost_of(*endpoint, tokens))


def usage_of_embedding(model: str, url: str, tokens: int) -> Usage:
    """Returns the usage of one call of an embedding model, which is named as in LiteLLM."""
    cost = _cost_of(model, url, {"input_tokens": tokens}) if tokens else None
    return Usage(1, tokens, 0, cost)


def has_price(model: BaseLlm) -> bool:
    endpoint = _endpoint_of(model, model.model)
    return bool(endpoint and endpoint_has_price(*endpoint))


def endpoint_has_price(model: str, url: str) -> bool:
    """`model` is named as in LiteLLM, and `url` is the one that it was given, or ""."""
    entry = _entry_for(model, url)
    return bool(entry and entry.get_prices(datetime.now(UTC)).input_mtok is not None)


def _tokens_of(
    kind: MediaModality, details: Sequence[ModalityTokenCount] | None
) -> int:
    return sum(part.token_count or 0 for part in details or () if part.modality == kind)


def _endpoint_of(model: BaseLlm, name: str) -> tuple[str, str] | None:
    """Returns the model's name as in LiteLLM, and the URL that it was given, or "".

    It returns None for a class of the user's own, which may call anything.
    """
    # These are known by name, since importing either is slow.
    classes = {kind.__name__ for kind in type(model).__mro__}
    url = address_of(model) or ""
    if "LiteLlm" in classes:
        return name, url
    if "Gemini" not in classes:
        return None
    if options := (getattr(model, "client_kwargs", None) or {}).get("http_options"):
        url = HttpOptions.model_validate(options).base_url or url
    if name.startswith(("models/", "projects/")):
        name = name.rpartition("models/")[2]
    return f"gemini/{name}", url


def _cost_of(model: str, url: str, tokens: Mapping[str, int]) -> float | None:
    import genai_prices

    if not (entry := _entry_for(model, url)):
        return None
    prices = entry.get_prices(datetime.now(UTC))
    # The table has entries without prices, for models that are free only on some plans.
    if prices.input_mtok is None:
        return None
    try:
        usage = genai_prices.Usage(**{kind: n for kind, n in tokens.items() if n})
        return float(prices.calc_price(usage)["total_price"])
    except ValueError:
        # The counts contradict one another, as when more are cached than were sent.
        return None


@cache
def _entry_for(model: str, url: str) -> "ModelInfo | None":
    """Looks the model up at the provider that the URL belongs to, or else that it names."""
    from genai_prices.data import providers

    prefix, slash, name = model.partition("/")
    if url:
        provider = next((p for p in providers if _serves(p, url)), None)
    elif slash:
        provider = provider_with_prefix(prefix)
    else:
        found = (
            p for p in providers if p.model_match and p.model_match.is_match(model)
        )
        provider = next(found, None)
    if not provider:
        return None
    return provider.find_model(name if slash else model, all_providers=providers)


def _serves(provider: "Provider", url: str) -> bool:
    """Says whether the URL is the provider's. The table's patterns allow a longer host."""
    match, parts = re.match(provider.api_pattern, url), urlsplit(url)
    return bool(match and match.end() >= len(f"{parts.scheme}://{parts.hostname}"))
