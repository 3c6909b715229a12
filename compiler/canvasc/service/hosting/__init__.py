"""Hosts workflows for callers who may see their replies and nothing else.

A `Host` is all that a server needs, and it knows no HTTP. This package's root does not
import ADK; `local` has the host that keeps its runs in the local store.
"""

from .errors import (
    AlreadyAnswered,
    Conflict,
    ConversationBusy,
    Draining,
    HostError,
    InvalidAnswer,
    InvalidRequest,
    KeyReused,
    NotFound,
    TooLarge,
    TooManyRuns,
    Unavailable,
)
from .handles import RunHandle
from .limits import Limits
from .protocol import Host
from .requests import EarlierMessage, FileData, RunRequest
from .views import (
    AnswerView,
    Audience,
    ConversationView,
    Health,
    InputView,
    QuestionView,
    RunStatus,
    RunView,
    TurnView,
    WorkflowView,
)

__all__ = [
    "AlreadyAnswered",
    "AnswerView",
    "Audience",
    "Conflict",
    "ConversationBusy",
    "ConversationView",
    "Draining",
    "EarlierMessage",
    "FileData",
    "Health",
    "Host",
    "HostError",
    "InputView",
    "InvalidAnswer",
    "InvalidRequest",
    "KeyReused",
    "Limits",
    "NotFound",
    "QuestionView",
    "RunHandle",
    "RunRequest",
    "RunStatus",
    "RunView",
    "TooLarge",
    "TooManyRuns",
    "TurnView",
    "Unavailable",
    "WorkflowView",
]
