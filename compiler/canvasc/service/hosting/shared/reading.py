"""Makes what callers see out of the records of runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from google.genai.types import Part

from ....run.temporal.files import shared_files
from ....shim.core.command_line import name_of_reply_file
from ....shim.files.objects import type_of
from ...stored_runs import file_objects_in
from ..questions import audience_of
from ..requests import FileData
from ..views import AnswerView, QuestionView, RunView, TurnView, failure_message
from ..workflows import HostedWorkflow
from .records import RunRecord


class Reader:
    """`workflows` are those that this server has, by the names that records have for them."""

    def __init__(self, workflows: Mapping[str, HostedWorkflow]) -> None:
        self._workflows = workflows

    async def run(
        self, run: RunRecord, conversation: Sequence[RunRecord] = ()
    ) -> RunView:
        """The `conversation` says whether a queued run has to wait for a review."""
        workflow, is_waiting = self._workflows[run.workflow], run.status == "waiting"
        asked = map(run.view_of, run.open_questions if is_waiting else ())
        view = RunView(
            run_id=run.id,
            workflow=workflow.view.name,
            status=run.status,
            conversation=run.conversation,
            output=workflow.speakers.public(run.output),
            said=workflow.speakers.public(run.said) if is_waiting else "",
            files=[*_attachments_of(run), *await _files_in_output(run)],
            usage=run.usage.to_json(),
            questions=[self.question(q) for q in asked if q.ask == "user"],
            waits_for_reviewer=run.waits_for_reviewer,
            error=failure_message(run.id) if run.status == "failed" else None,
        )
        if run.is_queued and any(other.waits_for_reviewer for other in conversation):
            return replace(view, status="waiting", waits_for_reviewer=True)
        return view

    async def turns(self, runs: Sequence[RunRecord]) -> list[TurnView]:
        return [
            TurnView(
                message=run.message,
                created_at=run.created_at,
                run=await self.run(run, runs),
                answers=[
                    AnswerView(
                        prompt=self.question(run.view_of(asked)).prompt,
                        answer=run.answers[asked.id],
                    )
                    for asked in run.questions
                    if asked.id in run.answers and audience_of(asked) == "user"
                ],
            )
            for run in runs
        ]

    def question(self, stored: QuestionView) -> QuestionView:
        workflow = self._workflows[stored.workflow]
        prompt = workflow.speakers.public(stored.prompt)
        return replace(stored, workflow=workflow.view.name, prompt=prompt)


def _attachments_of(run: RunRecord) -> list[FileData]:
    files = []
    for part in run.attachments:
        blob = Part.model_validate_json(json.dumps(part)).inline_data
        if blob and blob.data:
            name = name_of_reply_file(blob.data, blob.mime_type)
            files.append(FileData(name, blob.data, type_of(name)))
    return files


async def _files_in_output(run: RunRecord) -> list[FileData]:
    """Looks for the bytes only among the files of the run's own conversation."""
    described = {(f["name"], f["sha256"]): f for f in file_objects_in(run.output)}
    if not described:
        return []
    digests = {digest for _, digest in described}
    contents = await shared_files(run.scope, lambda digest: digest in digests)
    return [
        FileData(name, contents[digest], file["mimeType"])
        for (name, digest), file in described.items()
        if digest in contents
    ]
