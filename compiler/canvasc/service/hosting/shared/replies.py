"""Gives the text that a run has said on Temporal the shape that it has on one server."""

from collections.abc import Callable

from ....bsp.progress import NodeFailed, NodeWaiting, Progress
from ..replies import ReplyStream, Said, Speakers


class ReplayedStream(ReplyStream):
    """Hears a run's whole history, in which a node that has waited begins a second time."""

    def __init__(self, speakers: Speakers, say: Callable[[str], None]) -> None:
        super().__init__(speakers, say, Said())

    def hear(self, progress: Progress) -> None:
        if isinstance(progress, NodeWaiting):
            progress = NodeFailed(progress.node, 0)
        super().hear(progress)
