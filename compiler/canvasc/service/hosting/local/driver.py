"""Takes one run from wherever it stands to its next stop.

The run's journal is the truth, and the request log follows it. So after a crash between the two,
driving the run again finds its result, or its open questions, and repeats nothing.
"""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....bsp import StoreError
from ....bsp.journal import CANCELLED, WITHDRAWN, Summary
from ....bsp.ledger import usage_so_far
from ....bsp.store import StoredRun
from ....errors import CannotRun, WorkersLost
from ....run.metadata import RunMetadata
from ....shim.core.redaction import redact_error, redacted
from ...runs import TurnOutcome, WorkflowSession
from ...stored_runs import Answer, summary_of
from ..replies import ReplyStream, Said
from ..validation import NO_USER, digest_of
from ..workflows import HostedWorkflow
from .request_log import (
    Entry,
    Owner,
    RequestLog,
    Result,
    StoredQuestion,
    is_same_question,
)

_log = logging.getLogger("canvasc.serve")
# A run on Temporal is looked for again after so many seconds without a server or a worker.
_TEMPORAL_PAUSE = 5.0
_POLL_SECONDS = 0.1


def stored_conversation(owner: Owner) -> str | None:
    """Returns the store's id for a conversation, since two users may choose the same one."""
    if owner.conversation is None:
        return None
    return f"{owner.conversation[:200]}@{digest_of(owner)[:24]}"


def stored_user(owner: Owner, run_id: str) -> str:
    """Callers who name no user get one for each conversation, so that they share nothing."""
    if owner.user:
        return owner.user
    return NO_USER + (digest_of(owner)[:24] if owner.conversation else run_id)


class RunDriver:
    """Drives one run. `credentials` has the answers that may not be stored, by question."""

    def __init__(
        self,
        entry: Entry,
        workflow: HostedWorkflow,
        requests: RequestLog,
        credentials: Mapping[str, str],
    ) -> None:
        self._entry, self._workflow, self._requests = entry, workflow, requests
        self._store, self._credentials = workflow.prepared.store, credentials

    async def run(self, say: Callable[[str], None], streams: bool) -> None:
        """Runs until the run has ended or waits, and stores that in the request log."""
        entry = self._entry
        self._requests.move(entry.id, entry.status, "running")
        stored = None if entry.status == "queued" else await self._stored_run()
        earlier = entry.result.said
        if stored and (entry.crashes or stored.status != "waiting"):
            # What the run had said before it was cut off is not known.
            earlier = earlier._replace(has_gap=True)
        stream = ReplyStream(self._workflow.speakers, say, earlier)
        try:
            summary = await self._until_stopped(stored, stream, streams)
        except Exception as error:  # noqa: BLE001 - it is the run's failure
            is_expected = isinstance(error, CannotRun | StoreError)
            await self.fail(str(error), None if is_expected else error)
            return
        if summary is None:
            self._requests.stop(entry.id, "cancelled", Result(usage=entry.result.usage))
        else:
            self.record(summary, stream.said)

    def record(self, summary: Summary, said: Said) -> None:
        """Stores in the request log what the run's caller may see of its summary."""
        id_, usage = self._entry.id, summary.usage.to_json()
        if summary.status == "waiting":
            result = Result(usage=usage, said=said)
            self._requests.stop(id_, "waiting", result, summary.questions)
        elif summary.status == "failed":
            self._requests.stop(id_, "failed", Result(usage=usage))
        else:
            output = self._workflow.speakers.public(summary.output)
            files = [Path(file).name for file in summary.files]
            self._requests.stop(id_, "finished", Result(output, usage, files))

    async def fail(self, cause: str, error: Exception | None = None) -> None:
        """Ends a run that cannot go on. The log and `canvasc runs` get the cause."""
        id_, cause = self._entry.id, redacted(cause) or type(error).__name__
        trace = error and redact_error(error)
        _log.error("the run %s has failed: %s", id_, cause, exc_info=trace)
        if not self._store.get(id_):
            metadata = self._workflow.prepared.metadata
            about = replace(metadata, options=None, message=self._entry.message)
            with self._store.begin(id_, {}, about.to_json()):
                pass
        with suppress(CannotRun):
            await self._terminate(cause)
        usage = self._close_journal("failed", cause)
        self._requests.stop(id_, "failed", Result(usage=usage))

    async def finish_cancelling(self) -> None:
        """Makes sure that nothing goes on with a cancelled run, `canvasc resume` included."""
        cause = "its caller has cancelled it"
        await self._terminate(cause)
        usage = self._close_journal(CANCELLED, cause)
        self._requests.stop(self._entry.id, "cancelled", Result(usage=usage))

    async def _stored_run(self) -> StoredRun | None:
        """Waits while `canvasc resume` is driving the run."""
        while (run := self._store.get(self._entry.id)) and run.status == "running":
            await asyncio.sleep(_POLL_SECONDS)
        return run

    async def _until_stopped(
        self, stored: StoredRun | None, stream: ReplyStream, streams: bool
    ) -> Summary | None:
        """Returns None if a command has withdrawn the run's questions meanwhile."""
        if stored and stored.status in (WITHDRAWN, CANCELLED):
            return None
        if stored:
            session = self._session_to_resume(stored, streams)
            summary = summary_of(self._store, stored)
            summary = summary or await self._resume(session, None, stream)
        else:
            session, summary = await self._begin(stream, streams)
        while accepted := self._next_answer(summary):
            asked, text = accepted
            answer = Answer(text, question=asked.question.id)
            summary = await self._resume(session, answer, stream)
            self._requests.close_question(asked.id)
        return summary

    async def _begin(
        self, stream: ReplyStream, streams: bool
    ) -> tuple[WorkflowSession, Summary]:
        id_, owner = self._entry.id, self._entry.owner
        request = self._requests.body_of(id_)
        session = WorkflowSession(
            self._workflow.prepared,
            request.inputs,
            conversation=stored_conversation(owner),
            user=stored_user(owner, id_),
            streamed_nodes=self._streamed_nodes(streams),
        )
        try:
            outcome = await session.start(
                request.content, id_, stream.hear, history=request.earlier_contents
            )
        except WorkersLost:
            return session, await self._resume(session, None, stream)
        return session, self._logged(outcome)

    def _session_to_resume(self, stored: StoredRun, streams: bool) -> WorkflowSession:
        metadata, prepared = RunMetadata.of(stored), self._workflow.prepared
        then, now = (
            (metadata.options or prepared.options).runtime,
            prepared.options.runtime,
        )
        if then != now and stored.status not in ("finished", "failed"):
            raise CannotRun(f"it began on the runtime {then}, and the server has {now}")
        return WorkflowSession(
            prepared, metadata.inputs, streamed_nodes=self._streamed_nodes(streams)
        )

    def _streamed_nodes(self, streams: bool) -> frozenset[str]:
        return self._workflow.speakers.models if streams else frozenset()

    async def _resume(
        self, session: WorkflowSession, answer: Answer | None, stream: ReplyStream
    ) -> Summary:
        id_ = self._entry.id
        while True:
            try:
                return self._logged(await session.resume(id_, answer, stream.hear))
            except CannotRun as fault:
                if self._workflow.prepared.options.runtime != "temporal":
                    raise
                # Temporal still has the run, and goes on with it when it can.
                _log.warning("the run %s is held up: %s", id_, fault.message)
            await asyncio.sleep(_TEMPORAL_PAUSE)
            if self._store.find(id_).status != "waiting":
                answer = None

    def _logged(self, outcome: TurnOutcome) -> Summary:
        if cause := outcome.located_error:
            _log.error("the run %s has failed: %s", self._entry.id, cause)
        return outcome.summary

    def _next_answer(self, summary: Summary) -> tuple[StoredQuestion, str] | None:
        """Returns an accepted answer to a question that the run waits on, if there is one."""
        if not summary.questions:
            return None
        for asked in self._requests.questions_of(self._entry.id):
            is_open = any(
                is_same_question(asked.question, q) for q in summary.questions
            )
            text = self._credentials.get(asked.id, asked.answer)
            if asked.state == "answered" and is_open and text is not None:
                return asked, text
        return None

    async def _terminate(self, cause: str) -> None:
        """Ends a run's workflow on Temporal, which would go on without us."""
        if self._workflow.prepared.options.runtime == "temporal":
            from ....run.temporal.runtime import TemporalRuntime

            runtime = self._workflow.prepared.runtime
            assert isinstance(runtime, TemporalRuntime)
            await runtime.terminate(self._entry.id, cause)

    def _close_journal(self, status: str, cause: str) -> dict[str, Any] | None:
        """Ends the run's journal, if it has one, and returns what the run has spent."""
        if not (stored := self._store.get(self._entry.id)):
            return None
        try:
            with self._store.reopen(stored.id) as journal:
                usage = usage_so_far(journal)
                journal.close(status, cause, usage)
        except StoreError as error:
            # It is damaged, or a command is driving it.
            _log.error(
                "the run %s cannot be marked as %s: %s", stored.id, status, error
            )
            return None
        return usage.to_json()
