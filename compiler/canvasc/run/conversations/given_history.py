"""Begins a conversation with earlier messages that its caller has kept.

The messages become the events that earlier turns would have left, so every way of showing
a conversation to a model or a step works on them unchanged. Where the store still has the
run that gave a reply, the conversation begins as a copy of that run's end, and so has its
state, its tool results and its artifacts too.
"""

import sqlite3
import uuid
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from google.adk.agents import LlmAgent
from google.adk.events import Event
from google.adk.workflow import BaseNode
from google.genai.types import Content, Part

from ...bsp import turns
from ...bsp.turns import Scope
from ...shim.core.events import add_notes, is_attachment, parts_of, text_of
from ...shim.core.transcript import joined
from ..package.agents import agents_used_by
from ..package.protocol import options_of, turn_of

# A reply has this author if it could be any of several models', or none's.
_ASSISTANT = "assistant"


class StoredReply(NamedTuple):
    """An earlier reply, with the finished run that gave it.

    Whoever names a run is given all that it knew, so a server must not let callers do so.
    """

    content: Content
    run_id: str
    # Otherwise a run that is stored under another workflow's name is not used.
    is_of_any_workflow: bool = False


# The role of each message is "user" or "model".
History = Sequence[Content | StoredReply]


def events_for(history: History, root: BaseNode) -> list[Event]:
    """Returns the events of the turns in which these messages were said."""
    if not history:
        return []
    contents = [m.content if isinstance(m, StoredReply) else m for m in history]
    speakers, events = _speakers_of(root), list[Event]()
    for role, messages in groupby(contents, key=lambda content: content.role):
        if role == "user":
            for content in messages:
                turn = f"e-{uuid.uuid4()}"
                events.append(Event(author="user", invocation_id=turn, content=content))
        elif role == "model":
            turn = events[-1].invocation_id if events else f"e-{uuid.uuid4()}"
            events += _reply(list(messages), speakers, turn)
        else:
            raise ValueError(f'a role in a history is "user" or "model", not {role!r}')
    return events


def last_stored_turn(
    history: History, database: sqlite3.Connection, workflow: str
) -> tuple[turns.Turn | None, History]:
    """Returns the last of the history's turns that the store has, and what follows it."""
    query = "SELECT number FROM runs WHERE id = ? AND status = 'finished'"
    for index, message in reversed(list(enumerate(history))):
        if not isinstance(message, StoredReply):
            continue
        row = database.execute(query, (message.run_id,)).fetchone()
        turn = turns.turn_of_run(database, row[0]) if row else None
        if turn and (turn.scope.workflow == workflow or message.is_of_any_workflow):
            return turn, history[index + 1 :]
    return None, history


def copy_artifacts(
    database: sqlite3.Connection, source: turns.Turn, scope: Scope, turn_id: str
) -> None:
    """Gives a new session the artifacts that `source` and the turns before it have saved."""
    turn: turns.Turn | None = source
    while turn:
        database.execute(
            "INSERT OR IGNORE INTO artifacts"
            " SELECT ?, ?, ?, name, version, ?, digest, part, details FROM artifacts"
            " WHERE (workflow, user, session, turn) = (?, ?, ?, ?)",
            (*scope[:3], turn_id, *turn.scope[:3], turn.id),
        )
        parent = turns.parent_of(database, turn.run)
        turn = turns.turn_of_run(database, parent.run) if parent else None


def _speakers_of(root: BaseNode) -> list[str]:
    """Returns the names of the models that take an earlier reply for their own.

    Those are the ones that reply to the user. If other nodes word every reply, as an
    `answer` does, it is any model.
    """
    models = [agent for agent in agents_used_by(root) if isinstance(agent, LlmAgent)]
    if not (turn_of(root) and any(map(_knows_if_it_replies, models))):
        # Of a hand-written or older tree, the root speaks if it is a model, and else the last one.
        return [root.name] if root in models[:1] else [m.name for m in models[-1:]]
    replying = [m for m in models if getattr(options_of(m), "gives_reply", False)]
    return [model.name for model in replying or models]


def _knows_if_it_replies(model: LlmAgent) -> bool:
    """It is false for a hand-written model, and in a package that an earlier release has built."""
    return hasattr(options_of(model), "gives_reply")


def _reply(messages: list[Content], speakers: list[str], turn: str) -> list[Event]:
    """Returns the event for a turn's output, unless that is empty."""
    text = joined(map(text_of, messages))
    parts = [Part(text=text)] if text.strip() else []
    parts += [part for m in messages for part in parts_of(m) if is_attachment(part)]
    if not parts:
        return []
    event = Event(
        author=speakers[0] if len(speakers) == 1 else _ASSISTANT,
        invocation_id=turn,
        content=Content(role="model", parts=parts),
    )
    add_notes(
        event,
        {"earlier": True, "ends_run": True, "is_spoken": True, "said_by": speakers},
    )
    return [event]
