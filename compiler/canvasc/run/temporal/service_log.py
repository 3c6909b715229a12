"""Carries ADK's memory and artifacts along with a run, as a log of the calls that changed them.

Each process has services of its own in memory, and brings them up to date from the log.
"""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from google.adk.events import Event
from google.adk.sessions import Session
from google.genai.types import Part
from pydantic import TypeAdapter

from ...bsp.texts import to_json
from ...shim.files.storage import ARTIFACT_PREFIX

# A change is the name of a service's method, and its arguments.
Change = tuple[str, dict[str, Any]]

_SERVICES = {
    "add_session_to_memory": "memory_service",
    "add_events_to_memory": "memory_service",
    "delete_memory": "memory_service",
    "save_artifact": "artifact_service",
    "delete_artifact": "artifact_service",
}
_TYPES: dict[str, Any] = {"session": Session, "events": list[Event], "artifact": Part}


async def repeat(changes: Sequence[Change], services: Mapping[str, Any]) -> None:
    """Makes the logged calls again, on these services."""
    for method, arguments in changes:
        typed = {
            name: TypeAdapter(kind).validate_json(json.dumps(arguments[name]))
            for name, kind in _TYPES.items()
            if name in arguments
        }
        await getattr(services[_SERVICES[method]], method)(**arguments | typed)


def logged(services: Mapping[str, Any]) -> list[Change]:
    """Returns a list, to which each change of the services is appended from now on."""
    changes: list[Change] = []

    async def log_call(
        name: str, method: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        returned = await method(*args, **kwargs)
        names = inspect.signature(method).parameters
        arguments = dict(zip(names, args, strict=False)) | kwargs
        if arguments.get("filename", "").startswith(ARTIFACT_PREFIX):
            # The bytes of a file go another way: see `files`.
            return returned
        if session := arguments.get("session"):
            arguments["session"] = session.model_copy(update={"state": {}})
        changes.append((name, json.loads(to_json(arguments))))
        return returned

    for name, service in _SERVICES.items():
        if method := getattr(services[service], name, None):
            object.__setattr__(services[service], name, partial(log_call, name, method))
    return changes
