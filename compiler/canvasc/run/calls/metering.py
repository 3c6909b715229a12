"""Meters add up the usage of the calls that are made inside them.

A call is counted where it leaves for the provider: in `generate_content_async` of the
model's class. A plugin would see one reply of several attempts, would not know which
fallback gave it, and would count a reply that a callback has made up. So that method is
wrapped in every subclass of `BaseLlm`. Outside a meter the wrapper changes nothing.

Every call reaches the meters through `report`. To hear of each one as it ends, open a
meter with a listener. To learn what one call has cost, open a meter around it. An
interceptor that answers in the model's place is not counted, unless it reports a usage.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any

from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest

from ...bsp.journal import Journal
from ...bsp.ledger import Ledger
from ...bsp.usage import NO_USAGE, Usage
from ...shim.llm.model_call import Responses
from .pricing import usage_of_embedding, usage_of_reply

# It takes the id of the node that has made a call, or "" if that isn't known.
CallListener = Callable[[str, Usage], None]


@dataclass(eq=False)
class Meter:
    usage: Usage = NO_USAGE
    # The calls inside it are this node's, unless a meter further in names another.
    node: str = ""
    # It is called in the thread that has made the call.
    listener: CallListener | None = None
    outer: "Meter | None" = None
    # It is called before each call inside the meter, and raises if that may not be made.
    guard: Callable[[], None] | None = None
    # This says why a guard has refused a call, if one has. Its error may have been caught.
    stop: str = ""
    # The meter of a stored run has this.
    ledger: Ledger | None = None
    # A node's own calls would have taken so much longer with no cache and no queue.
    extra_seconds: float = 0


@dataclass
class _Call:
    # A model that passes its call on to another leaves the counting to that one.
    is_passed_on: bool = False


current_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)
_current_call: ContextVar[_Call | None] = ContextVar("call", default=None)
# Documents are embedded in threads, and a step may call a model in one.
_adding = threading.Lock()


@contextmanager
def metering(
    start: Usage = NO_USAGE, node: str = "", listener: CallListener | None = None
) -> Iterator[Meter]:
    """Yields a meter of the calls inside the block. The meters around it count them too."""
    meter = Meter(start, node, listener, current_meter.get())
    token = current_meter.set(meter)
    try:
        yield meter
    finally:
        current_meter.reset(token)


@contextmanager
def metering_run(journal: Journal | None, earlier: Usage) -> Iterator[Meter]:
    """Yields the meter of a whole run, which stores each call as it ends."""
    ledger = Ledger(journal) if journal else None
    try:
        with metering(earlier, listener=ledger.add if ledger else None) as meter:
            meter.ledger = ledger
            yield meter
    finally:
        if ledger:
            ledger.close()


def current_ledger() -> Ledger | None:
    return next((meter.ledger for meter in _open_meters() if meter.ledger), None)


def check_guards() -> None:
    """Raises if no model may be called here."""
    for meter in _open_meters():
        if meter.guard:
            meter.guard()


def note_stop(message: str) -> None:
    """Tells the running node, and all around it, that a call has been refused."""
    for meter in _open_meters():
        meter.stop = message


def _open_meters() -> Iterator[Meter]:
    meter = current_meter.get()
    while meter:
        yield meter
        meter = meter.outer


def report(usage: Usage, meter: Meter | None) -> None:
    """Adds a call that has ended to the meter, and to those around it."""
    node = ""
    while meter:
        with _adding:
            meter.usage += usage
        node = node or meter.node
        if meter.listener:
            meter.listener(node, usage)
            # A step may run another workflow, whose nodes mean nothing to the outer run.
            node = ""
        meter = meter.outer


def report_embedding(model: str, url: str, tokens: int) -> None:
    """The shim calls this after each call of an embedding model."""
    if meter := current_meter.get():
        report(usage_of_embedding(model, url, tokens), meter)


async def _metered(
    model: BaseLlm, name: str, responses: Responses, is_streamed: bool, meter: Meter
) -> Responses:
    """Reports a whole reply before it is passed on, since ADK then runs its tools.

    A stream is reported at its end, as each of its counts includes the earlier ones.
    """
    call, counts = _Call(), None
    is_unreported, has_ended = False, False
    try:
        while True:
            # At a `yield` this would spread to the consumer, and so to the model's tools.
            token = _current_call.set(call)
            try:
                response = await anext(responses, None)
            finally:
                _current_call.reset(token)
            if response is None:
                return
            if not call.is_passed_on:
                counts = response.usage_metadata or counts
                is_unreported = True
                has_ended |= bool(response.finish_reason or response.error_code)
                if not (is_streamed or response.partial):
                    report(usage_of_reply(model, name, counts), meter)
                    is_unreported, counts = False, None
            yield response
    finally:
        if is_unreported:
            usage = usage_of_reply(model, name, counts)
            # A stream that has broken off may be charged for more than it has counted.
            report(usage if has_ended else usage._replace(cost=None), meter)
        await responses.aclose()


def _metering_method(original: Callable[..., Responses]) -> Callable[..., Responses]:
    @wraps(original)
    def generate_content_async(
        self: BaseLlm, llm_request: LlmRequest, *args: Any, **kwargs: Any
    ) -> Responses:
        responses = original(self, llm_request, *args, **kwargs)
        if outer_call := _current_call.get():
            outer_call.is_passed_on = True
        meter = current_meter.get()
        if not meter or getattr(self, "canvasc_is_unmetered", False):
            return responses
        check_guards()
        is_streamed = bool(args[0] if args else kwargs.get("stream"))
        name = llm_request.model or self.model
        return _metered(self, name, responses, is_streamed, meter)

    return generate_content_async


def _meter_class(model_class: Any, /, **keywords: Any) -> None:
    """Wraps the method of the class, and those of its subclasses."""
    method = model_class.generate_content_async
    if not hasattr(method, "canvasc_is_metered"):
        model_class.generate_content_async = _metering_method(method)
        model_class.generate_content_async.canvasc_is_metered = True
    for subclass in model_class.__subclasses__():
        _meter_class(subclass)


_meter_class(BaseLlm)
# Pydantic calls this for each class that is defined later, as LiteLlm and a user's are.
BaseLlm.__pydantic_init_subclass__ = classmethod(_meter_class)  # type: ignore[assignment, method-assign]
