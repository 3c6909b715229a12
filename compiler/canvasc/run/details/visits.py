"""A visit collects what one run of a node does: its requests, prints and failure.

Each step of the scheduler is a visit. So is each agent that ADK runs inside a step, such
as one attempt of a node, or a node that a model calls as a tool.
"""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from ...bsp.usage import NO_USAGE, Usage

# A visit keeps so many characters of what it prints, and of a request's body.
MOST_CHARACTERS = 20_000
# It collects these too, so that the limit cuts no secret in half before it is redacted.
_MARGIN = 5_000
_USER_CODE = "/user_code/"

Redact = Callable[[str], str]


@dataclass(eq=False, slots=True)
class Visit:
    # This is the name of the agent.
    agent: str
    redact: Redact
    # All the visits of one step share this, in which they keep what they have in common.
    shared: dict[str, Any]
    # These are stored as they are.
    facts: dict[str, Any] = field(default_factory=dict)
    requests: list[dict[str, Any]] = field(default_factory=list)
    inner: list["Visit"] = field(default_factory=list)
    # This has the calls that are none of `requests`, such as those of an embedding model.
    usage: Usage = NO_USAGE
    printed: list[tuple[str, str]] = field(default_factory=list)
    printed_length: int = 0

    def begin_inner(self, agent: str) -> "Visit":
        visit = Visit(agent, self.redact, self.shared)
        self.inner.append(visit)
        return visit

    def add_print(self, stream: str, text: str) -> None:
        """Takes a piece of output, from any thread."""
        room = MOST_CHARACTERS + _MARGIN - self.printed_length
        if room > 0:
            self.printed.append((stream, text[:room]))
        self.printed_length += len(text)

    def fault_json(self, message: str, error: BaseException) -> dict[str, str]:
        fault = {"error": self.redact(message)}
        if frames := _user_traceback(error):
            fault["traceback"] = self.redact(frames)
        return fault

    def to_json(self) -> dict[str, Any]:
        """Returns only the fields that have something, so most quick steps have none."""
        fields = dict(self.facts)
        if self.requests:
            fields["requests"] = self.requests
        if self.inner:
            fields["inner"] = [{"agent": v.agent, **v.to_json()} for v in self.inner]
        if self.usage is not NO_USAGE:
            fields["usage"] = self.usage
        if self.printed:
            fields["printed"] = self._printed_json()
        return fields

    def _printed_json(self) -> list[tuple[str, str]]:
        joined: list[tuple[str, list[str]]] = []
        for stream, text in list(self.printed):
            if not joined or joined[-1][0] != stream:
                joined.append((stream, []))
            joined[-1][1].append(text)
        kept, room = [], MOST_CHARACTERS
        for stream, pieces in joined:
            text = "".join(pieces)
            if room > 0:
                kept.append((stream, self.redact(text)[:room]))
            room -= len(text)
        if (excess := self.printed_length - MOST_CHARACTERS) > 0:
            kept.append(("cut", f"{excess:,} more characters were not kept."))
        return kept


current_visit: ContextVar[Visit | None] = ContextVar("visit", default=None)


@contextmanager
def inside(visit: Visit | None) -> Iterator[None]:
    token = current_visit.set(visit)
    try:
        yield
    finally:
        current_visit.reset(token)


def snapshot(value: Any) -> Any:
    """Returns a copy as JSON data, which no later change to the value can reach."""
    try:
        return to_jsonable_python(value, fallback=repr, bytes_mode="base64")
    except ValueError:
        # It has half of a surrogate pair in a name, or contains itself.
        return ascii(value)


def hide_in_details(redact: Redact) -> None:
    """Has the current visit, and those that begin inside it, redact with this too."""
    if visit := current_visit.get():
        usual = visit.redact
        visit.redact = lambda text: usual(redact(text))


def note_arguments(arguments: dict[str, Any]) -> None:
    if arguments and (visit := current_visit.get()):
        visit.facts["arguments"] = snapshot(arguments)


def note_tool_failure(tool: str, error: BaseException) -> None:
    if visit := current_visit.get():
        message = f"The tool `{tool}` failed: {type(error).__name__}: {error}"
        visit.facts.setdefault("faults", []).append(visit.fault_json(message, error))


def count_usage(node: str, usage: Usage) -> None:
    """Adds a call that has ended to the request that made it, or else to the visit."""
    if not (visit := current_visit.get()):
        return
    if visit.requests and visit.requests[-1].keys().isdisjoint(("reply", "error")):
        request = visit.requests[-1]
        request["usage"] = request.get("usage", NO_USAGE) + usage
    else:
        visit.usage += usage


def _user_traceback(error: BaseException) -> str:
    """Returns the traceback of the user's own code, or nothing if that raised no error."""
    first = None
    chain = [traceback.TracebackException.from_exception(error, lookup_lines=False)]
    for link in chain:
        frames = [f for f in link.stack if _USER_CODE in Path(f.filename).as_posix()]
        link.stack[:] = map(_as_written, frames)
        if frames and not first:
            first = link
        chain += filter(None, [link.__cause__ or link.__context__])
        chain += link.exceptions or ()
    return "".join(first.format()).rstrip() if first else ""


def _as_written(frame: traceback.FrameSummary) -> traceback.FrameSummary:
    """Names the user's file, of which the package has a copy with the same lines."""
    path = Path(frame.filename).as_posix().rpartition(_USER_CODE)[2]
    return traceback.FrameSummary(path, frame.lineno, frame.name, line=frame.line)
