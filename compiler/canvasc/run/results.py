"""What a turn gives, on either runtime."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from google.adk.agents import Context, InvocationContext
from google.adk.events import Event
from google.adk.workflow import BaseNode
from google.genai.types import Part

from ..bsp import Question, Result, RunFailed
from ..bsp.database import FILES
from ..bsp.journal import Journal, Summary
from ..bsp.nodes import Node, Outcome
from ..shim.core.command_line import save_files
from ..shim.core.events import notes_on
from ..shim.core.redaction import redact_error, redacted
from ..shim.core.transcript import reply_value
from ..shim.core.visibility import attachments_in, parts_said
from .package.protocol import NO_SHIM, Shim, turn_of


@dataclass(frozen=True)
class TurnResult(Result):
    """`results` and `path` name nodes by their ids, or hand-written agents by name."""

    output: Any
    tokens: int
    # If there are any, the run has not ended: it waits for their answers.
    questions: list[Question]
    # Pass the result as `after`, and the next turn goes on from this.
    conversation: Any = field(repr=False, compare=False)
    # The images and other files that the output has beside its text.
    attachments: Sequence[Part] = field(default=(), repr=False)
    # Where the store has saved them.
    files: Sequence[str] = ()

    def summary(self, error: str | None) -> Summary:
        state = dict(dict.items(self.state))
        return Summary(self.output, state, self.path, error, self.questions, self.files)


def reported(
    result: TurnResult,
    journal: Journal | None,
    message: str | None,
    cause: BaseException | None,
    failure: type[RunFailed] = RunFailed,
) -> TurnResult:
    """Stores how the turn ended. If that was with a message, raises it."""
    # A hand-written agent has no shim to do this, and an older package's does less.
    message = message and redacted(message)
    if journal:
        if files := save_files(result.attachments, journal.folder / FILES):
            result = replace(result, files=[str(path) for path in files])
        journal.end(result.summary(message))
    if message is not None:
        raise failure(message, result) from cause and redact_error(cause)
    return result


def output_of(root: BaseNode, ctx: InvocationContext) -> Any:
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
    if not shim.is_flowchart():
        return history
    return [
        history[index] for index in shim.canvas_order([n.title for n, _ in history])
    ]


def path_in(events: Sequence[Event], shim: Shim) -> list[str] | None:
    paths = (shim.path_in(event) for event in events if event.custom_metadata)
    return next((path for path in paths if path is not None), None)


def result_in(events: Sequence[Event], agent: BaseNode, shim: Shim) -> Any:
    """The last thing that was said: as it was stored, if it was."""
    for event in reversed(events):
        notes = notes_on(event)
        if "ends_run" in notes and notes.keys() & {"output", "said_before", "json_key"}:
            return reply_value(event)
        if event.author != "user" and (text := shim.text_in(event)):
            key = getattr(agent, "output_key", None)
            return event.actions.state_delta.get(key or "", text)
    return None


def tokens_in(events: Sequence[Event]) -> int:
    usages = (event.usage_metadata for event in events if event.usage_metadata)
    return sum(usage.total_token_count or 0 for usage in usages)
