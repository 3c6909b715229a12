"""Makes and reads ADK's events, and the notes that the shim leaves on them.

A run may go on in another process, so what the shim has to remember is in the session.
Its notes are kept in an event's `custom_metadata`, which no model is shown.
"""

from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from itertools import takewhile
from typing import Any, NotRequired, TypedDict

from google.adk.agents import InvocationContext
from google.adk.events import Event, EventActions
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, FunctionResponse, Part

from .state import State, writing

Events = AsyncGenerator[Event, None]
Condition = Callable[[State], object]

REQUEST_CONFIRMATION = "adk_request_confirmation"
REQUEST_CREDENTIAL = "adk_request_credential"
# No model has made these calls, and none is shown them.
ADKS_OWN_CALLS = (REQUEST_CONFIRMATION, REQUEST_CREDENTIAL)

_NOTES = "canvasc"
# Copying these takes a third of the time that validating new ones would.
_NO_REPLY, _THOUGHT = Content(role="model"), Part(thought=True)


class Refusal(TypedDict):
    """A reply that was not accepted, and what the model is told when it is asked again."""

    reply: str
    complaint: str
    # With this, the run ends on what was said before, and the model is not asked again.
    is_last: NotRequired[bool]


class Notes(TypedDict, total=False):
    """The notes that an event may have. Their names are stored, and must not change."""

    output: Any  # This is the node's output, where that is not the event's text.
    speaker: str  # The output is this agent's, and not the author's.
    inside: str  # The author is a hand-written agent that this node runs.
    judges: list[str]  # Their replies are not the output of the loop that ends here.
    ends_workflow: bool
    hidden: list[int]  # These parts are marked as thoughts only to hide them.
    is_announcement: bool  # It repeats the workflow's output for the user.
    by_answer_node: bool  # Its `output` is a part of the workflow's.
    is_early_answer: bool  # It says an answer from a body that is still running.
    begun_by: str  # This model has said the start of that answer.
    is_plain: bool  # Models are shown it as a user's turn.
    is_private: bool  # No model is shown it as `previous`.
    writes: list[str]  # The compiler has not checked these keys: see `isolation`.

    # These are on the events of a Workflow's nodes.
    ledger: dict[str, Any]  # The gates have changed these entries of their ledger.
    question: str  # A person was asked this.
    choices: list[str]  # The person may give these answers.
    bookkeeping: dict[str, Any]  # These `temp:` keys have to outlast the pause.
    path: list[str]  # These nodes ran inside the map.
    tolerated: list[str]  # The map went on after these failures.
    earlier: bool  # In a map's body, this was said before the map.
    said_by: list[str]  # A caller has given this reply, which is these models' own.
    turn_output: str  # In a body, the workflow's output for this message was this.
    members: dict[str, bool]  # These agents have joined a room (true) or left it.
    private_nodes: list[str]  # Later turns are not shown what these say in this one.

    # These are on the events of retries and timeouts.
    discards: str  # This agent's failed attempt is to be forgotten.
    is_final_attempt: bool  # No attempt follows, so what its tools have done stands.
    restarts: bool  # The failed attempt of the container that begins here is forgotten.
    is_last_chance: bool  # A failure in this attempt of a container stops the run.
    replaced: dict[str, list[Any]]  # Its keys held these values before: see `undoing`.
    spent: dict[str, float]  # The containers around it have used so many seconds.
    attempts: list[Any]  # A node that pauses has got this far with its attempts.

    # These are on a model's events: see `llm.model_run`.
    in_run: bool  # It comes from the model or its tools, and not from a callback.
    ends_run: bool
    is_spoken: bool  # The run's reply has been said to the user.
    is_result: bool  # The text repeats a tool's result.
    is_footer: bool  # The text is an `afterAgent` callback's.
    said_before: str  # The reply is this, and then the event's text.
    json_key: str  # The reply is JSON, which may fill this key.
    final_calls: list[str]  # The results of these calls end the run.
    refusal: Refusal
    model: str  # Of a node's several models, this one has answered.
    max_tokens: int | None  # That model had this limit.
    brief: str  # The model is shown this in place of the conversation.
    family: str  # Models that hand off to each other have the same one.
    transfer: str  # A tool has named this agent for a handoff.
    handoff: str  # The run has ended in a handoff to this agent.
    answered_for: str  # This parent, or one of its sub-agents, has answered.
    preface: str  # It told the user this in handing off, and the output begins with it.
    attached: list[str]  # Its `attach` has sent the files with these SHA-256s.


def notes_on(event: LlmResponse) -> Notes:
    notes: Notes = (event.custom_metadata or {}).get(_NOTES, {})
    return notes


def add_notes(event: LlmResponse, notes: Notes) -> None:
    merged = {**notes_on(event), **notes}
    event.custom_metadata = {**(event.custom_metadata or {}), _NOTES: merged}


def new_event(
    ctx: InvocationContext,
    author: str,
    *,
    text: str = "",
    writes: Mapping[str, Any] | None = None,
    notes: Notes | None = None,
    route: str | None = None,
) -> Event:
    """Makes an event whose text is hidden from the user, as `visibility` describes."""
    content = None
    if text:
        content = _NO_REPLY.model_copy(
            update={"parts": [_THOUGHT.model_copy(update={"text": text})]}
        )
        notes = {**(notes or {}), "hidden": [0]}
    return Event(
        author=author,
        invocation_id=ctx.invocation_id,
        branch=ctx.branch,
        content=content,
        actions=EventActions(state_delta=writing(writes or {}), route=route),
        custom_metadata={_NOTES: notes} if notes else None,
    )


def is_request(event: Event) -> bool:
    """Says whether it begins a turn. A node's input, or the answer to a question, doesn't."""
    if event.author != "user" or event.node_info.path:
        return False
    return bool(event.content) and not event.get_function_responses()


def latest_first(ctx: InvocationContext) -> Iterator[Event]:
    """Yields this turn's events. They cannot be told by invocation, as inputs have none."""
    return takewhile(lambda event: not is_request(event), reversed(ctx.session.events))


def latest_request(ctx: InvocationContext) -> Event:
    return next(filter(is_request, reversed(ctx.session.events)))


def answers_in(event: Event) -> list[FunctionResponse]:
    """Returns the answers that a person gives in it to calls that have had to wait."""
    if event.author != "user":
        return []
    responses = event.get_function_responses()
    return [response for response in responses if not response.will_continue]


def ids_answered_by(event: Event) -> set[str]:
    return {answer.id or "" for answer in answers_in(event)}


def parts_of(content: Content | None) -> list[Part]:
    return (content.parts or []) if content else []


def is_attachment(part: Part) -> bool:
    return bool(part.inline_data or part.file_data)


def text_of(content: Content | None) -> str:
    """Returns what was said, without the model's thoughts."""
    return "".join(part.text or "" for part in parts_of(content) if not part.thought)


def user_message(text: str) -> Content:
    return Content(role="user", parts=[Part(text=text)])
