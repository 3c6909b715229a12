"""Usage says how often models were called, with how many tokens, and what that cost."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

# Costs are rounded to so many places, so that a sum does not depend on its order.
_PLACES = 12


class Usage(NamedTuple):
    """The usage of one call, or the sum of several. `Usage()` is that of no call."""

    calls: int = 0
    # Tokens that were read from the provider's cache, or written to it, are included.
    input_tokens: int = 0
    # Thinking tokens are included.
    output_tokens: int = 0
    # It is in US dollars. It is None if the cost of any of the calls is not known.
    cost: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":  # type: ignore[override]
        cost = None
        if self.cost is not None and other.cost is not None:
            cost = round(self.cost + other.cost, _PLACES)
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            cost,
        )

    def to_json(self) -> dict[str, Any]:
        """Returns the usage as the commands and the server report it."""
        return {
            "calls": self.calls,
            "inputTokens": self.input_tokens,
            "outputTokens": self.output_tokens,
            "cost": self.cost,
        }


NO_USAGE = Usage()
# canvasc 0.1.0 stored no usage, so this stands for what its runs have spent.
UNKNOWN_USAGE = Usage(cost=None)


def total_of(usages: Iterable[Usage]) -> Usage:
    return sum(usages, NO_USAGE)


def stored_usage(fields: Sequence[Any] | None) -> Usage:
    """Reads a usage that has been through JSON, where it is a list of its fields."""
    return UNKNOWN_USAGE if fields is None else Usage(*fields)
