"""Gives a LiteLlm the key in a named environment variable, or none, and no other."""

import os
from typing import Any

from google.adk.models.lite_llm import LiteLLMClient

from ..core.redaction import key_variables
from .api_keys import NO_KEY, read_key


class _KeyedClient(LiteLLMClient):
    def __init__(self, variable: str | None) -> None:
        self.api_key_env_var = variable

    async def acompletion(
        self, model: Any, messages: Any, tools: Any, **kwargs: Any
    ) -> Any:
        variable = self.api_key_env_var
        kwargs["api_key"] = read_key(variable) if variable else NO_KEY
        if model.startswith("ollama_chat/"):
            _make_known(model)
        return await super().acompletion(model, messages, tools, **kwargs)


def key_from(variable: str) -> dict[str, Any]:
    """Returns the keywords for a LiteLlm whose key is in this variable."""
    key_variables.add(variable)
    # ADK uploads attachments past the client, with the key that it was built with.
    key_now = os.environ.get(variable) or NO_KEY
    return {"llm_client": _KeyedClient(variable), "api_key": key_now}


def no_key() -> dict[str, Any]:
    """Returns the keywords for a LiteLlm whose server needs no key."""
    return {"llm_client": _KeyedClient(None), "api_key": NO_KEY}


def _make_known(model: str) -> None:
    """Registers the model, or LiteLLM would ask Ollama's usual address, with its key."""
    # This is imported late, as in ADK, because that takes seconds.
    import litellm

    free = {"input_cost_per_token": 0.0, "output_cost_per_token": 0.0}
    entry = {"litellm_provider": "ollama_chat", "mode": "chat", **free}
    litellm.model_cost.setdefault(model, entry)
