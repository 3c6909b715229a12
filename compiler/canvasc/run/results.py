"""What a turn gives, on either runtime."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents import Context, InvocationContext
from google.adk.events import Event
from google.adk.workflow import BaseNode

from ..bsp import Question, Result, RunFailed
from ..bsp.journal import Journal, Summary
from ..bsp.nodes import Node, Outcome
from .protocol import Shim, turn_of


@dataclass(frozen=True)
class TurnResult(Result):
    """`results` and `path` name nodes by their ids, or hand-written agents by name."""

    output: Any
    tokens: int
    # If there are any, the run has not ended: it waits for their answers.
    questions: list[Question]
    # Pass the result as `after`, and the next turn goes on from this.
    conversation: Any = field(repr=False, compare=False)


def reported(
    result: TurnResult,
    journal: Journal | None,
    message: str | None,
    cause: BaseException | None,
) -> TurnResult:
    """Stores how the turn ended. If that was with a message, raises it."""
    if journal:
        state = dict(dict.items(result.state))
        journal.end(
            Summary(result.output, state, result.path, message, result.questions)
        )
    if message is not None:
        raise RunFailed(message, result) from cause
    return result


def output_of(root: BaseNode, ctx: InvocationContext) -> Any:
    if turn := turn_of(root):
        return turn.output_in(Context(ctx.model_copy(update={"agent": root})))
    own = [e for e in ctx.session.events if e.invocation_id == ctx.invocation_id]
    return result_in([event for event in own if event.author != "user"], root)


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


def result_in(events: Sequence[Event], agent: BaseNode) -> Any:
    """The last thing that was said: as it was stored, if it was."""
    for event in reversed(events):
        if text := text_of(event):
            key = getattr(agent, "output_key", None)
            return event.actions.state_delta.get(key or "", text)
    return None


def text_of(event: Event) -> str:
    parts = (event.content.parts or []) if event.content else []
    # Text with metadata is the root's announcement of the output, and not a reply.
    return "".join(p.text or "" for p in parts if not (p.thought or p.part_metadata))


def tokens_in(events: Sequence[Event]) -> int:
    usages = (event.usage_metadata for event in events if event.usage_metadata)
    return sum(usage.total_token_count or 0 for usage in usages)
