"""Metadata is stored beside a run, so that it can be listed, drawn and resumed later.

The store keeps it as JSON, under the names that release 0.1.0 used. This module does
not import ADK, because listing runs must be quick.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypedDict

from ..bsp.store import StoredRun

# A run's start has this field, unless 0.1.0 stored it.
REVISION = "revision"


class RunOptions(NamedTuple):
    """These options say what to run, and how. Their paths are absolute, so that any folder can resume it."""

    # A canvas, a package's folder, or its `agent.py`.
    source: str
    # "bsp", "adk" or "temporal".
    runtime: str
    # The inputs as text, which is read by their declared types. A repeated key has a list.
    inputs: Mapping[str, str | list[str]]
    model: str | None
    mock: bool
    # The path of a file of scripted replies.
    replies: str | None
    target: str | None = None
    # Temporal's address, namespace and task queue, as far as the user gave them.
    server: dict[str, str] | None = None
    allow_network: bool = False
    # With this id, only that node of the canvas is run.
    node: str | None = None

    @property
    def is_offline(self) -> bool:
        return self.mock and not self.allow_network


class Fork(TypedDict):
    """This says which run a fork was made from, and what it has taken over."""

    runId: str
    # These are the ids of the nodes at which it began anew.
    nodes: list[str]
    # The rows of its journal up to this number are copies.
    reusedRows: int
    # These of those rows are steps of nodes that have been edited since they ran.
    staleRows: list[int]
    # These keys of the state were set or unset by hand.
    editedKeys: list[str]
    # These runs were the earlier turns of the original's conversation.
    earlierRunIds: list[str]


_STORED_NAMES = {
    "options": "job",
    "script_fingerprint": "script",
    "mock_calls": "calls",
    "temporal_server": "temporal",
}


@dataclass(frozen=True, kw_only=True)
class RunMetadata:
    """A field that is None is not stored. A run started by a bare `Runner` has none."""

    options: RunOptions | None = None
    message: str | None = None
    # The canvas as it was drawn, for `Picture.from_json`. The file may change later.
    picture: Any = None
    # What its agents stand for on the canvas: see `compiler.outline`.
    outline: Any = None
    # For each step inside a subflow, the ids of the subflow nodes that run it.
    subflow_steps: Mapping[str, list[str]] | None = None
    # The state keys that each turn clears, and whether some reply was made up. Both
    # are needed to save the run as a scenario.
    resets: list[str] | None = None
    needs_mock: bool | None = None
    # Which script of replies the run had, and how many of each node's it has used.
    script_fingerprint: str | None = None
    mock_calls: Mapping[str, int] | None = None
    # A fork passes over the replies with these numbers, which its reused steps have had.
    taken_calls: Mapping[str, list[int]] | None = None
    fork: Fork | None = None
    # For a line of a batch: the batch's identity, and the line's inputs.
    batch: str | None = None
    inputs: Mapping[str, Any] | None = None
    # Which repeat of an evaluation it is, unless it is the first.
    repeat: int | None = None
    # The address, namespace and task queue that a run on Temporal was sent to.
    temporal_server: dict[str, str] | None = None
    # Why the stored options cannot be read, if they cannot.
    damage: str | None = None

    @classmethod
    def of(cls, run: StoredRun) -> "RunMetadata":
        """Reads a run's metadata. Damage is noted and not raised, so that lists work."""
        values: dict[str, Any] = {
            field.name: run.about.get(_STORED_NAMES.get(field.name, field.name))
            for field in fields(cls)
        }
        stored_options = values.pop("options")
        if stored_options is not None:
            try:
                values["options"] = RunOptions(**stored_options)
            except TypeError as error:
                values["damage"] = str(error)
        return cls(**values)

    def to_json(self) -> dict[str, Any]:
        """Returns what `Store.begin` and `Store.amend` take."""
        values = vars(self) | {"options": self.options and self.options._asdict()}
        return {
            _STORED_NAMES.get(name, name): value
            for name, value in values.items()
            if value is not None
        }


NO_METADATA = RunMetadata()
