"""Gives Gemini the key in a named environment variable, and no other credentials."""

from collections.abc import AsyncGenerator
from typing import Any

from google.adk.models import Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

from ..core.redaction import key_variables
from .api_keys import NO_KEY, read_key


class KeyedGemini(Gemini):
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
