"""The one exception that stops a run, and the names that it gives to nodes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from .redaction import redact_error, redacted

HAND_WRITTEN_CANNOT_WAIT = (
    "it asks for a person, and only a `human` node or an `llm` node's tool can wait "
    "for one"
)


class WorkflowError(Exception):
    """A run cannot go on. The message says where and why."""


class Unusable(Exception):
    """A value cannot be used. `blamed_on` adds the node to the message."""


@cache
def manifest() -> dict[str, Any]:
    return dict(json.loads((Path(__file__).parents[2] / "manifest.json").read_bytes()))


def node_ids() -> dict[str, str]:
    ids: dict[str, str] = manifest()["nodes"]
    return ids


def node_id(agent_name: str) -> str:
    """Returns the id on the canvas of the node that an agent was made from."""
    return node_ids().get(agent_name, agent_name)


def title_of(agent_name: str) -> str:
    """Returns the label and the id of the drawn node that an agent stands for."""
    titles: dict[str, str] = manifest().get("titles", {})
    return titles.get(agent_name, agent_name)


def failure(agent_name: str, cause: str) -> WorkflowError:
    who = title_of(agent_name)
    return WorkflowError(f"{who} failed: {redacted(cause)}")


def summarise(error: Exception, summary: str) -> None:
    """Gives the run's failure its first words. Callbacks still get the error as it is."""
    vars(error)["canvasc_summary"] = summary


def explained(agent_name: str, error: BaseException) -> WorkflowError:
    """Turns any exception into the failure of an agent, with no secret in it."""
    # The caller may go on to raise it, or to name it as a cause.
    redact_error(error)
    # A task group wraps what failed in it, and its own message says nothing of that.
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, WorkflowError):
        return error
    kind = "" if isinstance(error, Unusable) else f"{type(error).__name__}: "
    cause = f"{kind}{error}"
    if summary := vars(error).get("canvasc_summary"):
        is_quoted = str(error) and str(error) in summary
        cause = summary if is_quoted else f"{summary}: {cause}"
    return failure(agent_name, cause)


@contextmanager
def blamed_on(agent_name: str, *unblamed: type[Exception]) -> Iterator[None]:
    """Reports whatever goes wrong inside as a failure of this agent, but for `unblamed`."""
    try:
        yield
    except WorkflowError as error:
        redact_error(error)
        raise
    except unblamed:
        raise
    except Unusable as error:
        raise explained(agent_name, error) from None
    except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the cause
        raise explained(agent_name, error) from redact_error(error)
