"""Begins, reopens and ends the turns of conversations, for all three runtimes.

A turn that names a conversation or a user is in that user's scope, as in ADK: it has
the user's memory, `user:` artifacts and `user:` keys, and the workflow's `app:` keys. A
turn that names neither is in a private scope, which only its own runtime shares.

One turn of a conversation runs at a time, in any process. A new message goes on from
wherever the last turn stopped, and that turn can then no longer be resumed.
"""

import copy
import sqlite3
import uuid
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from google.adk.artifacts import BaseArtifactService
from google.adk.events import Event
from google.adk.workflow import BaseNode
from google.genai.types import Content

from ...bsp import GraphError, RunFailed, Store, turns
from ...bsp.database import FILES, connected
from ...bsp.journal import CANCELLED, WITHDRAWN, Journal, NothingToResume, transaction
from ...bsp.ledger import savings_so_far
from ...bsp.locks import conversation_lock, wait_for_lock
from ...bsp.texts import Texts
from ...bsp.turns import Checkpoint, Scope
from ...shim.core.command_line import save_files
from ...shim.core.events import text_of
from ...shim.core.redaction import redact_error, redacted
from ...shim.files.storage import save_contents
from ..answers import AnswerRefused
from ..metadata import REVISION, RunMetadata
from ..package.protocol import turn_of
from ..results import TurnResult
from ..scheduler.invocation import as_events
from ..turn import DEFAULT_USER, Conversation, next_turn
from . import attachments
from .cache import EventCache
from .given_history import History, copy_artifacts, events_for, last_stored_turn
from .owners import ConversationRefused, check_owner, checked_name, workflow_name
from .services import StoredArtifacts, StoredMemory

# This note of a checkpoint names the runtime that can recover its turn.
RUNTIME = "runtime"
# A checkpoint has this note while its run can go on without any process of ours.
IS_REMOTE = "is_remote"
# A checkpoint has this note if its runtime could not report the turn's events.
_IS_INCOMPLETE = "is_incomplete"


class Turn:
    """A turn that is about to run, or to go on. It stores itself if there is a store."""

    def __init__(
        self,
        owner: "Conversations",
        scope: Scope,
        start: Conversation,
        parent: Checkpoint | None = None,
        stored_events: int = 0,
    ) -> None:
        self._owner, self.scope, self.id = owner, scope, uuid.uuid4().hex
        # Its last event is the turn's message.
        self.start = start
        # The parent holds the first `stored_events` events, and this turn the rest.
        self._parent, self._stored_events = parent, stored_events
        # The `user:` and `app:` keys as the store last had them from or for this turn.
        self.shared_keys: dict[str, str] = {}
        # A runtime keeps here what it needs to know later. Each checkpoint stores it.
        self.notes: dict[str, Any] = {}
        self.journal: Journal | None = None
        # The parent's state was read with this, and need not be read again.
        self.parent_texts: Texts | None = None
        # These are the bytes of its file inputs, by their SHA-256.
        self.input_files: Mapping[str, bytes] = {}
        # Its conversation begins as a copy of another's, at the end of this turn.
        self.copy_of: turns.Turn | None = None

    def services(self) -> dict[str, Any]:
        """Returns the store's artifact and memory services, by ADK's names for them."""
        if not (store := self._owner.store):
            return {}
        workflow = self.scope.workflow
        return {
            "artifact_service": StoredArtifacts(store.folder, workflow, self.id),
            "memory_service": StoredMemory(store.folder, workflow),
        }

    async def give_files_to(
        self, service: BaseArtifactService | None, app_name: str
    ) -> None:
        """Saves its file inputs in a service that is not the store's, which has them."""
        if service and not isinstance(service, StoredArtifacts):
            await save_contents(
                service,
                self.input_files,
                app_name=app_name,
                user_id=self.scope.user,
                session_id=self.scope.session,
            )

    def by_reference(self, events: Sequence[Event]) -> list[Event]:
        """Stores the bytes of the events' attachments, and returns the events without."""
        assert self.journal
        referring, contents = attachments.by_reference(events)
        if contents:
            with transaction(self.journal.database):
                attachments.save(self.journal.database, self.scope, self.id, contents)
        return referring

    @contextmanager
    def stored(
        self,
        run_id: str | None,
        metadata: RunMetadata,
        add_rows: Callable[[Journal], None] = lambda journal: None,
    ) -> Iterator[None]:
        """Stores the start of a new turn as a run, with any rows, and drives that run."""
        if not (store := self._owner.store):
            yield
            return
        if metadata.message is None:
            metadata = replace(metadata, message=text_of(self.start.events[-1].content))
        start = {
            "turn": self.id,
            "session_id": self.start.session_id,
            "state": self.start.state,
            REVISION: 2,
        }

        def prepare(journal: Journal) -> None:
            self.attach(journal)
            add_rows(journal)

        with store.begin(run_id, start, metadata.to_json(), prepare):
            yield

    def attach(self, journal: Journal) -> None:
        """Makes the journal's run this turn, and withdraws the last turn's questions."""
        self.journal, database = journal, journal.database
        with transaction(database):
            conversation = self.scope.conversation
            if conversation and (last := turns.latest_turn(database, conversation)):
                Journal(database, last.run, "before it", journal.folder).withdraw()
            if self._parent and not turns.find_checkpoint(database, self._parent.id):
                # The turn that `after` named has just been deleted.
                self._parent, self._stored_events = None, 0
            if self.parent_texts:
                journal.shared_texts.reuse_reads_of(self.parent_texts)
            turns.add_turn(journal, self.id, self.scope, self._parent)
            if self.copy_of:
                copy_artifacts(database, self.copy_of, self.scope, self.id)
            attachments.save(database, self.scope, self.id, self.input_files)
            self.checkpoint(self.start)

    def note(self, **notes: Any) -> None:
        """Stores these notes at once, beside the events and state that were last stored."""
        assert self.journal
        database, texts = self.journal.database, self.journal.shared_texts
        self.notes |= notes
        last = turns.latest_checkpoint(database, self.journal.number)
        events = turns.read_events(database, last, texts)
        rest = turns.read_rest(database, last, texts) | {"notes": self.notes}
        turns.add_checkpoint(self.journal, events, rest)

    def end(
        self,
        result: TurnResult,
        error: str | None = None,
        cause: BaseException | None = None,
        failure: type[RunFailed] = RunFailed,
    ) -> TurnResult:
        """Stores how the turn has stopped. It returns the result, or raises the error."""
        # A hand-written agent has no shim to do this, and an older package's does less.
        error = error and redacted(error)
        result = replace(result, scope=self.scope)
        if journal := self.journal:
            result = replace(result, saved=savings_so_far(journal))
            if files := save_files(result.attachments, journal.folder / FILES):
                result = replace(result, files=[str(path) for path in files])
            with transaction(journal.database):
                if result.conversation:
                    checkpoint = self.checkpoint(result.conversation)
                    result = replace(result, checkpoint=checkpoint)
                else:
                    self.note(**{_IS_INCOMPLETE: bool(result.path)})
                journal.end(result.summary(error))
        if error is not None:
            raise failure(error, result) from cause and redact_error(cause)
        return result

    def stop(self, result: TurnResult, reason: str) -> TurnResult:
        """Ends a turn that has reached a limit on cost. It raises, as for a failure."""
        stopped = replace(result, output=None, questions=[], is_stopped=True)
        return self.end(stopped, reason)

    def checkpoint(self, now: Conversation) -> str:
        """Stores what the turn has added so far, and returns the checkpoint's id."""
        journal = self.journal
        assert journal
        # On ADK's Runner, a hand-written agent may have put any object in an event.
        added = [
            event.model_dump(mode="json", exclude_none=True, fallback=repr)
            for event in self.by_reference(now.events[self._stored_events :])
        ]
        self.notes.pop(_IS_INCOMPLETE, None)
        rest = {"state": now.state, "notes": self.notes}
        with transaction(journal.database):
            id_ = turns.add_checkpoint(journal, added, rest)
            if not self.scope.is_private:
                keys = turns.shared_keys_in(now.state)
                turns.write_shared_keys(
                    journal.database, self.scope, self.shared_keys, keys
                )
                self.shared_keys = keys
        if self.scope.conversation:
            self._owner.cache.put(self.scope.session, id_, now.events)
        return id_


class Recovery(NamedTuple):
    """A runtime's way to finish storing a turn of its own whose process has gone."""

    runtime: str
    recover: Callable[[Turn], Awaitable[None]]


class Conversations:
    """Opens the turns of one workflow."""

    def __init__(
        self, root: BaseNode, store: Store | None, workflow: str | None = None
    ) -> None:
        self._root, self.store, self._given_name = root, store, workflow
        self._private = turns.private_workflow()
        self.cache = EventCache()

    def isolated(self) -> Self:
        """Returns a copy that has another private scope."""
        other = copy.copy(self)
        other._private = turns.private_workflow()
        return other

    @asynccontextmanager
    async def new_turn(
        self,
        message: str | Content,
        inputs: Mapping[str, Any],
        after: TurnResult | None,
        conversation: str | None,
        user: str | None,
        recovery: Recovery | None = None,
        input_files: Mapping[str, bytes] | None = None,
        history: History = (),
    ) -> AsyncIterator[Turn]:
        """Waits until the conversation is free, and yields its next turn, not yet stored."""
        scope = self._scope_for(after, conversation, user)
        before = Conversation(scope.session, {}, [], scope.user)
        if after and not scope.conversation:
            before = after.conversation
        if not self.store:
            before = self._begun_with(history, before) if not after else before
            turn = Turn(self, scope, next_turn(before, message, inputs))
            turn.input_files = input_files or {}
            yield turn
            return
        async with AsyncExitStack() as stack:
            # While this stays open, closing another connection does not wait for the disk.
            database = stack.enter_context(connected(self.store.folder))
            parent, keys, texts = None, {}, Texts(database, 0)
            if scope.conversation:
                # Another user is refused at once, and so learns nothing by waiting.
                check_owner(database, scope)
                lock = conversation_lock(scope.conversation)
                await stack.enter_async_context(wait_for_lock(self.store.folder, lock))
                if last := check_owner(database, scope):
                    parent, before = await self._after(database, last, texts, recovery)
            elif after and after.checkpoint:
                parent = turns.find_checkpoint(database, after.checkpoint)
            source = None
            if history and not (parent or after):
                source, history = last_stored_turn(history, database, scope.workflow)
                if source:
                    before = await self._copy_of(database, source, scope)
                before = self._begun_with(history, before)
            if not scope.is_private:
                keys = turns.read_shared_keys(database, scope)
                before = before._replace(state=_with_shared_keys(before.state, keys))
            events = attachments.with_stored_bytes(before.events, database, scope)
            start = next_turn(before._replace(events=events), message, inputs)
            if scope.conversation:
                self._check_inputs(start.state)
            turn = Turn(self, scope, start, parent, len(before.events) if parent else 0)
            turn.input_files, turn.copy_of = input_files or {}, source
            if recovery:
                turn.notes[RUNTIME] = recovery.runtime
            turn.shared_keys, turn.parent_texts = turns.shared_keys_in(keys), texts
            yield turn

    @asynccontextmanager
    async def reopen(self, run_id: str, has_answer: bool) -> AsyncIterator[Turn]:
        """Yields a stored turn to go on with, unless its conversation has passed it."""
        if not self.store:
            raise GraphError("a Runner with no store has no runs to resume")
        run = self.store.find(run_id)
        async with AsyncExitStack() as stack:
            if run.conversation:
                # What will be refused is refused before the wait too.
                with self.store.reopen(run_id) as journal:
                    _check_is_last(journal, run.conversation, has_answer)
                # The conversation is locked before the run, as a new message does it.
                lock = conversation_lock(run.conversation)
                await stack.enter_async_context(wait_for_lock(self.store.folder, lock))
            journal = stack.enter_context(self.store.reopen(run_id))
            if journal.status() == CANCELLED:
                raise NothingToResume(f"cannot resume {run_id}: it has been cancelled")
            stored = turns.turn_of_run(journal.database, journal.number)
            if stored and not stored.scope.is_private:
                self._check_workflow(stored.scope, f"the run {run_id}")
            if run.conversation:
                _check_is_last(journal, run.conversation, has_answer)
            yield self.read_turn(journal, stored) if stored else self._adopt(journal)

    @cached_property
    def workflow(self) -> str:
        if self._given_name is None:
            return workflow_name(self._root)
        return checked_name(self._given_name, "a workflow")

    def _scope_for(
        self, after: TurnResult | None, conversation: str | None, user: str | None
    ) -> Scope:
        if conversation is not None:
            checked_name(conversation, "a conversation")
        if user is not None:
            checked_name(user, "a user")
        if after and after.scope:
            scope = after.scope
            if conversation not in (None, scope.conversation):
                raise ConversationRefused("`after` is a turn of another conversation")
            if user not in (None, scope.user):
                raise ConversationRefused("`after` is a turn of another user")
            if not scope.is_private:
                self._check_workflow(scope, "the turn given as `after`")
        else:
            is_private = conversation is None and user is None
            workflow = self._private if is_private else self.workflow
            session = conversation or uuid.uuid4().hex
            scope = Scope(workflow, user or DEFAULT_USER, session, conversation)
        if scope.conversation and not self.store:
            raise GraphError("a Runner with no store keeps no conversations")
        return scope

    def _check_inputs(self, state: Mapping[str, Any]) -> None:
        """An input stays set in later turns, so a wrong one would fail all of them."""
        turn = turn_of(self._root)
        declared = turn.inputs.items() if turn else ()
        faults = filter(None, (spec.fault_in(state, key) for key, spec in declared))
        if listed := "; ".join(faults):
            raise ConversationRefused(f"{listed}: give it with this message")

    def _check_workflow(self, scope: Scope, what: str) -> None:
        if scope.workflow != self.workflow:
            raise ConversationRefused(
                f"{what} belongs to the workflow {scope.workflow!r}, "
                f"not to {self.workflow!r}"
            )

    async def _after(
        self,
        database: sqlite3.Connection,
        last: turns.Turn,
        texts: Texts,
        recovery: Recovery | None,
    ) -> tuple[Checkpoint, Conversation]:
        """Returns where a conversation stands, given its last turn."""
        assert self.store
        scope, name = last.scope, f"the conversation {last.scope.conversation!r}"
        query = "SELECT id, status FROM runs WHERE number = ?"
        run_id, status = database.execute(query, (last.run,)).fetchone()
        with Journal(database, last.run, run_id, self.store.folder).reading(name):
            checkpoint = turns.latest_checkpoint(database, last.run)
            rest = turns.read_rest(database, checkpoint, texts)
            events = self._history(database, scope.session, checkpoint)
        notes = rest["notes"]
        # The caller holds the conversation's lock, so no process drives this run.
        is_cut_off = status in ("running", CANCELLED) or notes.get(IS_REMOTE)
        if is_cut_off and recovery and notes.get(RUNTIME) == recovery.runtime:
            with self.store.reopen(run_id) as journal:
                await recovery.recover(self.read_turn(journal, last))
            return await self._after(database, last, texts, None)
        if notes.get(IS_REMOTE):
            raise ConversationRefused(
                f"{name} has a turn open on Temporal: send this message there too"
            )
        if notes.get(_IS_INCOMPLETE):
            raise ConversationRefused(
                f"{name} is too large for Temporal: start a new one"
            )
        before = Conversation(scope.session, rest["state"], events, scope.user)
        return checkpoint, before

    def _begun_with(self, history: History, before: Conversation) -> Conversation:
        return before._replace(events=before.events + events_for(history, self._root))

    async def _copy_of(
        self, database: sqlite3.Connection, source: turns.Turn, scope: Scope
    ) -> Conversation:
        """Returns the end of another conversation's turn, as the start of a new one."""
        _, end = await self._after(database, source, Texts(database, 0), None)
        events = attachments.with_stored_bytes(end.events, database, source.scope)
        return Conversation(scope.session, end.state, events, scope.user)

    def _history(
        self, database: sqlite3.Connection, session: str, last: Checkpoint | None
    ) -> list[Event]:
        """Returns all events up to a checkpoint. It reads those that it has not kept."""
        known_id, known_events = self.cache.get(session)
        unread = []
        while last and last.id != known_id:
            unread.append(last)
            last = turns.parent_of(database, last.run)
        events = list(known_events) if last else []
        texts = Texts(database, 0)
        for checkpoint in reversed(unread):
            events += as_events(turns.read_events(database, checkpoint, texts))
        return events

    def read_turn(self, journal: Journal, stored: turns.Turn) -> Turn:
        database, texts, scope = journal.database, journal.shared_texts, stored.scope
        parent = turns.parent_of(database, stored.run)
        first = turns.first_checkpoint(database, stored.run)
        last = turns.latest_checkpoint(database, stored.run)
        with journal.reading("its conversation"):
            earlier = self._history(database, scope.session, parent)
            events = earlier + as_events(turns.read_events(database, first, texts))
            state = turns.read_rest(database, first, texts)["state"]
            rest = turns.read_rest(database, last, texts)
        events = attachments.with_stored_bytes(events, database, scope)
        start = Conversation(scope.session, state, events, scope.user)
        turn = Turn(self, scope, start, parent, len(earlier))
        turn.id, turn.journal, turn.notes = stored.id, journal, rest["notes"]
        turn.shared_keys = turns.shared_keys_in(rest["state"])
        return turn

    def _adopt(self, journal: Journal) -> Turn:
        """Makes a turn of a run that canvasc 0.1.0 stored, with its whole conversation."""
        stored = journal.start()
        with journal.reading("its start"):
            if "session_id" in stored:
                start = Conversation.from_json(stored)
            else:
                # It ran on ADK's Runner, and its events are all in one of its steps.
                empty = Conversation(uuid.uuid4().hex, {}, [])
                start = next_turn(empty, stored["message"], {})
        turn = Turn(
            self, Scope(self._private, start.user, start.session_id, None), start
        )
        turn.attach(journal)
        return turn


def _check_is_last(journal: Journal, conversation: str, has_answer: bool) -> None:
    last, status = turns.latest_turn(journal.database, conversation), journal.status()
    is_last = last is not None and last.run == journal.number
    if status == "finished" or (is_last and status != WITHDRAWN):
        return
    reason = f"a later message has gone on with the conversation {conversation!r}"
    if has_answer:
        raise AnswerRefused(f"the run {journal.run_id} has no open question: {reason}")
    raise NothingToResume(f"cannot resume {journal.run_id}: {reason}")


def _with_shared_keys(state: dict[str, Any], keys: dict[str, Any]) -> dict[str, Any]:
    """Returns the state with its `user:` and `app:` keys as the store has them now."""
    own = {k: v for k, v in state.items() if k in keys or not turns.is_shared_key(k)}
    return own | keys
