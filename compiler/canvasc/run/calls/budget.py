"""A budget counts what several runs spend together, and stops their calls at a limit.

A call's cost is known only when it ends. So a call waits while those in flight may use up
what is left, each being taken to cost as much as the dearest of its kind so far.
"""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, aclosing

from ...bsp.usage import NO_USAGE, Usage, cost_text
from ...errors import CostLimitReached
from ...shim.core.setup_faults import COST_LIMIT
from .interceptors import ModelCall, Responses, Send
from .metering import note_stop

# The calls of one node to one model are of a kind, and tend to cost alike.
_Kind = tuple[str, str]


class Budget:
    """`limit` is in US dollars. With None, it only counts."""

    def __init__(self, limit: float | None) -> None:
        self.limit, self.spent = limit, NO_USAGE
        # Whether it has refused a call.
        self.has_stopped = False
        # This is what counts against the limit. It has an estimate for an unknown cost.
        self._charged, self._dearest_call = 0.0, 0.0
        self._is_blind = False
        self._dearest: dict[_Kind, float] = {}
        self._in_flight: Counter[_Kind] = Counter()
        self._waiting: list[asyncio.Event] = []
        # Documents are embedded in threads.
        self._adding = threading.Lock()

    @property
    def stop_message(self) -> str:
        limit, spent = cost_text(self.limit), cost_text(self._charged)
        if self._is_blind:
            return f"{COST_LIMIT} of {limit}: a model has not said what its call cost"
        about = "about " if self.spent.cost is None else ""
        return f"{COST_LIMIT} of {limit}, after spending {about}{spent}"

    def add(self, node: str, usage: Usage) -> None:
        """Listens to the meter around each run."""
        with self._adding:
            self.spent += usage
            cost = self._dearest_call if usage.cost is None else usage.cost
            self._is_blind |= usage.cost is None and not self._dearest_call
            self._dearest_call = max(self._dearest_call, cost)
            self._charged = round(self._charged + cost, 12)

    def check(self) -> None:
        """Raises CostLimitReached if no call may start."""
        if self.limit is not None and (self._is_blind or self._charged >= self.limit):
            self.has_stopped = True
            note_stop(self.stop_message)
            raise CostLimitReached(self.stop_message)

    async def intercept(
        self,
        queueing: Callable[[], AbstractContextManager[None]],
        call: ModelCall,
        send: Send,
    ) -> Responses:
        """`queueing` stops the package's timeouts while the call waits."""
        kind = call.node, call.model.model
        # A call is refused only once none is in flight, so a stop cancels none.
        while self._in_flight and not self._has_room_for(kind):
            self._waiting.append(call_ended := asyncio.Event())
            with queueing():
                await call_ended.wait()
        self.check()
        self._in_flight[kind] += 1
        try:
            async with aclosing(send()) as responses:
                async for response in responses:
                    yield response
        finally:
            self._end(kind, call.receipt.usage)

    def _has_room_for(self, kind: _Kind) -> bool:
        assert self.limit is not None
        is_unmeasured = kind in self._in_flight and kind not in self._dearest
        if is_unmeasured or self._is_blind or not self._dearest:
            return False
        reserved = sum(
            calls * self._dearest.get(other, self._dearest_call)
            for other, calls in self._in_flight.items()
        )
        return self._charged + reserved < self.limit

    def _end(self, kind: _Kind, usage: Usage) -> None:
        self._in_flight -= Counter([kind])
        if usage.calls:
            cost = self._dearest_call if usage.cost is None else usage.cost
            self._dearest[kind] = max(self._dearest.get(kind, 0), cost)
        for waiter in self._waiting:
            waiter.set()
        self._waiting.clear()
