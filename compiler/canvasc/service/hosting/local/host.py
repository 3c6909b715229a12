"""The `Host` on the local store.

Its methods do not yield between looking at the request log and writing to it, and no other
server has these workflows in this store. So two requests can never both win.
"""

import asyncio
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ....bsp import Store, StoreError
from ....bsp.database import connected
from ....errors import CannotRun
from ....run.names import is_name
from ....shim.core.threads import awaitable
from ...stored_runs import summary_of
from ..errors import (
    AlreadyAnswered,
    ConversationBusy,
    Draining,
    InvalidRequest,
    KeyReused,
    NotFound,
    TooManyRuns,
)
from ..handles import RunHandle
from ..limits import Limits
from ..questions import (
    accepted_answer,
    audience_of,
    holds_conversation,
    question_answered_by,
)
from ..requests import RunRequest
from ..validation import (
    CheckedRequest,
    check_required,
    check_user,
    checked,
    digest_of,
)
from ..views import (
    Audience,
    ConversationView,
    Health,
    QuestionView,
    RunView,
    WorkflowView,
)
from ..workflows import HostedWorkflow, hosted
from .bookmarks import StoredBookmarks
from .deletion import Compactor, delete_conversation
from .queues import Queues
from .reading import Reader
from .request_log import Entry, Key, Owner, RequestLog, StoredQuestion

_log = logging.getLogger("canvasc.serve")


@contextmanager
def local_host(
    sources: Sequence[Path],
    store: Store,
    *,
    limits: Limits | None = None,
    has_worker: bool = False,
    **options: Any,
) -> Iterator["LocalHost"]:
    """Loads the workflows, and yields their host. The `options` are those of `hosted`."""
    with (
        hosted(sources, store, **options) as workflows,
        hosting(workflows, store, limits or Limits(), has_worker) as host,
    ):
        yield host


@contextmanager
def hosting(
    workflows: Mapping[str, HostedWorkflow],
    store: Store,
    limits: Limits,
    has_worker: bool = False,
) -> Iterator["LocalHost"]:
    """Yields a host of loaded workflows, unless another serves one of them from the store."""
    with ExitStack() as stack:
        for name, workflow in workflows.items():
            # Building the runtime may fail too, and no caller should have to wait for it.
            assert workflow.prepared.runtime
            lock = f"server-{digest_of(workflow.stored_name)[:32]}"
            if not stack.enter_context(store.holding(lock)):
                raise CannotRun(
                    f"another server is serving `{name}` from {store.folder}",
                    "stop that one first, or use another store",
                )
        yield LocalHost(workflows, store, limits, has_worker)


class LocalHost:
    """The methods are documented in `Host`. With `has_worker`, it takes steps from Temporal."""

    def __init__(
        self,
        workflows: Mapping[str, HostedWorkflow],
        store: Store,
        limits: Limits,
        has_worker: bool = False,
    ) -> None:
        self._hosted, self._store, self._limits = workflows, store, limits
        self.workflows: Mapping[str, WorkflowView] = {
            name: workflow.view for name, workflow in workflows.items()
        }
        self._served = {each.stored_name: each for each in workflows.values()}
        self._requests = RequestLog(store.folder)
        self._reader = Reader(self._requests, store.folder, self._served)
        self._queues = Queues(self._requests, self._reader, self._served, limits)
        self._deletions: dict[Owner, asyncio.Task[None]] = {}
        self._compactor = Compactor(store, self._is_idle, limits)
        self.bookmarks = StoredBookmarks(store.folder, self._compactor.give_way)
        self._watching: asyncio.Task[None] | None = None
        self._has_worker, self._worker = has_worker, AsyncExitStack()
        self._is_draining = False

    async def start_up(self) -> None:
        if not self._watching:
            self._is_draining = False
            if self._has_worker:
                # Temporal's library is optional.
                from .worker import taking_steps

                await self._worker.enter_async_context(
                    taking_steps(self._hosted.values(), self._limits.runs_in_flight)
                )
            self._queues.take_up_unfinished()
            self._watching = asyncio.create_task(self._watch())

    async def drain(self, seconds: float) -> None:
        self._is_draining = True
        await self._compactor.give_way()
        await self._queues.drain(seconds)
        await self._worker.aclose()
        await asyncio.gather(*self._deletions.values(), return_exceptions=True)
        if watching := self._watching:
            self._watching = None
            watching.cancel()
            await asyncio.wait([watching])

    async def health(self) -> Health:
        in_flight = self._queues.runs_in_flight
        if self._is_draining:
            return Health(status="draining", runs_in_flight=in_flight)
        try:
            self._requests.get("")
        except StoreError as error:
            _log.error("%s", error)
            return Health(status="unavailable", runs_in_flight=in_flight)
        return Health(status="ok", runs_in_flight=in_flight)

    async def start(self, request: RunRequest) -> RunHandle:
        workflow = self._workflow(request.workflow)
        given = checked(request, workflow, self._limits)
        owner = Owner(workflow.stored_name, request.user or "", request.conversation)
        await self._until_writable(owner)
        key = None
        if request.idempotency_key is not None:
            fingerprint = given.fingerprint(request.conversation)
            key = Key(owner, request.idempotency_key, fingerprint)
            if earlier := self._run_with(key):
                return self._queues.handle_of(earlier)
        self._check_not_draining()
        if handle := self._give_to_waiting_run(owner, given, key, request.stream):
            return handle
        try:
            check_required(request, workflow)
        except InvalidRequest:
            if not (owner.conversation and self._requests.has_turns(owner)):
                raise
        self._check_room()
        return self._queues.submit(
            self._requests.add(owner, given, key), request.stream
        )

    async def run(self, run_id: str, user: str | None = None) -> RunView:
        return self._reader.run(self._entry(run_id, user))

    async def cancel(self, run_id: str, user: str | None = None) -> RunView:
        await self._until_writable(self._entry(run_id, user).owner)
        entry = self._entry(run_id, user)
        if not (entry.has_ended or entry.status == "cancelling"):
            self._queues.cancel(entry)
        return await self.run(run_id)

    async def conversation_owners(
        self, conversation: str
    ) -> Sequence[tuple[str, str | None]]:
        if not is_name(conversation):
            return []
        return [
            (self._served[workflow].view.name, user or None)
            for workflow, user in self._requests.owners_of(conversation)
            if workflow in self._served
        ]

    async def conversation(
        self, workflow: str, conversation: str, user: str | None = None
    ) -> ConversationView:
        owner = self._owner(workflow, conversation, user)
        for entry in self._requests.unfinished_of(owner):
            self._caught_up(entry)
        if not (turns := self._reader.turns(owner)):
            raise NotFound("there is no such conversation", "conversation")
        return ConversationView(
            id=conversation, workflow=workflow, user=user, turns=turns
        )

    async def delete_conversation(
        self, workflow: str, conversation: str, user: str | None = None
    ) -> None:
        owner = self._owner(workflow, conversation, user)
        await self._until_writable(owner)
        self._check_not_draining()
        if not (turns := self._requests.turns_of(owner)):
            raise NotFound("there is no such conversation", "conversation")
        if any(self._queues.is_in_flight(entry.id) for entry in turns):
            raise ConversationBusy(
                "a turn of this conversation is running: wait for it, or cancel it"
            )
        for entry in reversed(turns):
            if entry.status in ("queued", "waiting"):
                self._queues.cancel(entry)
        deletion = self._deletions[owner] = asyncio.create_task(self._delete(owner))
        await asyncio.shield(deletion)

    async def questions(
        self, audience: Audience, user: str | None = None
    ) -> Sequence[QuestionView]:
        check_user(user)
        return [
            self._reader.question(stored, owner)
            for stored, owner in self._requests.open_questions(audience, user)
            if owner.workflow in self._served
        ]

    async def answer(
        self,
        question_id: str,
        answer: str,
        audience: Audience,
        user: str | None = None,
        *,
        stream: bool = False,
    ) -> RunHandle:
        _, entry = self._question(question_id, audience, user)
        await self._until_writable(entry.owner)
        self._check_not_draining()
        asked, entry = self._question(question_id, audience, user)
        if asked.state != "open" or entry.has_ended:
            raise AlreadyAnswered("this question has been answered or withdrawn")
        return self._accept(asked, entry, answer, None, stream)

    def _give_to_waiting_run(
        self, owner: Owner, given: CheckedRequest, key: Key | None, streams: bool
    ) -> RunHandle | None:
        """Returns the run that a message answers or is held by, and None for a new turn."""
        unfinished = self._requests.unfinished_of(owner) if owner.conversation else []
        if not unfinished:
            return None
        first = self._caught_up(unfinished[0])
        if first.status != "waiting":
            return None
        questions = self._reader.open_questions(first)
        is_held = holds_conversation(questions)
        if len(unfinished) > 1 and not is_held:
            # An earlier message is about to withdraw the questions.
            return None
        if answered := question_answered_by(given, questions, first.inputs):
            asked = self._requests.question(answered.id)
            assert asked
            return self._accept(asked, first, given.message, key, streams)
        if not is_held:
            return None
        if key:
            self._requests.add_key(key, first.id)
        return self._queues.handle_of(first)

    def _accept(
        self,
        asked: StoredQuestion,
        entry: Entry,
        answer: str,
        key: Key | None,
        streams: bool,
    ) -> RunHandle:
        answer = accepted_answer(self._reader.question(asked, entry.owner), answer)
        if not self._queues.is_in_flight(entry.id):
            self._check_room()
        self._requests.accept(asked, answer, key)
        handle = self._queues.submit(entry, streams)
        if asked.question.is_secret:
            self._queues.keep_credential(entry.id, asked.id, answer)
        return handle

    def _run_with(self, key: Key) -> Entry | None:
        if not (found := self._requests.find_key(key)):
            return None
        fingerprint, run_id = found
        if fingerprint != key.fingerprint:
            message = "this Idempotency-Key was first used with another request"
            raise KeyReused(message, "Idempotency-Key")
        return self._requests.get(run_id)

    def _workflow(self, name: str) -> HostedWorkflow:
        if name not in self._hosted:
            raise NotFound(f"there is no workflow {name[:80]!r}", "workflow")
        return self._hosted[name]

    def _owner(self, workflow: str, conversation: str, user: str | None) -> Owner:
        if not is_name(conversation):
            raise NotFound("there is no such conversation", "conversation")
        check_user(user)
        return Owner(self._workflow(workflow).stored_name, user or "", conversation)

    def _entry(self, run_id: str, user: str | None) -> Entry:
        entry = self._requests.get(run_id) if run_id.isascii() else None
        if not (entry and self._is_in_reach(entry, user)):
            raise NotFound("there is no such run")
        return self._caught_up(entry)

    def _question(
        self, question_id: str, audience: Audience, user: str | None
    ) -> tuple[StoredQuestion, Entry]:
        asked = self._requests.question(question_id) if question_id.isascii() else None
        if asked and audience_of(asked.question) == audience:
            entry = self._requests.get(asked.run_id)
            if entry and self._is_in_reach(entry, user):
                return asked, self._caught_up(entry)
        raise NotFound("there is no such question")

    def _is_in_reach(self, entry: Entry, user: str | None) -> bool:
        check_user(user)
        return entry.owner.workflow in self._served and user in (None, entry.owner.user)

    def _caught_up(self, entry: Entry) -> Entry:
        """Stores the end of a waiting run that `canvasc resume` has finished meanwhile."""
        if entry.status != "waiting":
            return entry
        stored = self._store.get(entry.id)
        if not (stored and stored.status in ("finished", "failed")):
            return entry
        if summary := summary_of(self._store, stored):
            self._queues.driver_of(entry).record(summary, entry.result.said)
            self._queues.wake(entry)
        return self._requests.get(entry.id) or entry

    def _check_not_draining(self) -> None:
        if self._is_draining:
            raise Draining("the server is shutting down: try again")

    def _check_room(self) -> None:
        if self._queues.runs_in_flight >= (most := self._limits.runs_in_flight):
            raise TooManyRuns(f"{most} runs are in flight already: try again later")

    async def _watch(self) -> None:
        # While this is open, all work on the event loop shares one connection.
        with connected(self._store.folder):
            await self._compactor.watch()

    def _is_idle(self) -> bool:
        return self._queues.is_idle and not self._deletions

    async def _until_writable(self, owner: Owner) -> None:
        await self._compactor.give_way()
        while deletion := self._deletions.get(owner):
            await asyncio.wait([deletion])

    async def _delete(self, owner: Owner) -> None:
        try:
            await self._queues.until_empty(owner)
            await awaitable(delete_conversation)(self._store, self._requests, owner)
        finally:
            del self._deletions[owner]
