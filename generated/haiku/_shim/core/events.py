"""Making ADK events, and the notes that the shim leaves on them."""

from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from itertools import takewhile
from typing import Any, NotRequired, TypedDict, cast

from google.adk.agents import InvocationContext
from google.adk.events import Event, EventActions
from google.genai.types import Content, Part

from .state import State, writing

Events = AsyncGenerator[Event, None]
Condition = Callable[[State], object]

_NOTES = "canvasc"


class Refusal(TypedDict):
    """A reply that was not accepted, and what the model is told when it is asked again."""

    reply: str
    complaint: str
    # Whether the run ends on what was said before, and the model is not asked again.
    is_last: NotRequired[bool]


class Notes(TypedDict, total=False):
    # The node's output, where that is not simply the event's text.
    output: Any
    # The agents whose replies are not the output of the loop that has just ended.
    judges: list[str]
    ends_workflow: bool
    # Whose output it is, where that is not the event's author.
    speaker: str
    # What a Workflow's gates have changed in their ledger.
    ledger: dict[str, Any]
    # What a person was asked, and may answer, and what has to outlast the pause.
    question: str
    choices: list[str]
    bookkeeping: dict[str, Any]
    # The nodes that ran inside a map.
    path: list[str]
    # In a map's body: that this was said before the map, and not in it.
    earlier: bool
    # That models are shown it as a user's turn, and that none is shown it as `previous`.
    is_plain: bool
    is_private: bool
    # Who has joined a room (true) or left it.
    members: dict[str, bool]
    # The parts that are marked as thoughts only to keep them from the user.
    hidden: list[int]
    is_announcement: bool
    # The agent whose failed attempt is to be forgotten.
    discards: str
    # That no attempt follows it, so what its tools have done stands.
    is_final_attempt: bool
    # That the failed attempt of the container that begins here is to be forgotten.
    restarts: bool
    # That a failure in this attempt of a container stops the run.
    is_last_chance: bool
    # What each key that it writes held before: see `undoing`.
    replaced: dict[str, list[Any]]
    # The seconds of each container around the node that have been used.
    spent: dict[str, float]
    # How far a node that pauses has got with its attempts.
    attempts: list[Any]
    # The keys that it writes with no check by the compiler: see `isolation`.
    writes: list[str]
    # The rest are on a model's events: see `model_run` and `model_reply`.
    in_run: bool
    ends_run: bool
    # The run's reply has been said to the user.
    is_spoken: bool
    # The text repeats a tool's result, or is an `afterAgent` callback's.
    is_result: bool
    is_footer: bool
    # The reply is this and then the event's text, or is JSON that may fill this key.
    said_before: str
    json_key: str
    final_calls: list[str]
    refusal: Refusal
    brief: str
    family: str
    # Whom a tool has named, and at the end of the run whom the model hands off to.
    transfer: str
    handoff: str
    # What it has told the user in handing off, with which the output begins.
    preface: str


def notes_on(event: Event) -> Notes:
    return cast(Notes, (event.custom_metadata or {}).get(_NOTES, {}))


def add_notes(event: Event, notes: Notes) -> None:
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
    """Its text is hidden from the user, as `visibility` describes."""
    content = None
    if text:
        content = Content(role="model", parts=[Part(text=text, thought=True)])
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
    """Whether it begins a turn: not a node's input, and not the answer to a question."""
    if event.author != "user" or event.node_info.path:
        return False
    return bool(event.content) and not event.get_function_responses()


def latest_first(ctx: InvocationContext) -> Iterator[Event]:
    """This turn's events. Among them ADK puts nodes' inputs, which have no invocation."""
    return takewhile(lambda event: not is_request(event), reversed(ctx.session.events))


def latest_request(ctx: InvocationContext) -> Event:
    return next(filter(is_request, reversed(ctx.session.events)))


def parts_of(content: Content | None) -> list[Part]:
    return content.parts or [] if content else []


def is_attachment(part: Part) -> bool:
    return bool(part.inline_data or part.file_data)


def text_of(content: Content | None) -> str:
    """What was said, without the model's thoughts."""
    return "".join(part.text or "" for part in parts_of(content) if not part.thought)


def user_message(text: str) -> Content:
    return Content(role="user", parts=[Part(text=text)])
