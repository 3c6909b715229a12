"""The limits past which a host refuses a request at once."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    """A server bounds the size of a request's body by itself."""

    # This counts the runs that go on, and those queued behind them.
    runs_in_flight: int = 256
    # This counts a request's attachments, its file inputs and the files of its history.
    files: int = 100
    # A run that was under way at so many deaths of the server ends as failed.
    crashes: int = 3
