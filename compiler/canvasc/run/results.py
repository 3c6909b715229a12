"""The result of a turn, and how its parts are read from ADK's events on any runtime."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents import Context, InvocationContext
from google.adk.events import Event
from google.adk.workflow import BaseNode
from google.genai.types import Part

from ..bsp import Question, Result
from ..bsp.journal import Summary
from ..bsp.nodes import Node, Outcome
from ..bsp.turns import Scope
from ..bsp.usage import NO_USAGE, Usage
from ..shim.core.events import notes_on
from ..shim.core.transcript import reply_value
from ..shim.core.visibility import attachments_in, parts_said
from .package.protocol import NO_SHIM, Shim, turn_of


@dataclass(frozen=True)
class TurnResult(Result):
    """The result of one turn.

    `results` and `path` name nodes by their ids, and hand-written agents by their names.
    """

    output: Any
    # This is the run's total, with all that it spent before it waited or failed.
    usage: Usage
    # If there are any, the run has not ended: it waits for their answers.
    questions: list[Question]
    # A turn that is given this result as `after` goes on from this `Conversation`.
    conversation: Any = field(repr=False, compare=False)
    # The images and other files that the output has beside its text.
    attachments: Sequence[Part] = field(default=(), repr=False)
    # The paths at which the store has saved them.
    files: Sequence[str] = ()
    # These say whose the turn is, and which checkpoint in the store holds its end.
    scope: Scope | None = field(default=None, repr=False, compare=False)
    checkpoint: str | None = field(default=None, repr=False, compare=False)
    # `Summary` says what these three are.
    is_stopped: bool = field(default=False, repr=False)
    uncached_seconds: float = field(default=0, repr=False, compare=False)
    saved: Usage = field(default=NO_USAGE, repr=False)

    @property
    def tokens(self) -> int:
        return self.usage.tokens

    def summary(self, error: str | None) -> Summary:
        state = dict(dict.items(self.state))
        return Summary(
            self.output,
            state,
            self.path,
            error,
            self.questions,
            self.files,
            self.usage,
            self.is_stopped,
            self.uncached_seconds,
            self.saved,
        )


def output_of(root: BaseNode, ctx: InvocationContext) -> Any:
    """Returns the workflow's output, or the last thing that a hand-written tree said."""
    if turn := turn_of(root):
        return turn.output_in(Context(ctx.model_copy(update={"agent": root})))
    own = [e for e in ctx.session.events if e.invocation_id == ctx.invocation_id]
    return result_in(own, root, NO_SHIM)


def attachments_of(root: BaseNode, ctx: InvocationContext) -> list[Part]:
    if hasattr(turn := turn_of(root), "attachments_in"):
        return list(
            turn.attachments_in(Context(ctx.model_copy(update={"agent": root})))
        )
    last = next(filter(parts_said, reversed(ctx.session.events)), None)
    return attachments_in(last) if last and last.author != "user" else []


def in_canvas_order(
    history: list[tuple[Node, Outcome]], shim: Shim
) -> list[tuple[Node, Outcome]]:
    if not shim.is_graph():
        return history
    return [
        history[index] for index in shim.canvas_order([n.title for n, _ in history])
    ]


def path_in(events: Sequence[Event], shim: Shim) -> list[str] | None:
    paths = (shim.path_in(event) for event in events if event.custom_metadata)
    return next((path for path in paths if path is not None), None)


def tolerated_in(events: Sequence[Event]) -> Sequence[str]:
    """Returns the failures of the elements that a map has done without."""
    messages = [
        text for event in events for text in notes_on(event).get("tolerated", ())
    ]
    return messages or ()


def result_in(events: Sequence[Event], agent: BaseNode, shim: Shim) -> Any:
    """Returns the last reply in the events, as the value stored for it if there is one."""
    for event in reversed(events):
        notes = notes_on(event)
        if "by_answer_node" in notes and "is_announcement" not in notes:
            return notes["output"]
        if "ends_run" in notes and notes.keys() & {"output", "said_before", "json_key"}:
            return reply_value(event)
        if event.author != "user" and (text := shim.text_in(event)):
            key = getattr(agent, "output_key", None)
            return event.actions.state_delta.get(key or "", text)
    return None
