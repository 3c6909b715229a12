"""Remembers which models are down, so that the nodes of a process do not each find out."""

import time
from collections.abc import Hashable
from dataclasses import dataclass

from .retry import permanent_cause, requested_delay, status_of, transient_cause

# A model that has failed is passed over for so many seconds, unless it asks for longer.
COOL_DOWN = 30.0


@dataclass
class Outage:
    cause: str
    # Until this time, other models are asked first.
    avoided_until: float
    # The provider has asked not to be called before this time.
    paused_until: float

    @property
    def pause_left(self) -> float:
        return max(0.0, self.paused_until - time.monotonic())


# Each is listed under its model's name, address and key, as quotas go by all three.
outages: dict[Hashable, Outage] = {}


def unavailability(error: Exception) -> str:
    """Says why the model is down or rate-limited. It gives "" for a fault in the request."""
    if cause := transient_cause(error):
        return cause
    # A spent quota is not worth a retry, but another model may well answer.
    return permanent_cause(error) if status_of(error) == 429 else ""


def note_outage(model: Hashable, cause: str, error: Exception) -> bool:
    """Notes that the model has failed, and returns whether that is news."""
    now, delay, is_news = time.monotonic(), requested_delay(error), model not in outages
    outages[model] = Outage(cause, now + max(COOL_DOWN, delay), now + delay)
    return is_news


def is_avoided(model: Hashable) -> bool:
    return model in outages and outages[model].avoided_until > time.monotonic()


def note_trial(model: Hashable) -> None:
    """Lets one call find out whether a model is back, while the others go on avoiding it."""
    if outage := outages.get(model):
        outage.avoided_until = max(outage.avoided_until, time.monotonic() + COOL_DOWN)
