"""The limits of a host. A request that would pass one is refused at once."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    """A server bounds the size of a request's body by itself."""

    # This counts the runs that go on, and those queued behind them.
    runs_in_flight: int = 256
    # This counts a request's attachments, its file inputs and the files of its history.
    files: int = 100
    # A run ends as failed once the server has died under it so many times at one node.
    crashes: int = 5
    # After a deletion, the store is compacted when it has had no work for so long.
    quiet_seconds: float = 60.0
    # If it has not been quiet for so long after a deletion, new work is made to wait.
    overdue_seconds: float = 86_400.0
