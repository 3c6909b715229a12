"""Matches an answer to the open question that it is for, or refuses it.

A refused answer runs nothing, and leaves the run as it was.
"""

import json
from collections.abc import Sequence
from hashlib import blake2b

from google.adk.events import Event

from ..bsp import GraphError, Question
from ..bsp.journal import WITHDRAWN, Journal
from ..compiler.diagnostics import code_span, listed
from ..shim.core.events import REQUEST_CONFIRMATION, REQUEST_CREDENTIAL
from ..shim.core.loose import chosen
from ..shim.core.questions import OpenQuestion


class AnswerRefused(GraphError):
    """An answer fits no open question. The run is as it was."""


def question_id(invocation_id: str, *place: object) -> str:
    """Returns an id that is the same each time this question is asked, and no other's."""
    text = repr((invocation_id, *place))
    return f"q-{blake2b(text.encode(), digest_size=6).hexdigest()}"


def answers_for(
    journal: Journal, answer: str | None, node: str | None, question: str | None
) -> dict[str, str]:
    """Returns the accepted answer under the id of its question.

    That is the question with the id `question`, that of `node`, or else the first.
    """
    if answer is None:
        return {}
    summary = journal.summary()
    waiting = list(summary.questions) if summary else []
    if journal.status() == WITHDRAWN:
        raise AnswerRefused(
            f"the run {journal.run_id} has no open question: a later message has "
            "withdrawn it"
        )
    if not waiting:
        raise AnswerRefused(f"the run {journal.run_id} is not waiting for an answer")
    if question is not None:
        waiting = [asked for asked in waiting if asked.id == question]
        if not waiting:
            raise AnswerRefused(
                f"the question {code_span(question)} is not open in the run "
                f"{journal.run_id}: it has been answered, or is another run's"
            )
    if not (meant := next((q for q in waiting if node in (None, q.node)), None)):
        asking = listed(asked.node for asked in waiting)
        raise AnswerRefused(f"the run waits at {asking}, not at {code_span(str(node))}")
    if (accepted := chosen(answer, meant.choices)) is None:
        message = (
            f"{code_span(answer)} is not an answer: give {listed(meant.choices, 'or')}"
        )
        raise AnswerRefused(message)
    return {meant.id: accepted}


def as_question(id_: str, node: str, asked: OpenQuestion) -> Question:
    question = Question(
        id_, node, asked.prompt, asked.choices, asked.wants_secret, asked.ask
    )
    if asked.call.name != REQUEST_CONFIRMATION:
        return question
    call = (asked.call.args or {})["originalFunctionCall"]
    approval = {
        "tool": call["name"],
        "arguments": json.loads(json.dumps(call.get("args") or {}, default=str)),
        # The prompt begins with the tool's own words, if it has any.
        "hint": asked.prompt.partition(f"Allow {call['name']}(")[0].strip(),
    }
    return question._replace(approval=approval)


def without_credentials(events: Sequence[Event]) -> list[Event]:
    """Returns the events as they may be stored, without any credential a person gave."""
    kept = []
    for event in events:
        if event.author == "user" and any(
            given.name == REQUEST_CREDENTIAL for given in event.get_function_responses()
        ):
            event = event.model_copy(deep=True)
            for response in event.get_function_responses():
                response.response = {}
        kept.append(event)
    return kept
