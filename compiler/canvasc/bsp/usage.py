"""Usage says how often models were called, with how many tokens, and what that cost."""

from collections.abc import Iterable, Mapping, Sequence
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
    # canvasc 0.1.0 counted these, without saying which were input and which output.
    unsplit_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.unsplit_tokens

    def __add__(self, other: "Usage") -> "Usage":  # type: ignore[override]
        cost = None
        if self.cost is not None and other.cost is not None:
            cost = round(self.cost + other.cost, _PLACES)
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            cost,
            self.unsplit_tokens + other.unsplit_tokens,
        )

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> "Usage":
        """Reads what `to_json` has returned."""
        names = "calls", "inputTokens", "outputTokens", "cost"
        return Usage(*(fields[name] for name in names))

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


def cost_text(cost: float | None) -> str:
    """Gives a small cost three significant digits, so that none is rounded to nothing."""
    if cost is None:
        return "unknown"
    if not cost:
        return "$0"
    exponent = int(f"{cost:.2e}".partition("e")[2])
    return f"${cost:,.{max(2, 2 - exponent)}f}"


def stored_usage(stored: Sequence[Any] | int | None) -> Usage:
    """Reads the list that JSON makes of a usage, or the number of tokens of 0.1.0."""
    if stored is None:
        return UNKNOWN_USAGE
    if isinstance(stored, int):
        return Usage(cost=None, unsplit_tokens=stored) if stored else NO_USAGE
    return Usage(*stored)


def usage_in(fields: Mapping[str, Any]) -> Usage:
    """Reads the `usage` of a stored record, or the `tokens` that 0.1.0 put in its place."""
    return stored_usage(fields.get("usage") or fields.get("tokens", 0))
