"""One call of a model: sent again if it fails in passing, and given up if it stays silent.

It sits beneath ADK's plugins and callbacks, which see one request and its one answer. The
answer is held back until its attempt has ended, so no tool runs from a broken attempt.
"""

import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from functools import partial
from importlib import import_module
from importlib.util import find_spec

from google.adk.models import BaseLlm, Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, HttpOptions, HttpRetryOptions, Part

from ..core.events import parts_of, text_of
from .gemini_request import adapt_for_gemini, keep_new_cache
from .retry import IncompleteReply, wait_before_retry
from .silence import SilenceLimit
from .tool_declarations import ToolDeclarations

DEFAULT_TIMEOUT = 300.0
Responses = AsyncGenerator[LlmResponse, None]
# It takes the request, and a function that makes one attempt.
Interceptor = Callable[[LlmRequest, Callable[[], Responses]], Responses]


async def call_model(
    model: BaseLlm,
    request: LlmRequest,
    *,
    stream: bool,
    timeout: float,
    node: str,
    interceptors: Sequence[Interceptor],
) -> Responses:
    """Gives the pieces of a streamed reply, and then the whole of it."""
    silence = SilenceLimit(node, model.model, timeout)
    attempt: Callable[[], Responses] = _Call(model, request, stream, silence).attempt
    for interceptor in interceptors:
        attempt = partial(interceptor, request, attempt)
    streamed, failures = _Streamed(), 0
    while True:
        began, whole = time.monotonic(), LlmResponse()
        try:
            async with aclosing(attempt()) as responses:
                async for response in responses:
                    if not response.partial:
                        whole = response
                    elif piece := streamed.new_part_of(response):
                        yield piece
        except Exception as error:
            failures += 1
            seconds_lost = time.monotonic() - began
            if not await wait_before_retry(error, failures, node, seconds_lost):
                raise
            streamed.start_again()
        else:
            yield whole
            return


class _Call:
    """A request in the form that its provider accepts, and the attempts at sending it."""

    def __init__(
        self, model: BaseLlm, request: LlmRequest, stream: bool, silence: SilenceLimit
    ) -> None:
        self._model, self._stream, self._silence = _adapted(model), stream, silence
        self._request = _copy_of(request)
        self._tools = ToolDeclarations(self._request, isinstance(model, Gemini))
        if isinstance(model, Gemini):
            adapt_for_gemini(self._request)

    async def attempt(self) -> Responses:
        """Gives the pieces as they come, and then one whole response."""
        # ADK's clients change a request in place: caching takes out its instruction.
        sent = _copy_of(self._request)
        sent.config.http_options = self._http_options()
        wholes = []
        try:
            responses = self._model.generate_content_async(sent, self._stream)
            async with aclosing(responses):
                while response := await self._silence.next_of(responses):
                    self._tools.restore_names(response)
                    if response.partial:
                        # The whole reply has it too, and may yet be asked for again.
                        response.error_code = response.error_message = None
                        yield response
                    else:
                        wholes.append(response)
            whole = _merged(wholes)
            if self._is_cut(whole):
                raise IncompleteReply("the stream ended before the reply was complete")
        except Exception:
            if isinstance(self._model, Gemini):
                keep_new_cache(self._model, self._request, sent)
            raise
        yield whole

    def _http_options(self) -> HttpOptions:
        options = (self._request.config.http_options or HttpOptions()).model_copy()
        # Some clients retry by themselves, which would multiply our attempts.
        options.retry_options = HttpRetryOptions(attempts=0)
        # LiteLLM's own limit must not come first. Gemini's would cut a long stream.
        if not (options.timeout or isinstance(self._model, Gemini)):
            options.timeout = round(max(600, 2 * self._silence.seconds) * 1000)
        return options

    def _is_cut(self, whole: LlmResponse) -> bool:
        """A model of the user's own need not say why it has finished, as Gemini does."""
        has_ending = whole.finish_reason or whole.error_code
        return self._stream and isinstance(self._model, Gemini) and not has_ending


class _Streamed:
    """Keeps a retry from streaming the text that an earlier attempt has streamed."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._is_retry = False
        # What this attempt has yet to say again. None once it has said something else.
        self._to_repeat: str | None = ""

    def start_again(self) -> None:
        self._is_retry, self._to_repeat = bool(self._texts), "".join(self._texts)

    def new_part_of(self, piece: LlmResponse) -> LlmResponse | None:
        """A retry goes on streaming only if it begins with the same words."""
        text, expected = text_of(piece.content), self._to_repeat
        if self._is_retry and not text:
            return None
        if expected == "":
            self._texts.append(text)
            return piece
        if expected is None or not (
            expected.startswith(text) or text.startswith(expected)
        ):
            self._to_repeat = None
            return None
        self._to_repeat, rest = expected[len(text) :], text[len(expected) :]
        if not rest:
            return None
        self._texts.append(rest)
        content = Content(role="model", parts=[Part(text=rest)])
        return piece.model_copy(update={"content": content})


def _adapted(model: BaseLlm) -> BaseLlm:
    """Only a package that was built with a LiteLlm has the module that adapts one."""
    if type(model).__module__ != "google.adk.models.lite_llm":
        return model
    module = f"{__package__}.litellm_model"
    return import_module(module).adapted(model) if find_spec(module) else model


def _copy_of(request: LlmRequest) -> LlmRequest:
    """The copy has its own settings and list of messages, but shares the messages."""
    return request.model_copy(
        update={"config": request.config.model_copy(), "contents": [*request.contents]}
    )


def _merged(wholes: list[LlmResponse]) -> LlmResponse:
    """A client may give the text of a reply and its tool calls as two responses."""
    if len(wholes) == 1:
        return wholes[0]
    fields = {
        name: value for whole in wholes for name, value in whole if value is not None
    }
    if parts := [part for whole in wholes for part in parts_of(whole.content)]:
        fields["content"] = Content(role="model", parts=parts)
    return LlmResponse().model_copy(update=fields)
