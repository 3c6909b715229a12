"""Stores a fork as a run of its own, which shares no row with the original.

A turn of a conversation is forked into a new conversation, which is named after the fork
and begins with a copy of the earlier turns. So either can go on, or be deleted, alone.
"""

import json
import uuid
from collections.abc import Sequence

from ...bsp import StoreError, turns
from ...bsp.journal import Journal, Step
from ...bsp.replay import PAUSED
from ...bsp.turns import Scope
from ...shim.files.storage import ARTIFACT_PREFIX
from ..conversations.turns import RUNTIME, Conversations, Turn
from ..metadata import RunMetadata
from ..turn import Conversation
from .walk import Walk


def store_fork(
    walk: Walk,
    start: Conversation,
    conversations: Conversations,
    run_id: str,
    metadata: RunMetadata,
) -> None:
    """Stores, in one transaction, a run that has stopped at the walk's starts."""
    scope = _scope_for(walk, start, conversations, run_id)
    turn = Turn(conversations, scope, start._replace(session_id=scope.session))
    turn.copy_of = walk.original.turn
    turn.notes[RUNTIME] = "bsp"
    # The fork must not put the user's keys back as they were when the original began.
    turn.shared_keys = turns.shared_keys_in(start.state)

    def add_rows(journal: Journal) -> None:
        journal.go_on(walk.graph.fingerprints)
        for row in walk.rows:
            journal.add(row.node, row.after, row.outcome, 0)
        _copy_unreported_work(walk, journal)
        _drop_later_artifacts(walk, journal, scope)

    with turn.stored(run_id, metadata, add_rows):
        pass


def _scope_for(
    walk: Walk, start: Conversation, conversations: Conversations, run_id: str
) -> Scope:
    session, original = uuid.uuid4().hex, walk.original.turn
    if not original:
        return Scope(turns.private_workflow(), start.user, session, None)
    if original.scope.is_private:
        return original.scope._replace(session=session)
    if not original.scope.conversation:
        return Scope(conversations.workflow, start.user, session, None)
    if conversations.store and conversations.store.get_conversation(run_id):
        raise StoreError(f"there is already a conversation {run_id!r}")
    return Scope(conversations.workflow, start.user, run_id, run_id)


def _copy_unreported_work(walk: Walk, journal: Journal) -> None:
    """Keeps a branch that was killed beside the start from sending its POST again."""
    afters = {(v.node.name, v.stored_after): v.after for v in walk.unfinished}
    for name, stored_after, work in walk.original.unreported_work:
        if (name, stored_after) in afters:
            journal.database.execute(
                "INSERT INTO side_effects VALUES (?, ?, ?, ?, 0)",
                (journal.number, name, afters[name, stored_after], work),
            )


def _drop_later_artifacts(walk: Walk, journal: Journal, scope: Scope) -> None:
    """Drops the copies of the artifacts that were saved by steps that run anew."""
    if not (turn := walk.original.turn):
        return
    kept = [v.step for v in walk.visits if v.step and v.is_reused]
    # A node that has paused keeps what it had saved until then.
    paused = {visit.stored_after for visit in walk.unfinished}
    pauses = [row for row in walk.original.rows if row.node.startswith(PAUSED)]
    moments = [row.finished_at for row in pauses if row.after in paused]
    # If the original is a fork itself, it began with copies.
    kept_until = max([walk.original.started_at, *moments])
    rows = journal.database.execute(
        "SELECT name, version, details FROM artifacts"
        " WHERE (workflow, user, session, turn) = (?, ?, ?, ?) ORDER BY version DESC",
        (*turn.scope[:3], turn.id),
    ).fetchall()
    # Versions are numbered without gaps, so those before a kept one are kept too.
    settled: set[str] = set()
    for name, version, details in rows:
        saved_at = json.loads(details)["create_time"]
        is_file = name.startswith(ARTIFACT_PREFIX)
        if is_file or _is_during(saved_at, kept) or saved_at <= kept_until:
            settled.add(name)
        elif name not in settled:
            journal.database.execute(
                "DELETE FROM artifacts"
                " WHERE (workflow, user, session, name, version) = (?, ?, ?, ?, ?)",
                (*scope[:3], name, version),
            )


def _is_during(moment: float, steps: Sequence[Step]) -> bool:
    return any(s.finished_at - s.seconds <= moment <= s.finished_at for s in steps)
