"""Turns a checked request into the record of a run that any server can start."""

from dataclasses import replace
from typing import Any

from ....errors import UnusableFile
from ....run.conversations import attachments
from ....run.conversations.given_history import History, StoredReply, events_for
from ....run.files import read_inputs
from ....run.temporal import files
from ....run.temporal.build import Build
from ....run.temporal.payloads import REPORTS_TEXT
from ....run.temporal.starting import run_settings
from ....run.turn import Conversation, next_turn
from ..errors import InvalidRequest
from ..requests import RunRequest
from ..validation import CheckedRequest
from ..workflows import HostedWorkflow
from .cluster import Cluster
from .records import RunRecord


class RunMaker:
    """Makes the runs of one workflow."""

    def __init__(self, workflow: HostedWorkflow, cluster: Cluster) -> None:
        self._workflow, self._build = workflow, Build(workflow.prepared.package)
        self._cluster = cluster
        self._task_queue = cluster.server.queue_for(self._build.id)

    async def new_run(
        self, run_id: str, request: RunRequest, given: CheckedRequest, is_first: bool
    ) -> tuple[RunRecord, dict[str, bytes]]:
        """Returns the run, and the bytes of its files by their SHA-256."""
        workflow, root = self._workflow, self._build.root
        try:
            inputs, contents = read_inputs(given.inputs, root)
        except UnusableFile as fault:
            raise InvalidRequest(fault.message, "inputs") from None
        # A given history is only for a conversation that has no turns.
        history = given.earlier_contents if is_first else ()
        source, history = await self._last_stored_turn(history, request.user)
        copied_events, copied_state = list[Any](), dict[str, Any]()
        if source:
            copied_events, copied_state = await self._cluster.transcripts.until(source)
            contents |= await files.shared_files(source.scope, lambda digest: True)
        before = Conversation("", {}, events_for(history, root))
        events, attached = attachments.by_reference(
            next_turn(before, given.content, {}).events
        )
        contents |= attached
        if contents and not files.has_shared_place():
            raise InvalidRequest(
                f"this server takes no files, because {files.VARIABLE} is not set",
                "files",
            )
        speakers = workflow.speakers
        run = RunRecord(
            id=run_id,
            workflow=workflow.stored_name,
            user=request.user,
            conversation=request.conversation,
            message=given.message,
            inputs_fingerprint=given.inputs_fingerprint,
            task_queue=self._task_queue,
            speakers=[
                sorted(speakers.models),
                sorted(speakers.answers),
                speakers.may_drop_answers,
            ],
            request=None,
        )
        overrides = workflow.prepared.overrides.for_another_run(inputs)
        settings = run_settings(self._build, overrides) | {
            "files": files.offer_of(None, run.scope, run_id),
            REPORTS_TEXT: True,
        }
        start: dict[str, Any] = {
            "history": [*copied_events, *events[:-1]],
            "copied": copied_state,
            "message": events[-1],
            "inputs": inputs,
            "settings": settings,
        }
        return replace(run, request=start), contents

    async def _last_stored_turn(
        self, history: History, user: str | None
    ) -> tuple[RunRecord | None, History]:
        """Returns the last of the history's turns that is stored, and what follows it."""
        wanted = self._workflow.stored_name, user, "finished"
        for index, message in reversed(list(enumerate(history))):
            if isinstance(message, StoredReply):
                run = await self._cluster.records.get(message.run_id)
                if run and (run.workflow, run.user, run.status) == wanted:
                    return run, history[index + 1 :]
        return None, history
