"""Refuses a limit on cost, before any call, if some model's cost could not be counted."""

from collections.abc import Iterable

from google.adk.agents import BaseAgent, LlmAgent

from ...errors import CannotRun
from ...shim.llm.model_names import litellm_name
from ..package.models import embeddings_of, fallbacks_of
from ..package.protocol import Shim
from .pricing import endpoint_has_price, has_price


def check_model_prices(agents: Iterable[LlmAgent], shim: Shim) -> None:
    for agent in agents:
        name = shim.drawn_name(agent)
        if not has_price(agent.canonical_model):
            raise _refusal(agent.canonical_model.model, name)
        for fallback in fallbacks_of(agent):
            if not has_price(fallback.model):
                raise _refusal(fallback.name, f"the fallback of {name}")


def check_embedding_prices(agents: Iterable[BaseAgent]) -> None:
    for embedding, user in embeddings_of(agents):
        provider, name, url = embedding.endpoint()
        model = litellm_name(provider, name.removeprefix("models/"))
        if not endpoint_has_price(model, url):
            raise _refusal(model, user)


def _refusal(model: str, user: str) -> CannotRun:
    return CannotRun(
        f"the price of {model} is unknown, and {user} calls it, so the cost cannot be "
        "limited",
        "go without the limit. A model has a price only at its provider's own address, "
        "and a newer genai-prices may know a newer model",
    )
