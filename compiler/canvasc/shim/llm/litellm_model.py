"""Makes a stock LiteLlm send what its provider accepts, and report how a reply ended.

LiteLLM ends a broken stream as if it were whole, and ADK takes a refusal for an empty
reply. Both are seen here, in a client that stands between the two for one call.
"""

from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from google.adk.models import BaseLlm
from google.adk.models.lite_llm import LiteLlm, LiteLLMClient
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai.types import FinishReason

from ..adk_compat import become
from ..adk_compat.lite_llm import (
    LITELLM_RUNS_NO_TOOLS,
    has_finish_reason,
    has_usage,
    single_litellm_attempt,
    watch_litellm_chunks,
)
from .claude_thinking import drop_stale_thoughts, mark_thoughts
from .litellm_schemas import adapt_reply_schema, complete_tool_schemas
from .litellm_settings import adapt_sampling, refused_setting, size_ollama_context
from .model_call import ModelCall, SilenceLimit
from .provider_requests import Schema, json_schema_of
from .retry import IncompleteReply

# This has the settings that were refused, by the model and all that may be the reason.
_refused: defaultdict[str, set[str]] = defaultdict(set)


class LiteLlmCall(ModelCall):
    """A call of a stock LiteLlm, which is adapted first."""

    @classmethod
    def applies_to(cls, model: BaseLlm) -> bool:
        return type(model) is LiteLlm

    def __init__(
        self, model: LiteLlm, request: LlmRequest, stream: bool, silence: SilenceLimit
    ) -> None:
        super().__init__(adapted(model), request, stream, silence)


def adapted(model: LiteLlm) -> LiteLlm:
    """Returns a copy of the model whose calls go through `_Client`."""
    copy = model.model_copy()
    become(copy, _AdaptedLiteLlm)
    return copy


class _AdaptedLiteLlm(LiteLlm):
    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        is_claude = "claude" in (llm_request.model or self.model).lower()
        if is_claude:
            drop_stale_thoughts(llm_request)
        schema = json_schema_of(llm_request.config.response_schema)
        client = _Client(self.llm_client, schema)
        model = self.model_copy(update={"llm_client": client})
        responses = LiteLlm.generate_content_async(model, llm_request, stream)
        async with aclosing(client), aclosing(responses):
            async for response in responses:
                if not response.partial:
                    client.correct_ending(response)
                    if is_claude:
                        mark_thoughts(response, llm_request)
                yield response


class _Client(LiteLLMClient):
    """Adapts one attempt at one call, and watches how its reply ends."""

    def __init__(self, inner: LiteLLMClient, schema: Schema | None) -> None:
        self._inner, self._schema = inner, schema
        self._stream: Any = None
        self._refusal = ""
        self._is_malformed = False

    async def acompletion(
        self, model: Any, messages: Any, tools: Any, **kwargs: Any
    ) -> Any:
        # ADK has imported it by now. Doing so with this module would take seconds.
        import litellm

        # It would print two lines of advice at each failure, even if a retry succeeds.
        litellm.suppress_debug_info = True
        complete_tool_schemas(tools or [])
        response = await self._send(
            {"model": model, "messages": messages, "tools": tools, **kwargs}
        )
        if isinstance(response, litellm.CustomStreamWrapper):
            self._stream = response
            watch_litellm_chunks(response, self._read_chunk)
            return self._chunks()
        if isinstance(response, litellm.ModelResponse) and response.choices:
            self._read_choice(response.choices[0])
        return response

    async def aclose(self) -> None:
        if self._stream:
            await self._stream.aclose()

    def correct_ending(self, response: LlmResponse) -> None:
        if self._refusal:
            response.error_code = response.finish_reason = FinishReason.SAFETY
            response.error_message = self._refusal
        elif self._is_malformed:
            response.finish_reason = FinishReason.MALFORMED_FUNCTION_CALL
            response.error_code = response.finish_reason

    async def _send(self, given: dict[str, Any]) -> Any:
        """Sends the request, and again without a setting that the model refuses."""
        reasons = [given.get(name) for name in ("api_base", "temperature", "top_p")]
        refused = _refused[repr([given["model"], *reasons, self._schema])]
        while True:
            arguments = given | LITELLM_RUNS_NO_TOOLS
            adapt_sampling(arguments, refused)
            if self._schema:
                adapt_reply_schema(arguments, self._schema, refused)
            size_ollama_context(arguments)
            try:
                with single_litellm_attempt():
                    return await self._inner.acompletion(**arguments)
            except Exception as error:
                if not (setting := refused_setting(error, arguments, self._schema)):
                    raise
                refused.add(setting)

    async def _chunks(self) -> AsyncGenerator[Any, None]:
        try:
            async for chunk in self._stream:
                if getattr(chunk, "usage", None) and not has_usage(self._stream):
                    chunk.usage = None
                yield chunk
        except Exception as error:
            # LiteLLM takes an error in Ollama's stream for a fault in the request.
            if "unexpected response from Ollama" not in str(error):
                raise
            raise IncompleteReply("the stream ended with an error") from error
        if not has_finish_reason(self._stream):
            raise IncompleteReply("the stream ended before the reply was complete")

    def _read_chunk(self, chunk: Any) -> None:
        # Each provider has its own kind of chunk, and only OpenAI's can hold a refusal.
        for choice in getattr(chunk, "choices", None) or []:
            self._refusal += getattr(choice.delta, "refusal", None) or ""

    def _read_choice(self, choice: Any) -> None:
        fields = choice.message.get("provider_specific_fields") or {}
        self._refusal = fields.get("refusal") or ""
        # LiteLLM turns each of these reasons into "stop".
        fields = choice.get("provider_specific_fields") or {}
        reason = str(fields.get("native_finish_reason")).lower()
        self._is_malformed = reason == "malformed_function_call"
        if reason in ("error", "network_error"):
            raise IncompleteReply("the reply ended with an error")
