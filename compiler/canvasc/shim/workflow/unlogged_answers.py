"""Keeps the answers of running bodies within reach, for when a timeout cuts them off.

A map or a subflow logs its bodies' answers when it ends. One that is cancelled never does,
and a cancellation cannot carry them as an error does, since each task gets its own. So
these nodes are listed while they run, and whoever has cancelled one reads its answers.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from google.adk.agents import InvocationContext

from ..core.failed_answers import relayed_answer
from .graph_transcript import GraphTranscript

# This has the bodies of each node that is running, by the node's name in its Workflow.
RunningNodes = dict[str, list["BodyAnswers"]]

running_nodes: ContextVar[RunningNodes | None] = ContextVar("running", default=None)


@dataclass
class BodyAnswers:
    """The answers of one run of a body."""

    # The runtime sets this. It gives a context that has the body's events so far.
    context: Callable[[], InvocationContext] | None = None
    inner: RunningNodes = field(default_factory=dict)
    _final: list[str] = field(default_factory=list)

    def end(self, texts: list[str]) -> None:
        self.context, self._final = None, texts

    def texts(self) -> list[str]:
        """Returns them in canvas order, with those of the nodes that it is still running."""
        if not self.context:
            return self._final
        ctx = self.context()
        ctx.session.events += (
            relayed_answer(ctx, name, text, is_silent=True)
            for name, bodies in self.inner.items()
            for text in answers_of(bodies)
        )
        return GraphTranscript(ctx).answers()


def answers_of(bodies: list[BodyAnswers]) -> list[str]:
    return [text for body in bodies for text in body.texts()]


@contextmanager
def listing_in(nodes: RunningNodes) -> Iterator[None]:
    """Has the maps and subflows that start inside the block list themselves in `nodes`."""
    token = running_nodes.set(nodes)
    try:
        yield
    finally:
        running_nodes.reset(token)
