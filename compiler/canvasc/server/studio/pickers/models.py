"""Lists providers and their models from the installed price table. Nothing is fetched."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from ....compiler.providers import API_KEYS, COMMON_PROVIDERS, DEFAULT_MODEL
from ....run.calls.price_table import provider_with_prefix

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# The table does not say what a model is for, so these are told by their names.
_EMBEDS = re.compile(r"embed|\bbge\b")
_CANNOT_CHAT = re.compile(
    r"\b(audio|image|live|moderation|realtime|rerank|transcribe|tts|voice|whisper)\b"
    r"|^ft:|[:.]ft-|^(text-)?(ada|babbage|curie|davinci)"
)
_NOTES = {
    "custom": "Any server that speaks OpenAI's API",
    "ollama": "Models on this machine",
}


@cache
def providers() -> list[dict[str, Any]]:
    """Returns the providers that the compiler knows, with the common ones first."""
    return [
        {
            "name": name,
            "note": _NOTES.get(name) or f"Its key is {API_KEYS[name][0]}",
            "models": list(_models_of(name)),
        }
        for name in dict.fromkeys([*COMMON_PROVIDERS, *API_KEYS])
    ]


def _models_of(prefix: str) -> Iterator[dict[str, Any]]:
    provider = provider_with_prefix(prefix)
    models = provider.models if provider else []
    for model in sorted(models, key=_rank, reverse=True):
        name = model.id.lower()
        embeds = bool(_EMBEDS.search(name))
        # Google's entry also has the models that only Vertex AI serves.
        is_foreign = prefix == "gemini" and not name.startswith(("gemini", "gemma"))
        if model.deprecated or is_foreign or (_CANNOT_CHAT.search(name) and not embeds):
            continue
        yield {"name": model.id, "note": _note_on(model), "embeds": embeds}


def _rank(model: "ModelInfo") -> tuple[bool, list[int]]:
    """The default comes first, and then the higher versions, which are the newer ones."""
    version = re.search(r"(?<!\d)(\d)(?:[.-](\d))?(?![\dbx])", model.id.lower())
    digits = [int(digit) for digit in version.groups("0")] if version else []
    return model.id == DEFAULT_MODEL, digits


def _note_on(model: "ModelInfo") -> str:
    prices = model.get_prices(datetime.now(UTC))
    amounts = []
    for direction, price in (("in", prices.input_mtok), ("out", prices.output_mtok)):
        # A price that rises with the prompt's length has its lowest tier in `base`.
        lowest: Any = getattr(price, "base", price)
        if lowest is not None:
            amounts.append(f"${float(lowest):g} {direction}")
    return f"{', '.join(amounts)} per million tokens" if amounts else ""
