"""Decides whether a failed call of a model is made again, and after how long.

The clients raise the errors of several HTTP libraries, not all of which are installed.
So an error is known by the names of its classes, and by those of its causes.
"""

import asyncio
import logging
import random
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from ..core.clocks import back_off_factor
from ..core.errors import Unusable, summarise

# These are the seconds before the second attempt, the third, and so on.
BACK_OFF = [0.5, 1.0, 2.0, 4.0]
# If a provider asks for a longer wait than this, the call fails at once.
LONGEST_DELAY = 3600.0
# A retry that costs this many seconds is logged.
NOTICEABLE_DELAY = 3.0

_log = logging.getLogger("canvasc")

_UNREACHABLE = "the provider could not be reached"
_DROPPED = "the connection was dropped"
_UNREADABLE = "the reply was broken off"
# The first class that is found among an error's causes describes it.
_CAUSES = {
    "ClientConnectorError": _UNREACHABLE,
    "ConnectionRefusedError": _UNREACHABLE,
    "ConnectionError": _DROPPED,
    "ClientConnectionError": _DROPPED,
    "ClientPayloadError": _DROPPED,
    "ConnectError": _UNREACHABLE,
    "TimeoutError": "the connection timed out",
    "TransportError": _DROPPED,
    "JSONDecodeError": _UNREADABLE,
    "UnknownApiResponseError": _UNREADABLE,
    "MidStreamFallbackError": _UNREADABLE,
}
# These can come with a status that otherwise means "try again", but a retry is no use.
_PERMANENT = {
    "insufficient_quota": "the account has no quota left",
    "Request too large for": "the request is larger than the account's rate limit",
    "ContextWindowExceededError|context_length_exceeded|exceeds the context length": (
        "the prompt does not fit the model's context window"
    ),
}
# Google's RetryInfo. Each client quotes the body of the error in its own way.
_RETRY_INFO = re.compile(r"retryDelay\W+([0-9]+(?:\.[0-9]+)?)s")


class IncompleteReply(Unusable):
    """The model went silent, or its stream ended early. The client saw no fault."""


async def wait_before_retry(
    error: Exception, failures: int, node: str, seconds_lost: float
) -> bool:
    """Waits and returns True if the call is to be retried. If not, it notes why on the error."""
    cause, delay = transient_cause(error), requested_delay(error)
    if not cause:
        summarise(error, permanent_cause(error))
        return False
    if delay > LONGEST_DELAY:
        summarise(
            error,
            f"{cause}, and the provider asks for a wait of {delay:.0f} s, which is more "
            f"than the limit of {LONGEST_DELAY:.0f} s",
        )
        return False
    attempts = len(BACK_OFF) + 1
    if failures == attempts:
        summarise(error, f"after {attempts} attempts, {cause}")
        return False
    # The jitter keeps parallel branches from coming back at the same moment.
    back_off = BACK_OFF[failures - 1] * back_off_factor.get()
    wait = max(delay, back_off * random.uniform(1, 1.25))
    if seconds_lost + wait >= NOTICEABLE_DELAY:
        _log.warning(
            "warning: %s: %s. Waiting %.0f s%s to retry (attempt %d of %d)",
            node,
            cause,
            wait,
            ", as the provider asks," if wait == delay else "",
            failures + 1,
            attempts,
        )
    await asyncio.sleep(wait)
    return True


def is_retried(error: Exception) -> bool:
    """Says whether the call is made again, if it has an attempt left."""
    return bool(transient_cause(error)) and requested_delay(error) <= LONGEST_DELAY


def requested_delay(error: Exception) -> float:
    """Returns the seconds for which the provider has asked not to be called, or zero."""
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", None
    )
    delays = [float(seconds) for seconds in _RETRY_INFO.findall(str(error))]
    for name, value in (headers or {}).items():
        with suppress(ValueError):
            if name.lower() == "retry-after-ms":
                delays.append(float(value) / 1000)
            elif name.lower() == "retry-after":
                date = parsedate_tz(value)
                delays.append(mktime_tz(date) - time.time() if date else float(value))
    return max((delay for delay in delays if delay > 0), default=0.0)


def status_of(error: Exception) -> int | None:
    """Returns the HTTP status, which is LiteLLM's `status_code` and google-genai's `code`."""
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    return status if isinstance(status, int) else None


def is_transient_status(status: int) -> bool:
    return status in (408, 429) or status >= 500


def transient_cause(error: Exception) -> str:
    """Describes an error that is worth a retry, and returns "" for any other."""
    # Under `canvasc run --model` the class may be that of another copy of this module.
    if type(error).__name__ == IncompleteReply.__name__:
        return str(error)
    status = status_of(error) or 0
    if permanent_cause(error) or (status >= 400 and not is_transient_status(status)):
        return ""
    if status == 429:
        return "the rate limit was reached (HTTP 429)"
    classes = {kind.__name__ for link in _chain(error) for kind in type(link).__mro__}
    # LiteLLM gives a status even to a call that had no answer, so this comes first.
    for name, cause in _CAUSES.items():
        if name in classes:
            return cause
    return f"the provider failed (HTTP {status})" if is_transient_status(status) else ""


def permanent_cause(error: Exception) -> str:
    text = "\n".join(f"{type(link).__name__}: {link}" for link in _chain(error))
    for pattern, cause in _PERMANENT.items():
        if re.search(pattern, text):
            return cause
    return ""


def _chain(error: BaseException) -> list[BaseException]:
    """Lists the error, and those that it was raised in place of."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ or link.__context__
    return chain
