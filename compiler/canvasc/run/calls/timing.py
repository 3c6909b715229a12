"""Times each call twice: as its node has waited for it, and as its model has taken.

The difference goes to the node's meter. So the node's time can be told as it would be with
no cache and no queue, in a process that has loaded its libraries.
"""

from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from time import perf_counter

from google.adk.models import BaseLlm

from ...shim.llm.client_loading import load_clients
from .interceptors import ModelCall, Responses, Send
from .metering import Meter, current_meter
from .pricing import has_price


class _ModelClock:
    """This clock stands still while a client is loaded, which holds up every call."""

    def __init__(self) -> None:
        self._lost = 0.0

    def now(self) -> float:
        return perf_counter() - self._lost

    def load_for(self, model: BaseLlm) -> None:
        began = perf_counter()
        load_clients([model])
        has_price(model)
        self._lost += perf_counter() - began


_clock = _ModelClock()


async def time_node(call: ModelCall, send: Send) -> Responses:
    """This is outside the cache, the throttle and the budget, and lets them end first."""
    meter, began, wholes = current_meter.get(), perf_counter(), []
    try:
        async with aclosing(send()) as responses:
            async for response in responses:
                if response.partial:
                    yield response
                else:
                    wholes.append(response)
    finally:
        if meter:
            meter.extra_seconds += call.receipt.seconds - (perf_counter() - began)
    # ADK runs a reply's tools at this `yield`, and one of them may call a model.
    for whole in wholes:
        yield whole


async def time_model(call: ModelCall, send: Send) -> Responses:
    """This is next to the model, and fills in the call's receipt."""
    for model in (call.model, *(fallback.model for fallback in call.fallbacks)):
        _clock.load_for(model)
    meter, began = Meter(outer=current_meter.get()), _clock.now()
    with _inside(meter):
        responses = send()
    try:
        while True:
            with _inside(meter):
                response = await anext(responses, None)
            if response is None:
                return
            yield response
    finally:
        await responses.aclose()
        call.receipt.usage, call.receipt.seconds = meter.usage, _clock.now() - began


@contextmanager
def _inside(meter: Meter) -> Iterator[None]:
    """The block must have no `yield`, at which the meter would spread to the consumer."""
    token = current_meter.set(meter)
    try:
        yield
    finally:
        current_meter.reset(token)
