"""Logs why the database or Temporal cannot be used, and tells callers no more than that."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from temporalio.client import WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from ....errors import CannotRun
from ..errors import Unavailable

_log = logging.getLogger("canvasc.serve")
_P = ParamSpec("_P")
_T = TypeVar("_T")

OUTAGES = (CannotRun, RPCError, TimeoutError, WorkflowUpdateRPCTimeoutOrCancelledError)


def cause_of(outage: Exception) -> str:
    if isinstance(outage, CannotRun):
        return "; ".join(filter(None, (outage.message, outage.hint)))
    if isinstance(outage, RPCError):
        return f"cannot use Temporal: {outage.message}"
    return "Temporal has not carried out a request in time"


def refusing_outages(
    method: Callable[_P, Coroutine[Any, Any, _T]],
) -> Callable[_P, Coroutine[Any, Any, _T]]:
    """Makes a method that serves a caller raise `Unavailable` for an outage."""

    @wraps(method)
    async def refusing(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        try:
            return await method(*args, **kwargs)
        except OUTAGES as outage:
            # Temporal's SDK gives one error for a timeout and for a cancelled task.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            _log.error("a request is refused: %s", cause_of(outage))
            raise Unavailable(
                "the server cannot take this request now: try again later"
            ) from None

    return refusing


@contextmanager
def logging_faults() -> Iterator[None]:
    """Logs why an activity has failed, and keeps that out of Temporal's history."""
    try:
        yield
    except OUTAGES as outage:
        _log.error("a conversation has to wait: %s", cause_of(outage))
        raise ApplicationError("the server's log has the cause") from None
    except Exception:  # noqa: BLE001 - the activity is retried
        _log.exception("a conversation has to wait")
        raise ApplicationError("the server's log has the cause") from None
