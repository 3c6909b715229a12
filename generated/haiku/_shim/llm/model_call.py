"""One call of a model, which is retried after a transient error and has a timeout.

It sits beneath ADK's plugins and callbacks, which see one request and its one answer. The
answer is held back until its attempt has ended, so no tool runs from a broken attempt.
"""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import Any

from google.adk.models import BaseLlm, Gemini
from google.adk.models.cache_metadata import CacheMetadata
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, HttpOptions, HttpRetryOptions, Part

from ..adk_compat import cache_fingerprint
from ..adk_compat.gemini import with_shared_client
from ..core.events import parts_of, text_of
from ..core.features import Extensible
from .provider_requests import ToolDeclarations, adapt_for_gemini
from .retry import IncompleteReply, wait_before_retry

DEFAULT_TIMEOUT = 300.0
# A model's silence is logged after so many seconds, and again at each doubling.
FIRST_NOTICE = 15.0

_log = logging.getLogger("canvasc")
# This is when each model was last reported. A batch may wait for it a hundred times over.
_last_notice: dict[str, float] = {}

Responses = AsyncGenerator[LlmResponse, None]
# An interceptor takes the model, the request, and a function that makes one attempt.
Interceptor = Callable[[BaseLlm, LlmRequest, Callable[[], Responses]], Responses]


@dataclass(frozen=True)
class SilenceLimit:
    """Gives up on a model that stays silent, and logs meanwhile what is waited for."""

    node: str
    model: str
    seconds: float

    async def next_of(
        self, responses: AsyncIterator[LlmResponse]
    ) -> LlmResponse | None:
        """Waits for the next response, and gives None at their end.

        The silence is counted in ticks of the event loop. While the loop is blocked, as
        by importing LiteLLM or by a slow tool, nothing that the model says can be heard.
        """
        clock = asyncio.timeout(None)
        ticker = _Ticker(self, clock)
        try:
            async with clock:
                return await anext(responses, None)
        except TimeoutError:
            if not clock.expired():
                raise
            raise IncompleteReply(
                f"the model timed out: it was silent for {self.seconds:g} s "
                "(modelConfig.timeout)"
            ) from None
        finally:
            ticker.timer.cancel()

    def report(self, silent: float) -> None:
        now = time.monotonic()
        last = _last_notice.get(self.model)
        if last is None or now - last >= FIRST_NOTICE / 2:
            _last_notice[self.model] = now
            _log.warning(
                "%s is waiting for %s, which has been silent for %.0f s (timeout: %g s)",
                self.node,
                self.model,
                silent,
                self.seconds,
            )


class _Ticker:
    """Counts one silence until its timer is cancelled, and lets the clock run out."""

    def __init__(self, limit: SilenceLimit, clock: asyncio.Timeout) -> None:
        self._limit, self._clock = limit, clock
        self._loop, self._step = asyncio.get_running_loop(), min(1.0, limit.seconds / 8)
        self._silent, self._notice_at = 0.0, FIRST_NOTICE
        self.timer = self._loop.call_later(self._step, self._tick)

    def _tick(self) -> None:
        self._silent += self._step
        if self._silent >= self._limit.seconds:
            self._clock.reschedule(self._loop.time())
            return
        if self._silent >= self._notice_at:
            self._limit.report(self._silent)
            self._notice_at *= 2
        self.timer = self._loop.call_later(self._step, self._tick)


class RetriedCall(Extensible):
    """An agent's call of its model, with as many attempts as that takes."""

    def __init__(self, agent: Any, request: LlmRequest, stream: bool) -> None:
        self.agent, self.request, self._stream = agent, request, stream
        self.failures = 0
        self._calls: dict[int, ModelCall] = {}

    async def responses(self) -> Responses:
        """Yields the pieces of a streamed reply, and then the whole of it."""
        streamed = _Streamed()
        while True:
            began, whole = time.monotonic(), LlmResponse()
            try:
                async with aclosing(self.attempt()) as responses:
                    async for response in responses:
                        if not response.partial:
                            whole = response
                        elif piece := streamed.new_part_of(response):
                            yield piece
            except Exception as error:  # noqa: BLE001 - `recover` raises it
                await self.recover(error, time.monotonic() - began)
                streamed.start_again()
            else:
                yield whole
                return

    def attempt(self) -> Responses:
        timeout = self.agent.canvasc_options.timeout
        return self.attempt_with(self.agent.canonical_model, self.request, timeout)

    def attempt_with(
        self, model: BaseLlm, request: LlmRequest, timeout: float
    ) -> Responses:
        if id(model) not in self._calls:
            silence = SilenceLimit(self.agent.name, model.model, timeout)
            kind = ModelCall.with_features(model)
            self._calls[id(model)] = kind(model, request, self._stream, silence)
        attempt: Callable[[], Responses] = partial(self.send, self._calls[id(model)])
        for interceptor in self.agent.canvasc_interceptors:
            attempt = partial(interceptor, model, request, attempt)
        return attempt()

    def send(self, call: "ModelCall") -> Responses:
        """Makes an attempt that no interceptor has answered."""
        return call.attempt()

    async def recover(self, error: Exception, seconds_lost: float) -> None:
        """Waits until the next attempt is due, or raises the error if none is."""
        self.failures += 1
        node = self.agent.name
        if not await wait_before_retry(error, self.failures, node, seconds_lost):
            raise error


class ModelCall(Extensible):
    """A request in the form that its provider accepts, and the attempts at sending it."""

    def __init__(
        self, model: BaseLlm, request: LlmRequest, stream: bool, silence: SilenceLimit
    ) -> None:
        self._model = with_shared_client(model)
        self._stream, self._silence = stream, silence
        self._request = _copy_of(request)
        self._tools = ToolDeclarations(self._request, isinstance(model, Gemini))
        if isinstance(model, Gemini):
            adapt_for_gemini(self._request)

    async def attempt(self) -> Responses:
        """Yields the pieces as they come, and then one whole response."""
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
                _keep_new_cache(self._model, self._request, sent)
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
        """Says whether a stream has ended early. Only Gemini always gives a finish reason."""
        has_ending = whole.finish_reason or whole.error_code
        return self._stream and isinstance(self._model, Gemini) and not has_ending


class _Streamed:
    """Keeps a retry from streaming the text that an earlier attempt has streamed."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._is_retry = False
        # This attempt has yet to say this again. It is None once it has said something else.
        self._to_repeat: str | None = ""

    def start_again(self) -> None:
        self._is_retry, self._to_repeat = bool(self._texts), "".join(self._texts)

    def new_part_of(self, piece: LlmResponse) -> LlmResponse | None:
        """Returns what is new in the piece. A retry that says other words streams no more."""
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


def _keep_new_cache(model: Gemini, request: LlmRequest, sent: LlmRequest) -> None:
    """Lets the next attempt use the cache that ADK has made for one that failed.

    ADK reports a cache only with a reply. Each retry would make another, and pay for it.
    """
    name, known = sent.config.cached_content, request.cache_metadata
    if not (name and known and request.cache_config):
        return
    if name in (known.cache_name, request.config.cached_content):
        return
    now, cached = time.time(), len(request.contents) - len(sent.contents)
    request.cache_metadata = CacheMetadata(
        cache_name=name,
        created_at=now,
        expire_time=now + request.cache_config.ttl_seconds,
        invocations_used=1,
        contents_count=cached,
        fingerprint=cache_fingerprint(model, request, cached),
    )


def _copy_of(request: LlmRequest) -> LlmRequest:
    """Makes a copy with its own settings and list of messages, which shares the messages."""
    return request.model_copy(
        update={"config": request.config.model_copy(), "contents": [*request.contents]}
    )


def _merged(wholes: list[LlmResponse]) -> LlmResponse:
    """Makes one response of several. A client may give text and tool calls apart."""
    if len(wholes) == 1:
        return wholes[0]
    fields = {
        name: value for whole in wholes for name, value in whole if value is not None
    }
    if parts := [part for whole in wholes for part in parts_of(whole.content)]:
        fields["content"] = Content(role="model", parts=parts)
    return LlmResponse().model_copy(update=fields)
