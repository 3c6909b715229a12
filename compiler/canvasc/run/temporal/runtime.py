"""Starts, follows and resumes runs on Temporal, with the interface of `Runner`.

Workers cannot reach the store. So a turn is sent with its conversation, artifacts and
memory, and what it has added to them is stored here when it stops. Only the bytes of its
files go another way: see `files`.
"""

import copy
import json
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from google.genai.types import Content, Part
from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from ...bsp import RunFailed, Store
from ...bsp.journal import Journal, NothingToResume, Summary
from ...bsp.progress import Listener
from ...bsp.replay import refusal
from ...bsp.tracing import run_span
from ...errors import CannotRun, RunIdTaken, WorkersLost
from ..answers import answers_for
from ..conversations.given_history import History
from ..conversations.owners import workflow_name
from ..conversations.services import StoredArtifacts, StoredMemory
from ..conversations.turns import (
    IS_REMOTE,
    Conversations,
    Recovery,
    Turn,
)
from ..files import read_inputs
from ..metadata import NO_METADATA, RunMetadata
from ..overrides import Overrides
from ..results import TurnResult
from ..runtime import RunAborted
from ..turn import Conversation
from . import service_log
from .build import Build
from .connection import RPC_TIMEOUT, Server
from .driver import retried
from .files import collect_files, offer_files
from .history import HistoryReader, memo_of, summary_in
from .payloads import ANSWER, SERVICE_LOG, TooLarge
from .starting import run_settings, start_run

# This note of a turn counts the entries of its service log that the store has.
_CHANGES_STORED = "changes_stored"


@dataclass
class _Connection:
    """The connection to Temporal, which a runtime shares with its copies."""

    client: Client | None = None
    has_seen_workers: bool = False


class TemporalRuntime:
    """Takes the turns of a package on Temporal's workers."""

    def __init__(self, overrides: Overrides, server: Server, store: Store) -> None:
        package = overrides.package
        self._build, self._overrides, self._server = Build(package), overrides, server
        name = workflow_name(package.root, package.folder.name)
        self._conversations = Conversations(package.root, store, name)
        self._connection, self._queue = _Connection(), server.queue_for(self._build.id)
        # The most steps of a run that may be calling models at once.
        self.most_models: int | None = None

    def isolated(self, overrides: Overrides | None = None) -> Self:
        other = copy.copy(self)
        other._overrides = overrides or self._overrides
        other._conversations = self._conversations.isolated()
        return other

    async def check_workers(self) -> None:
        if not self._connection.has_seen_workers:
            await self._server.check_workers(await self._client(), self._queue)
            self._connection.has_seen_workers = True

    async def ainvoke(
        self,
        message: str | Content,
        *,
        inputs: Mapping[str, Any] | None = None,
        conversation: str | None = None,
        user: str | None = None,
        after: TurnResult | None = None,
        history: History = (),
        run_id: str | None = None,
        listener: Listener | None = None,
        metadata: RunMetadata = NO_METADATA,
    ) -> TurnResult:
        if after and not after.conversation:
            raise CannotRun(
                "the conversation is too large for Temporal", "start a new one"
            )
        inputs, input_files = read_inputs(inputs or {}, self._build.root)
        await self.check_workers()
        metadata = replace(metadata, temporal_server=self._server._asdict())
        async with self._conversations.new_turn(
            message,
            inputs,
            after,
            conversation,
            user,
            Recovery("temporal", self._recover),
            input_files,
            history,
        ) as turn:
            with turn.stored(run_id, metadata):
                return await self._follow(turn, self._start(turn, {}), listener)

    async def aresume(
        self,
        run_id: str,
        listener: Listener | None = None,
        *,
        answer: str | None = None,
        node: str | None = None,
        question: str | None = None,
    ) -> TurnResult:
        async with self._conversations.reopen(run_id, answer is not None) as turn:
            answers = answers_for(_journal_of(turn), answer, node, question)
            return await self._follow(turn, self._take_up(turn, answers), listener)

    async def terminate(self, run_id: str, reason: str) -> None:
        """Ends a run's workflow for good, if it has one that is still open."""
        handle = (await self._client()).get_workflow_handle(run_id)
        try:
            await handle.terminate(reason=reason, rpc_timeout=RPC_TIMEOUT)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise self._server.refusal(error) from None

    async def _recover(self, turn: Turn) -> None:
        """Stores where a turn stops that nobody follows, and ends it if it then waits."""
        journal, client = _journal_of(turn), await self._client()
        try:
            if reader := await HistoryReader.find(client, self._server, journal):
                ending = reader.ending or await self._until_ended(reader, journal)
                if summary_in(ending).questions:
                    await client.get_workflow_handle(journal.run_id).terminate(
                        reason="a later message has withdrawn its questions",
                        rpc_timeout=RPC_TIMEOUT,
                    )
                with suppress(RunFailed):
                    await self._end(turn, ending)
        except RPCError as error:
            raise self._server.refusal(error) from None
        turn.note(**{IS_REMOTE: False})

    async def _client(self) -> Client:
        self._connection.client = (
            self._connection.client or await self._server.connect()
        )
        return self._connection.client

    async def _follow(
        self,
        turn: Turn,
        starting: Awaitable[HistoryReader],
        listener: Listener | None,
    ) -> TurnResult:
        journal = _journal_of(turn)
        with run_span(self._build.root.name, journal.run_id) as note_ending:
            try:
                reader = await starting
                reader.listener = listener
                ending = reader.ending or await self._until_ended(reader, journal)
            except TooLarge as fault:
                ending = {"summary": Summary(None, {}, [], str(fault))._asdict()}
            except RPCError as error:
                raise self._server.refusal(error) from None
            note_ending(summary_in(ending).error)
        dict.update(self._overrides.mocks.calls, ending.get("calls", {}))
        return await self._end(turn, ending)

    async def _end(self, turn: Turn, ending: dict[str, Any]) -> TurnResult:
        """Stores what the workflow has reported, and returns the result or raises."""
        summary, conversation = summary_in(ending), ending.get("conversation")
        if changes := ending.get(SERVICE_LOG):
            unstored = changes[turn.notes.get(_CHANGES_STORED, 0) :]
            await service_log.repeat(unstored, turn.services())
            turn.notes[_CHANGES_STORED] = len(changes)
        await collect_files(_journal_of(turn), turn.scope, turn.id)
        turn.notes[IS_REMOTE] = bool(summary.questions)
        result = TurnResult(
            run_id=_journal_of(turn).run_id,
            state=summary.state,
            results={},
            path=summary.path,
            output=summary.output,
            usage=summary.usage,
            questions=list(summary.questions),
            conversation=conversation and Conversation.from_json(conversation),
            attachments=[
                Part.model_validate_json(json.dumps(part))
                for part in ending.get("attachments", ())
            ],
        )
        failure = RunAborted if ending.get("is_aborted") else RunFailed
        return turn.end(result, summary.error, None, failure)

    async def _until_ended(
        self, reader: HistoryReader, journal: Journal
    ) -> dict[str, Any]:
        journal.go_on({})
        try:
            return await reader.until_ended()
        except CannotRun as fault:
            if reader.has_begun or journal.step_count:
                raise WorkersLost(fault.message, journal.run_id) from None
            # Having been reported as not run, it must not run when a worker turns up.
            with suppress(RPCError):
                handle = (await self._client()).get_workflow_handle(journal.run_id)
                await handle.terminate(
                    reason="no worker took it", rpc_timeout=RPC_TIMEOUT
                )
            raise

    async def _start(self, turn: Turn, earlier: dict[str, Any]) -> HistoryReader:
        """Starts a workflow, at the turn's start or where an `earlier` one has failed."""
        await self.check_workers()
        journal, start = _journal_of(turn), dict(earlier)
        if not earlier:
            changes = _stored_changes(turn, self._build.root.name)
            sent = turn.start._replace(events=turn.by_reference(turn.start.events))
            start = {"conversation": sent._asdict(), SERVICE_LOG: changes}
            turn.notes[_CHANGES_STORED] = len(changes)
        start["files"] = await offer_files(journal, turn.scope, turn.id)
        turn.note(**{IS_REMOTE: True})
        start |= run_settings(self._build, self._overrides, self.most_models)
        client, memo = await self._client(), memo_of(journal)
        try:
            execution = await start_run(
                client, self._queue, journal.run_id, memo, start
            )
        except WorkflowAlreadyStartedError:
            raise RunIdTaken(
                f"Temporal is running another workflow called {journal.run_id}"
            ) from None
        return HistoryReader(client, self._server, journal, execution, self._queue)

    async def _take_up(self, turn: Turn, answers: dict[str, str]) -> HistoryReader:
        """Follows the run's workflow and gives it the answers, or starts it again."""
        journal, client = _journal_of(turn), await self._client()
        reader = await HistoryReader.find(client, self._server, journal)
        if reader and not (reader.ending and summary_in(reader.ending).error):
            if answers or not reader.ending:
                await self._server.check_workers(client, reader.queue)
            for id_, text in answers.items():
                await client.get_workflow_handle(journal.run_id).signal(
                    ANSWER, {"id": id_, "answer": text}, rpc_timeout=RPC_TIMEOUT
                )
                reader.ending = None
            return reader
        ending = reader.ending if reader else None
        if ending and (earlier := ending.get("resumption")):
            self._check_unchanged(journal, earlier)
            return await self._start(
                turn,
                earlier | {"position": retried(earlier["position"]), "failed": []},
            )
        if journal.step_count or answers:
            why = f"Temporal at {self._server.address} no longer has it"
            if reader:
                why = "it ended there with nothing to go on from"
            raise NothingToResume(
                f"cannot resume {journal.run_id}: {why}. Start a new run"
            )
        return await self._start(turn, {})

    def _check_unchanged(self, journal: Journal, earlier: dict[str, Any]) -> None:
        if earlier["shape"] != self._build.shape:
            raise refusal(journal, "it has other nodes or edges")
        fingerprints = list(self._build.graph.fingerprints.items())
        for number in sorted({*earlier["finished"]} - {*earlier["failed"]}):
            node, fingerprint = fingerprints[number]
            if fingerprint != earlier["fingerprints"][number]:
                reason = f"{node.shown_name} has finished, and has changed since"
                raise refusal(journal, reason)


def _journal_of(turn: Turn) -> Journal:
    assert turn.journal, "a run on Temporal always has a store"
    return turn.journal


def _stored_changes(turn: Turn, app_name: str) -> list[service_log.Change]:
    """Returns a service log that gives a worker the turn's stored artifacts and memory."""
    folder, (workflow, user, session, _) = _journal_of(turn).folder, turn.scope
    owner = {"app_name": app_name, "user_id": user}
    changes: list[service_log.Change] = []
    artifacts = StoredArtifacts(folder, workflow, turn.id)
    for name, part, metadata in artifacts.in_reach(user, session):
        saved = {"filename": name, "artifact": part, "custom_metadata": metadata}
        changes.append(("save_artifact", owner | {"session_id": session} | saved))
    for session_id, events in StoredMemory(folder, workflow).by_session(user).items():
        added = {"session_id": session_id, "events": events}
        changes.append(("add_events_to_memory", owner | added))
    return changes
