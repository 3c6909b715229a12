"""The rules for a run's questions: who may answer, and what a new message does to them."""

import secrets
from collections.abc import Sequence

from ...bsp import Question
from ...shim.core.loose import chosen
from .errors import InvalidAnswer
from .validation import CheckedRequest, check_text
from .views import Audience, QuestionView


def new_question_id() -> str:
    """Returns an id that cannot be guessed, and that no later question will have."""
    return f"q-{secrets.token_hex(12)}"


def audience_of(question: Question) -> Audience:
    return "user" if question.ask == "user" else "reviewer"


def accepted_answer(question: QuestionView, answer: str) -> str:
    """Returns the choice that the answer means, or the answer if any text will do."""
    check_text(answer, "answer")
    accepted = chosen(answer, question.choices)
    if accepted is None:
        choices = ", ".join(map(repr, question.choices))
        raise InvalidAnswer(f"the answer must be one of {choices}", "answer")
    return accepted


def question_answered_by(
    request: CheckedRequest, questions: Sequence[QuestionView], run_inputs: str
) -> QuestionView | None:
    """Returns the user's question that a new message answers, if there is one.

    An answer is only text, but a front end may send the same inputs with every message.
    `run_inputs` is the `inputs_fingerprint` of the run that waits.
    """
    if request.files or request.inputs_fingerprint not in ("", run_inputs):
        return None
    for question in questions:
        fits = chosen(request.message, question.choices) is not None
        if question.ask == "user" and fits:
            return question
    return None


def holds_conversation(questions: Sequence[QuestionView]) -> bool:
    """Says whether later messages have to leave a waiting run alone.

    A message withdraws the user's own questions, but never one for the reviewer.
    """
    return any(question.ask == "reviewer" for question in questions)
