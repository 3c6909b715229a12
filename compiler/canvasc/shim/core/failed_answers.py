"""A body that fails returns nothing, so its error carries the answers that it has said.

The node that goes on after the failure logs them, which keeps them in the turn's output.
"""

from collections.abc import Sequence

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.genai.types import Part

from .events import Notes, new_event
from .visibility import with_parts

_ANSWERS = "canvasc_answers"


def with_answers(error: Exception, answers: Sequence[str]) -> Exception:
    """Notes the answers on the error, in place of any that its causes have."""
    vars(error)[_ANSWERS] = list(answers)
    return error


def answers_before(error: BaseException | None) -> list[str]:
    """Returns the answers that were said before this failure, and are not logged yet."""
    while error:
        if _ANSWERS in vars(error):
            return list(vars(error)[_ANSWERS])
        error = error.__cause__
    return []


def relayed_answer(
    ctx: InvocationContext, author: str, text: str, is_silent: bool
) -> Event:
    """Returns the event that makes an answer from a body a part of the output."""
    notes: Notes = {
        "is_announcement": True,
        "is_spoken": True,
        "by_answer_node": True,
        "output": text,
    }
    event = new_event(ctx, author, notes=notes)
    return event if is_silent or not text else with_parts(event, [Part(text=text)])
