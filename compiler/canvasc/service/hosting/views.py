"""What a host shows to its callers.

A view holds no state, inner text, node's name, path or cause of a failure, so a server
may send all of it.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from .requests import FileData

# Who asks: the caller who chats, or the holder of the reviewer's key.
Audience = Literal["user", "reviewer"]
# A run that is queued behind another message of its conversation is "running".
RunStatus = Literal["running", "waiting", "finished", "failed", "cancelled"]


def failure_message(run_id: str) -> str:
    """Returns all that a caller is told of a failure."""
    return f"The run {run_id} has failed. The server's log has the cause."


@dataclass(frozen=True, kw_only=True)
class InputView:
    """An input that a workflow declares."""

    # This is a type of JSON Schema, "file" or "files". None accepts any value.
    type: str | None
    required: bool
    # This is None if the input is required.
    default: Any = None
    description: str = ""
    enum: Sequence[Any] = ()
    max_length: int | None = None


@dataclass(frozen=True, kw_only=True)
class WorkflowView:
    """A workflow, which callers know by its package's name."""

    name: str
    inputs: Mapping[str, InputView] = field(default_factory=dict)
    # Whether a `human` node or a tool's confirmation can ask the reviewer.
    asks_reviewer: bool = False


@dataclass(frozen=True, kw_only=True)
class QuestionView:
    """An open question, as its audience sees it."""

    id: str
    prompt: str
    # These are the answers that are taken. There are none if any text will do.
    choices: Sequence[str]
    ask: Audience
    run_id: str
    workflow: str
    conversation: str | None = None
    user: str | None = None
    # Whether the answer is a credential, which is neither shown nor stored.
    is_secret: bool = False


@dataclass(frozen=True, kw_only=True)
class RunView:
    """A run as it stands."""

    run_id: str
    workflow: str
    status: RunStatus
    conversation: str | None = None
    # This is the workflow's output, a JSON value. It is None until the run has finished.
    output: Any = None
    # While the run waits, this is the beginning of its output that it has said already.
    said: str = ""
    # These are the images and other files that the output has beside its text.
    files: Sequence[FileData] = ()
    # It has "calls", "inputTokens", "outputTokens" and "cost", as in `run --json`.
    usage: Mapping[str, Any] = field(
        default_factory=lambda: {
            "calls": 0,
            "inputTokens": 0,
            "outputTokens": 0,
            "cost": None,
        }
    )
    # These are only the questions for the user.
    questions: Sequence[QuestionView] = ()
    waits_for_reviewer: bool = False
    # This is `failure_message` if the run has failed.
    error: str | None = None

    @property
    def text(self) -> str:
        """Returns the output as a chat shows it, which is JSON unless it is text."""
        if self.status == "waiting":
            return self.said
        if self.output is None or isinstance(self.output, str):
            return self.output or ""
        return json.dumps(self.output, ensure_ascii=False)


@dataclass(frozen=True, kw_only=True)
class AnswerView:
    """A question for the user, with the answer that it got."""

    prompt: str
    answer: str


@dataclass(frozen=True, kw_only=True)
class TurnView:
    """A message of a conversation, and the run that it has begun."""

    message: str
    # This is the time of its arrival, in seconds since the epoch.
    created_at: float
    run: RunView
    answers: Sequence[AnswerView] = ()


@dataclass(frozen=True, kw_only=True)
class ConversationView:
    """A conversation, with its earliest turn first."""

    id: str
    workflow: str
    user: str | None
    turns: Sequence[TurnView]


@dataclass(frozen=True, kw_only=True)
class Health:
    """Says whether a host can take runs."""

    # It is "unavailable" if the host cannot reach what it keeps its runs in.
    status: Literal["ok", "draining", "unavailable"]
    runs_in_flight: int
