"""Starting, following and resuming runs on Temporal, with the interface of `Runner`."""

import copy
import json
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Self

from google.genai.types import Content, Part
from opentelemetry import propagate
from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from ...bsp import RunFailed, Store
from ...bsp.journal import Journal, NothingToResume, Summary
from ...bsp.progress import Listener
from ...bsp.replay import refusal
from ...bsp.tracing import run_span
from ...errors import CannotRun, RunIdTaken, WorkersLost
from ..answers import answers_for
from ..metadata import NO_METADATA, RunMetadata
from ..overrides import Overrides
from ..results import TurnResult, reported
from ..runtime import RunAborted
from ..turn import Conversation, next_turn
from .build import Build
from .connection import PATIENCE, Server
from .driver import retried
from .history import HistoryReader, summary_in
from .payloads import ANSWER, WORKFLOW, TooLarge, pack

# How long a run waits for a worker that died while it was deciding.
_DECIDING = timedelta(seconds=5)


@dataclass
class _Link:
    """Shared by a runtime and its copies."""

    client: Client | None = None
    has_seen_workers: bool = False


class TemporalRuntime:
    def __init__(self, overrides: Overrides, server: Server, store: Store) -> None:
        self._build, self._overrides = Build(overrides.package), overrides
        self._server, self._store = server, store
        self._link, self._queue = _Link(), server.queue_for(self._build.id)
        # Of the conversation so far.
        self._keepsakes: list[Any] = []
        # The most steps of a run that may be calling models at once.
        self.most_models: int | None = None

    def isolated(self, overrides: Overrides | None = None) -> Self:
        other = copy.copy(self)
        other._overrides = overrides or self._overrides
        other._keepsakes = []
        return other

    async def check_workers(self) -> None:
        if not self._link.has_seen_workers:
            await self._server.check_workers(await self._client(), self._queue)
            self._link.has_seen_workers = True

    async def ainvoke(
        self,
        message: str | Content,
        *,
        inputs: Mapping[str, Any] | None = None,
        after: TurnResult | None = None,
        run_id: str | None = None,
        listener: Listener | None = None,
        metadata: RunMetadata = NO_METADATA,
    ) -> TurnResult:
        if after and not after.conversation:
            raise CannotRun(
                "the conversation is too large for Temporal", "start a new one"
            )
        await self.check_workers()
        start = next_turn(after, message, inputs or {})._asdict()
        metadata = replace(metadata, temporal_server=self._server._asdict())
        with self._store.begin(run_id, start, metadata.to_json()) as journal:
            return await self._follow(journal, self._start(journal, {}), listener)

    async def aresume(
        self,
        run_id: str,
        listener: Listener | None = None,
        *,
        answer: str | None = None,
        node: str | None = None,
        question: str | None = None,
    ) -> TurnResult:
        with self._store.reopen(run_id) as journal:
            answers = answers_for(journal, answer, node, question)
            return await self._follow(
                journal, self._take_up(journal, answers), listener
            )

    async def _client(self) -> Client:
        self._link.client = self._link.client or await self._server.connect()
        return self._link.client

    async def _follow(
        self,
        journal: Journal,
        starting: Awaitable[HistoryReader],
        listener: Listener | None,
    ) -> TurnResult:
        with run_span(self._build.root.name, journal.run_id) as note_ending:
            try:
                follower = await starting
                follower.listener = listener
                ending = follower.ending or await self._until_ended(follower, journal)
            except TooLarge as fault:
                ending = {"summary": Summary(None, {}, [], str(fault))._asdict()}
            except RPCError as error:
                raise self._server.refusal(error) from None
            note_ending((summary := summary_in(ending)).error)
        self._keepsakes = ending.get("keepsakes", [])
        dict.update(self._overrides.mocks.calls, ending.get("calls", {}))
        said = ending.get("conversation")
        result = TurnResult(
            run_id=journal.run_id,
            state=summary.state,
            results={},
            path=summary.path,
            output=summary.output,
            tokens=ending.get("tokens", 0),
            questions=list(summary.questions),
            conversation=said and Conversation.from_json(said),
            attachments=[
                Part.model_validate_json(json.dumps(one))
                for one in ending.get("attachments", ())
            ],
        )
        failure = RunAborted if ending.get("is_aborted") else RunFailed
        return reported(result, journal, summary.error, None, failure)

    async def _until_ended(
        self, follower: HistoryReader, journal: Journal
    ) -> dict[str, Any]:
        journal.go_on({})
        try:
            return await follower.until_ended()
        except CannotRun as fault:
            if follower.has_begun or journal.step_count:
                raise WorkersLost(fault.message, journal.run_id) from None
            # Having been reported as not run, it must not run when a worker turns up.
            with suppress(RPCError):
                handle = (await self._client()).get_workflow_handle(journal.run_id)
                await handle.terminate(reason="no worker took it", rpc_timeout=PATIENCE)
            raise

    async def _start(self, journal: Journal, earlier: dict[str, Any]) -> HistoryReader:
        """`earlier` is where a failed workflow of this run stood."""
        await self.check_workers()
        trace: dict[str, str] = {}
        propagate.inject(trace)
        conversation = journal.start()
        start = {"conversation": conversation, "keepsakes": self._keepsakes} | earlier
        start |= {
            "build": self._build.id,
            "cast": self._overrides.to_json(),
            "calls": self._overrides.mocks.calls,
            "most_models": self.most_models,
            "trace": trace,
            "fingerprints": list(self._build.graph.fingerprints.values()),
        }
        client = await self._client()
        try:
            handle = await client.start_workflow(
                WORKFLOW,
                pack(start, "the message with its inputs"),
                id=journal.run_id,
                task_queue=self._queue,
                task_timeout=_DECIDING,
                memo={"session": conversation["session_id"]},
                rpc_timeout=PATIENCE,
            )
        except WorkflowAlreadyStartedError:
            raise RunIdTaken(
                f"Temporal is running another workflow called {journal.run_id}"
            ) from None
        return HistoryReader(
            client, self._server, journal, str(handle.result_run_id), self._queue
        )

    async def _take_up(
        self, journal: Journal, answers: dict[str, str]
    ) -> HistoryReader:
        client = await self._client()
        follower = await HistoryReader.find(client, self._server, journal)
        if follower and not (follower.ending and summary_in(follower.ending).error):
            if answers or not follower.ending:
                await self._server.check_workers(client, follower.queue)
            for id_, text in answers.items():
                await client.get_workflow_handle(journal.run_id).signal(
                    ANSWER, {"id": id_, "answer": text}, rpc_timeout=PATIENCE
                )
                follower.ending = None
            return follower
        if (
            follower
            and follower.ending
            and (earlier := follower.ending.get("resumption"))
        ):
            self._check_unchanged(journal, earlier)
            return await self._start(
                journal,
                earlier | {"position": retried(earlier["position"]), "failed": []},
            )
        if journal.step_count or answers:
            why = (
                "it ended there with nothing to go on from"
                if follower
                else f"Temporal at {self._server.address} no longer has it"
            )
            raise NothingToResume(
                f"cannot resume {journal.run_id}: {why}. Start a new run"
            )
        return await self._start(journal, {})

    def _check_unchanged(self, journal: Journal, earlier: dict[str, Any]) -> None:
        fingerprints, reason = list(self._build.graph.fingerprints.items()), None
        if earlier["shape"] != self._build.shape:
            reason = "it has other nodes or edges"
        for number in (
            sorted({*earlier["finished"]} - {*earlier["failed"]}) if not reason else ()
        ):
            node, fingerprint = fingerprints[number]
            if fingerprint != earlier["fingerprints"][number]:
                reason = f"{node.shown_name} has finished, and has changed since"
        if reason:
            raise refusal(journal, reason)
