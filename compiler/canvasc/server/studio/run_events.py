"""The events that a run's process sends to the page, as lines of JSON."""

import json
import os
import sys
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ...bsp.progress import NodeFinished, Progress, Text
from ...service.runs import TurnOutcome
from ...shim.core.state import as_text
from .failures import Failure, failure_of_run

if TYPE_CHECKING:
    from ...run.package.loaded import LoadedPackage
    from .live_reply import LiveReply


class Events:
    """Takes standard output for itself. Whatever a step prints goes to standard error."""

    def __init__(self) -> None:
        self._descriptor = os.dup(1)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.has_ended = False
        self._reply: LiveReply | None = None
        # These nodes speak to the user, but their words are no part of the reply.
        self._other_speakers: set[str] = set()

    def stream_from(self, package: "LoadedPackage") -> Collection[str]:
        """Has the package's reply sent as it comes. Returns the nodes that are to stream."""
        from ...service.hosting.replies import speakers_of
        from .live_reply import LiveReply

        speakers = speakers_of(package)
        self._reply = LiveReply(speakers, self._say, self._take_back)
        self._other_speakers = package.visible_nodes - speakers.models
        self._other_speakers -= speakers.answers
        return speakers.models

    def hear(self, progress: Progress) -> None:
        if not isinstance(progress, Text):
            event = type(progress).__name__.removeprefix("Node").lower()
            self._send(event=event, node=progress.node)
        if not self._reply:
            return
        self._reply.hear(progress)
        if isinstance(progress, NodeFinished) and progress.node in self._other_speakers:
            text = self._reply.public(as_text(progress.result))
            self._send(event="said", text=text)

    def end_turn(self, outcome: TurnOutcome) -> None:
        """Ends with a turn that has been stored, whether or not it has failed."""
        error = outcome.located_error
        self.end(failure_of_run(error) if error else None, isStored=True)

    def end(self, failure: Failure | None = None, **fields: Any) -> None:
        self.has_ended = True
        described = failure._asdict() if failure else {"error": None}
        self._send(event="ended", **described, **fields)

    def _say(self, text: str) -> None:
        if text:
            self._send(event="text", text=text)

    def _take_back(self) -> None:
        self._send(event="retracted")

    def _send(self, **fields: Any) -> None:
        with (
            suppress(BrokenPipeError),
            open(self._descriptor, "wb", closefd=False) as pipe,
        ):
            pipe.write(json.dumps(fields).encode() + b"\n")
