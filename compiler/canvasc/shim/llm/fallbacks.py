"""The feature for a model with `fallbacks`, which are asked at once if it is down.

ADK's FallbackModel does not serve. It does not move on after a lost connection, a silence
or a broken stream, sends each model the first one's settings, and remembers no outage.
"""

import asyncio
import copy
import logging
from collections.abc import Hashable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.set_model_response_tool import SetModelResponseTool
from google.genai.types import GenerateContentConfig, HttpOptions

from ..adk_compat.addresses import address_of
from ..core.clocks import queueing
from ..core.errors import Unusable, summarise
from ..core.events import add_notes
from .client_loading import load_clients
from .file_refusal import FileNotTaken
from .foreign_history import history_for
from .model_call import DEFAULT_TIMEOUT, ModelCall, Responses, RetriedCall
from .outages import is_avoided, note_outage, note_trial, outages, unavailability
from .retry import LONGEST_DELAY, is_retried, requested_delay, wait_before_retry

_log = logging.getLogger("canvasc")

# A fallback has its own value for each of these fields of a request's config.
_SETTINGS = (
    "temperature",
    "top_p",
    "top_k",
    "max_output_tokens",
    "stop_sequences",
    "seed",
    "thinking_config",
    "safety_settings",
)


@dataclass(frozen=True)
class Fallback:
    """A model, with its own settings, that answers in the place of a node's."""

    model: BaseLlm
    config: GenerateContentConfig = field(default_factory=GenerateContentConfig)
    # The model may be silent for so many seconds.
    timeout: float = DEFAULT_TIMEOUT

    @property
    def name(self) -> str:
        return self.model.model

    @property
    def identity(self) -> Hashable:
        """Returns the model's name, its address, and the variable that has its key."""
        client = getattr(self.model, "llm_client", self.model)
        key_variable = getattr(client, "api_key_env_var", None)
        return self.name, address_of(self.model), key_variable


class FallingBack(RetriedCall):
    """A call that goes through its models in rounds. A round counts as one attempt."""

    @classmethod
    def applies_to(cls, agent: Any) -> bool:
        # A mock, or the model of `--model`, takes the place of the fallbacks too.
        is_replaced = getattr(agent, "canvasc_model_is_replaced", False)
        return bool(agent.canvasc_options.fallbacks) and not is_replaced

    def __init__(self, agent: Any, request: LlmRequest, stream: bool) -> None:
        super().__init__(agent, request, stream)
        options = agent.canvasc_options
        first = Fallback(agent.canonical_model, timeout=options.timeout)
        self._models: list[Fallback] = [first, *options.fallbacks]
        self._current = first
        # A fallback that cannot be sent the request's files is taken off this list.
        self._usable = list(self._models)
        # These models have yet to be asked in this round, and these errors have come in it.
        self._unasked: list[Fallback] = []
        self._errors: list[Exception] = []
        self._causes: dict[Hashable, str] = {}
        for model in self._models:
            if fault := getattr(model.model, "canvasc_fault", None):
                raise Unusable(fault)

    def send(self, call: ModelCall) -> Responses:
        # Loading a fallback's client later would delay the switch to it.
        with queueing():
            load_clients(model.model for model in self._models)
        return super().send(call)

    async def attempt(self) -> Responses:
        if not self._unasked:
            self._unasked, self._errors = await self._next_round(), []
        current = self._current = self._unasked.pop(0)
        note_trial(current.identity)
        request = self._request_for(current)
        responses = self.attempt_with(current.model, request, current.timeout)
        async with aclosing(responses):
            async for response in responses:
                if not response.partial:
                    limit = request.config.max_output_tokens
                    add_notes(response, {"model": current.name, "max_tokens": limit})
                yield response
        if outages.pop(current.identity, None):
            _log.info("%s answers again", current.name)

    async def recover(self, error: Exception, seconds_lost: float) -> None:
        failed = self._current
        if isinstance(error, FileNotTaken) and failed is not self._models[0]:
            return await self._pass_over(failed, error, seconds_lost)
        if not (cause := unavailability(error)):
            outages.pop(failed.identity, None)
            if failed is not self._models[0]:
                summarise(error, f"its fallback {failed.name} failed")
                raise error
            return await super().recover(error, seconds_lost)
        self._causes[failed.identity] = cause
        self._errors.append(error)
        is_news = note_outage(failed.identity, cause, error)
        if not self._unasked:
            await self._wait_for_next_round(seconds_lost)
        elif is_news:
            message = "warning: %s: %s is down, as %s. Falling back to %s"
            next_name = self._unasked[0].name
            _log.warning(message, self.agent.name, failed.name, cause, next_name)

    async def _pass_over(
        self, fallback: Fallback, error: FileNotTaken, seconds_lost: float
    ) -> None:
        """Goes on without the fallback in this call. It is not down for other calls."""
        self._usable = [model for model in self._usable if model is not fallback]
        self._causes[fallback.identity] = str(error)
        _log.warning("warning: %s: a fallback is left out: %s", self.agent.name, error)
        if self._errors and not self._unasked:
            await self._wait_for_next_round(seconds_lost)

    async def _next_round(self) -> list[Fallback]:
        """Puts the models that are known to be down last, and leaves out those on a pause."""
        if ready := [model for model in self._usable if not _pause_left(model)]:
            return sorted(ready, key=lambda model: is_avoided(model.identity))
        soonest = min(self._usable, key=_pause_left)
        if (seconds := _pause_left(soonest)) > LONGEST_DELAY:
            raise Unusable(self._all_causes())
        message = "warning: %s: %s. Waiting %.0f s, as the provider asks"
        _log.warning(message, self.agent.name, self._all_causes(), seconds)
        await asyncio.sleep(seconds)
        return [soonest]

    async def _wait_for_next_round(self, seconds_lost: float) -> None:
        """Retries as for one model, going by the error that allows it soonest."""
        error = min(self._errors, key=lambda e: (not is_retried(e), requested_delay(e)))
        self.failures += 1
        node = self.agent.name
        if not await wait_before_retry(error, self.failures, node, seconds_lost):
            attempts = f"after {self.failures} attempts, " if self.failures > 1 else ""
            summarise(error, attempts + self._all_causes())
            raise error

    def _all_causes(self) -> str:
        causes = {model: outage.cause for model, outage in outages.items()}
        causes |= self._causes
        each = (
            f"{model.name}: {causes.get(model.identity, 'it was on a pause')}"
            for model in self._models
        )
        return f"all its models are down ({'; '.join(each)})"

    def _request_for(self, target: Fallback) -> LlmRequest:
        """Adapts the request, which ADK has built for the first model."""
        events = self.agent._run.ctx.session.events
        contents = history_for(target.model, self.request.contents, events)
        request = self.request.model_copy(update={"contents": contents})
        if target is self._models[0]:
            return request
        own = {name: getattr(target.config, name) for name in _SETTINGS}
        params = (target.config.http_options or HttpOptions()).extra_body
        options = self.request.config.http_options or HttpOptions()
        # A cache belongs to the first model, and so may a header, such as a key.
        own["http_options"] = HttpOptions(timeout=options.timeout, extra_body=params)
        own["cached_content"] = request.cache_config = request.cache_metadata = None
        request.model, request.config = (
            target.name,
            request.config.model_copy(update=own),
        )
        has_both = request.config.response_schema and request.tools_dict
        if has_both and not target.model.capabilities.output_schema_and_tools:
            _answer_through_tool(request)
        return request


def _pause_left(model: Fallback) -> float:
    outage = outages.get(model.identity)
    return outage.pause_left if outage else 0.0


def _answer_through_tool(request: LlmRequest) -> None:
    """Does what ADK does for a model that cannot have a schema beside tools."""
    config = request.config
    tool = SetModelResponseTool(config.response_schema)
    config.response_schema = config.response_mime_type = None
    config.tools = copy.deepcopy(config.tools)
    # The first model's request shares `tools_dict`, in which ADK looks for the tool.
    request.tools_dict.pop(tool.name, None)
    request.append_tools([tool])
    request.append_instructions([f"Give your final answer by calling {tool.name}."])
