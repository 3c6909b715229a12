"""The ways in which a host refuses a request. A refused request has changed nothing.

Each message is safe to show to the caller, and each `code` is stable.
"""

from ...errors import CanvascError


class HostError(CanvascError):
    """A host has refused a request. `field` names the part of it that is at fault."""

    code = "refused"

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFound(HostError):
    """There is no such workflow, run, conversation or question, or it is another's."""

    code = "not_found"


class InvalidRequest(HostError):
    """A request has a name, an input or a file that cannot be used."""

    code = "invalid_request"


class InvalidAnswer(InvalidRequest):
    """An answer is none of its question's choices. The question stays open."""

    code = "invalid_answer"


class TooLarge(InvalidRequest):
    """A request has too many files, or one that is too large."""

    code = "too_large"


class Conflict(HostError):
    """A request is well formed, but contradicts what has happened before."""

    code = "conflict"


class KeyReused(Conflict):
    """An idempotency key was first used with another request."""

    code = "idempotency_key_reused"


class AlreadyAnswered(Conflict):
    """A question has been answered or withdrawn."""

    code = "question_closed"


class ConversationBusy(Conflict):
    """A conversation cannot be deleted while one of its turns is running."""

    code = "conversation_busy"


class TooManyRuns(HostError):
    """As many runs are in flight as the limit allows."""

    code = "too_many_runs"


class Unavailable(HostError):
    """The host cannot reach what it keeps its runs in."""

    code = "unavailable"


class Draining(HostError):
    """The host is shutting down, and takes no more work."""

    code = "shutting_down"
