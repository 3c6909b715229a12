"""Says what every kind of score is given, and how what it returns becomes a number."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

from ....bsp.usage import NO_USAGE, Usage
from ....compiler.dataflow.types import Value, field_values, kinds_of
from ....service.batch.spool import Line
from ....shim.core.errors import Unusable
from ....shim.core.loose import number_in
from ....shim.core.redaction import redacted
from ..results import Score
from .columns import truth_in

# Sums of squares of larger scores could overflow.
_LARGEST = 1e100
WHAT_A_SCORE_IS = "a score is a number, a boolean, or an object with `score`"


class FinishedRun(NamedTuple):
    """This is a variant's run on a row, which is to be scored."""

    # This is the variant's place in the evaluation.
    variant: int
    repeat: int
    line: Line
    message: str
    output: Any
    state: Mapping[str, Any]


class Scored(NamedTuple):
    score: Score
    # A judge would have used this without the cache, and has really spent that.
    usage: Usage = NO_USAGE
    spent: Usage = NO_USAGE


# It returns None if the limit on cost has stopped it.
Scorer = Callable[[FinishedRun], Awaitable[Scored | None]]


def score_from(result: Any) -> Score:
    """Reads what an expression, a function or a judge has given."""
    value, reason = result, None
    if isinstance(result, Mapping) and "score" in result:
        value, reason = result["score"], result.get("reason")
        if reason is not None:
            reason = redacted(str(reason))
    number = _number_from(value)
    if number is None:
        error = f"it gave {result!r:.200}, and {WHAT_A_SCORE_IS}"
        return Score(0.0, reason, redacted(error))
    # This comparison is false for NaN too.
    if not abs(number) <= _LARGEST:
        return Score(0.0, reason, "it gave a number that is too large, or not finite")
    return Score(float(number), reason)


def failed_score(error: BaseException) -> Score:
    cause = str(error)
    if not isinstance(error, Unusable):
        cause = f"{type(error).__name__}: {cause}".removesuffix(": ")
    return Score(0.0, error=redacted(cause))


def may_be_score(values: Iterable[Value]) -> bool:
    """Says whether a result of one of these types can be a score, without being text."""
    kinds = kinds_of(values)
    return bool(kinds & {"any", "number", "boolean"} or field_values(values, "score"))


def _number_from(value: Any) -> float | None:
    if isinstance(value, str):
        number = number_in(value)
        return truth_in(value) if number is None else number
    if isinstance(value, int | float):
        return value
    # NumPy's booleans are no `Real`, and are known by having no dimensions.
    if isinstance(value, Real | Decimal) or getattr(value, "ndim", None) == 0:
        return float(value)
    return None
