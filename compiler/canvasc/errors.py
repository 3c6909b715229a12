"""Failures that are not in any file, and so are not diagnostics.

A failure says what happened. Its `hint` holds only advice that is true for every
caller. Where the remedy depends on the front end (an option, a button, an argument),
the failure has a class of its own, and each front end words the hint for that class.
"""

from typing import NamedTuple


class CanvascError(Exception):
    """canvasc cannot do what the user has asked for."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message, self.hint = message, hint
        if hint:
            # A traceback shows this beneath the message.
            self.add_note(f"help: {hint}")


class CannotRun(CanvascError):
    """A run cannot start, or cannot go on."""


class MissingApiKey(CannotRun):
    """A model needs an environment variable that is not set."""


class InvalidInputs(CannotRun):
    """A required input is missing, or one has the wrong type."""

    def __init__(
        self, message: str, hint: str = "", by_key: dict[str, str] | None = None
    ) -> None:
        super().__init__(message, hint)
        # A front end with a field for each input shows these there.
        self.by_key = by_key or {}


class NotReady(CannotRun):
    """A function of the workflow has yet to be written, or a folder to be filled."""


class UnusableFile(CannotRun):
    """A file that was given to a run cannot be read, or is too large."""


class TargetAlreadyChosen(CannotRun):
    """A target was named for a package, which was built for one already."""


class NotWaiting(CannotRun):
    """An answer was given to a run that has no open question."""


class RunIdTaken(CannotRun):
    """Temporal has another workflow with the id that the run was to have."""


class WorkersLost(CannotRun):
    """A run on Temporal has begun, and goes on as soon as it has a worker again."""

    def __init__(self, message: str, run_id: str) -> None:
        super().__init__(message, "the run goes on when there is one")
        self.run_id = run_id


class ResumesOnlyWithAnswer(CannotRun):
    """A run on ADK's own Runner has failed or stopped, and has no checkpoint."""


class Start(NamedTuple):
    """A run is to be run again from this node's last visit, or from this row of its journal."""

    # This is the node's id or its label. It may be empty if there is a `step`.
    node: str
    step: int | None = None


class StartsEarlier(CannotRun):
    """A run cannot be run again from where was asked. It can from `starts`, if it has any."""

    def __init__(self, message: str, hint: str, starts: list[Start]) -> None:
        super().__init__(message, hint)
        self.starts = starts


class StaleSteps(StartsEarlier):
    """Running again would reuse steps of nodes that have changed, unless it has `starts` too."""


class InvalidState(CannotRun):
    """A value that was given for a key of the state is missing, or does not fit the key."""


class MissingKeys(CannotRun):
    """A node that is to run alone reads keys for which it has been given no value."""


class CostLimitReached(CannotRun):
    """No more models are called, as the limit on cost is reached."""


class NoCanvas(CanvascError):
    """A folder, a glob or a file's name stands for no canvas."""


class FileInTheWay(CanvascError):
    """A file would be overwritten, and the caller has not allowed that."""


class BuildRefused(FileInTheWay):
    """A build would lose something of the user's, so nothing was written."""

    def __init__(self, obstacles: list[str]) -> None:
        super().__init__("; ".join(obstacles))
        # Each is a sentence about one file or folder.
        self.obstacles = obstacles

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.obstacles,)


class NotRecorded(CanvascError):
    """A run cannot be saved as a scenario, as the store lacks its replies."""


class NoScenarios(CanvascError):
    """A canvas or a folder that is to be tested has no scenario file."""


class AmbiguousId(CanvascError):
    """An id names both a run and a conversation."""
