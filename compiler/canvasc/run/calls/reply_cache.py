"""The reply cache answers a request that has been answered before, in a model's place.

A reply is stored as it comes, before its node has reviewed it. A node that refuses one
and asks again so finds both in its next run. If the node fails instead, the replies that
it had are deleted, and its next run asks the model.
"""

import asyncio
import json
from collections.abc import Callable
from contextlib import AbstractContextManager, aclosing
from functools import partial

from google.adk.agents import BaseAgent, Context, LlmAgent
from google.adk.models import BaseLlm, LlmCapabilities
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin

from ...bsp.cached_replies import CachedReplies, CachedReply, Slot
from ...bsp.usage import NO_USAGE
from ...shim.core.events import parts_of, text_of
from ...shim.core.setup_faults import is_cost_limit
from ..adk_compat import copy_with, with_capabilities_from
from .interceptors import ModelCall, Responses, Send
from .metering import current_ledger
from .recording import current_elements
from .request_digest import digest_of

_VISIT = "canvasc_cached_visit"


class ReplyCache:
    """The runs that share one make a call once, even if they want it at the same time."""

    def __init__(self) -> None:
        self.hits = 0
        # Each slot whose call is in flight has an event, which is set when that ends.
        self.in_flight: dict[Slot, asyncio.Event] = {}


class CachedVisit:
    """Uses the cache for one visit of a model's node, and remembers the replies it had."""

    def __init__(
        self,
        cache: ReplyCache,
        repeat: int,
        queueing: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """`queueing` stops the package's timeouts while a call waits for an equal one."""
        self._cache, self._repeat, self._queueing = cache, repeat, queueing
        self._used: list[tuple[CachedReplies, Slot, int | None]] = []
        self._has_last_reply = False

    def attached_to(self, agent: LlmAgent) -> LlmAgent:
        """Returns a copy of the agent, by which `FailedVisits` finds this visit."""
        model = agent.model
        if agent.output_schema and isinstance(model, BaseLlm):
            recall = partial(_capabilities_of, model.model)
            model = with_capabilities_from(model, recall)
        return copy_with(agent, model=model, **{_VISIT: self})

    async def intercept(self, call: ModelCall, send: Send) -> Responses:
        ledger = current_ledger()
        assert ledger, "the cache is in the store, so its runs are stored too"
        replies = CachedReplies(ledger.journal)
        place = json.dumps([call.node, *current_elements()])
        slot = replies.claim(digest_of(call.model, call.request, self._repeat), place)
        self._has_last_reply = False
        try:
            await self._wait_for_equal_call(slot)
            if reply := replies.read(slot):
                self._cache.hits += 1
                ledger.add_saving(call.node, reply.usage)
                call.receipt.seconds = reply.seconds
                self._note_reply(replies, slot, reply.id)
                for fields in reply.responses:
                    yield LlmResponse.model_validate(fields)
                return
            async with aclosing(self._ask(call, send, replies, slot, place)) as answer:
                async for response in answer:
                    yield response
        finally:
            if not self._has_last_reply:
                replies.release(slot)

    def fail(self, error: Exception) -> None:
        """Deletes the visit's replies, unless they are not to blame."""
        if not self._has_last_reply:
            return
        if is_cost_limit(str(error)):
            # It has stopped inside a tool, and will ask for this reply again on resuming.
            replies, slot, _ = self._used[-1]
            replies.release(slot)
            return
        for replies, slot, reply_id in self._used:
            replies.discard(slot, reply_id)

    async def _wait_for_equal_call(self, slot: Slot) -> None:
        # If that call fails, the first of those that wait makes it, and the rest wait again.
        while ended := self._cache.in_flight.get(slot):
            with self._queueing():
                await ended.wait()

    async def _ask(
        self,
        call: ModelCall,
        send: Send,
        replies: CachedReplies,
        slot: Slot,
        place: str,
    ) -> Responses:
        self._cache.in_flight[slot], wholes = asyncio.Event(), []
        try:
            async with aclosing(send()) as responses:
                async for response in responses:
                    if not response.partial:
                        wholes.append(response)
                    yield response
            if call.is_reviewed or _is_usable(wholes):
                stored = list(map(_as_json, wholes))
                reply = CachedReply(stored, call.receipt.usage, call.receipt.seconds)
                self._note_reply(replies, slot, replies.write(slot, place, reply))
        finally:
            self._cache.in_flight.pop(slot).set()

    def _note_reply(self, replies: CachedReplies, slot: Slot, id_: int | None) -> None:
        self._used.append((replies, slot, id_))
        self._has_last_reply = True


class FailedVisits(BasePlugin):
    """Takes the replies of a node that has failed out of the cache."""

    def __init__(self) -> None:
        super().__init__("canvasc_cache")

    async def on_agent_error_callback(
        self, *, agent: BaseAgent, callback_context: Context, error: Exception
    ) -> None:
        if visit := vars(agent).get(_VISIT):
            visit.fail(error)


def _capabilities_of(model: str, ask: Callable[[], LlmCapabilities]) -> LlmCapabilities:
    """Caches what a model can do, since a request with a schema and tools depends on it.

    Asking LiteLLM would take seconds, also in a run that calls no model.
    """
    ledger = current_ledger()
    assert ledger
    replies, slot = CachedReplies(ledger.journal), Slot(f"capabilities of {model}", 0)
    if known := replies.read(slot):
        return LlmCapabilities.model_validate(known.responses[0])
    capabilities = ask()
    replies.write(slot, "", CachedReply([capabilities.model_dump()], NO_USAGE, 0))
    return capabilities


def _is_usable(wholes: list[LlmResponse]) -> bool:
    """Judges the reply of a hand-written agent, which would go on with any."""
    if any(whole.error_code for whole in wholes):
        return False
    for whole in wholes:
        has_more = any(part.text is None for part in parts_of(whole.content))
        if has_more or text_of(whole.content).strip():
            return True
    return False


def _as_json(response: LlmResponse) -> object:
    # The provider's own cache, which this field names, will have expired.
    return response.model_dump(
        mode="json", exclude_none=True, exclude={"cache_metadata"}, fallback=str
    )
