"""Gives a LiteLlm the key in a named environment variable, and no other."""

import os
from typing import Any

from google.adk.models.lite_llm import LiteLLMClient

from .api_keys import NO_KEY, read_key


class _KeyedClient(LiteLLMClient):
    def __init__(self, variable: str) -> None:
        self._variable = variable

    async def acompletion(
        self, model: Any, messages: Any, tools: Any, **kwargs: Any
    ) -> Any:
        kwargs["api_key"] = read_key(self._variable)
        return await super().acompletion(model, messages, tools, **kwargs)


def key_from(variable: str) -> dict[str, Any]:
    """Keywords for a LiteLlm."""
    # ADK uploads attachments past the client, with the key that it was built with.
    key_now = os.environ.get(variable) or NO_KEY
    return {"llm_client": _KeyedClient(variable), "api_key": key_now}
