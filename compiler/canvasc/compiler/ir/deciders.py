"""Describes the agents that choose a run's way, in the canvas's own terms.

No code is generated from these. They let a stored run say why it went as it did.
"""

from typing import NamedTuple


class Test(NamedTuple):
    # This is the agent's field that holds it, or "" for a branch's test or a switch.
    field: str
    text: str
    # Each is a key that it reads, followed by the fields that it reads of that.
    reads: tuple[tuple[str, ...], ...]
    # It is true if some text in it is compared without regard to case or punctuation.
    is_loose: bool


class Arm(NamedTuple):
    # The agent gives this answer to take the arm.
    answer: str | None
    # This is a switch's case or a router's answer, if it has one.
    case: str | None
    # These are the ids of the nodes that it starts, and the indexes of its edges.
    targets: tuple[str, ...]
    edges: tuple[int, ...]


class Decider(NamedTuple):
    node: str
    # It is "tests", "switch" or "router" for a choice, "loop" for a container that
    # repeats, "edge" for a loop edge, "retry" for a container's attempts, or "exit".
    form: str
    tests: tuple[Test, ...] = ()
    arms: tuple[Arm, ...] = ()
    # It allows at most so many rounds or attempts, in which these nodes run.
    limit: int | None = None
    members: tuple[str, ...] = ()
