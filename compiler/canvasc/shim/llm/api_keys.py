"""Reads the API keys that a canvas names by environment variable.

They are read when a model is called, so a package imports without them. Where a client
is given no key it falls back on the provider's usual one, which must never go to a
server of the canvas's choosing; such a client is given `NO_KEY`.
"""

import os
from collections.abc import AsyncGenerator
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

from ..adk_compat.gemini import SharedGemini
from ..core.errors import Unusable
from ..core.redaction import key_variables

NO_KEY = "no-key"


def read_key(variable: str) -> str:
    if key := os.environ.get(variable, "").strip():
        return key
    raise Unusable(f"the environment variable {variable} (its API key) is not set")


class KeyedGemini(SharedGemini):
    """A Gemini that is given the key in this variable, and no other credentials."""

    api_key_env_var: str | None = None

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        if self.api_key_env_var:
            key_variables.add(self.api_key_env_var)

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        key = read_key(self.api_key_env_var) if self.api_key_env_var else NO_KEY
        # In enterprise mode the client would send the user's Google Cloud token.
        self.client_kwargs = {"api_key": key, "enterprise": False}
        async for response in super().generate_content_async(llm_request, stream):
            yield response
