"""Makes what callers see out of the request log's rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ....bsp import Store
from ....bsp.database import FILES, connected
from ....bsp.turns import turn_of_run
from ....run.conversations import attachments
from ....shim.files.objects import type_of
from ...stored_runs import file_objects_in
from ..questions import audience_of, holds_conversation
from ..requests import FileData
from ..views import (
    AnswerView,
    QuestionView,
    RunStatus,
    RunView,
    TurnView,
    failure_message,
)
from ..workflows import HostedWorkflow
from .request_log import Entry, Owner, RequestLog, Status, StoredQuestion

_SHOWN: dict[Status, RunStatus] = {
    "queued": "running",
    "running": "running",
    "paused": "running",
    "waiting": "waiting",
    "cancelling": "cancelled",
    "finished": "finished",
    "failed": "failed",
    "cancelled": "cancelled",
}


class Reader:
    """`workflows` are those that are served, by the names that the request log has for them."""

    def __init__(
        self,
        requests: RequestLog,
        folder: Path,
        workflows: Mapping[str, HostedWorkflow],
    ) -> None:
        self._requests, self._folder, self._workflows = requests, folder, workflows

    def run(self, entry: Entry) -> RunView:
        if entry.status == "waiting":
            return self._run(entry, self.open_questions(entry))
        if entry.status == "queued" and entry.owner.conversation:
            first = self._requests.unfinished_of(entry.owner)[0]
            if first.status == "waiting":
                return self._queued(entry, self.open_questions(first))
        return self._run(entry, [])

    def accepted(self, entry: Entry) -> RunView:
        """Returns the view of a run that is about to begin or to go on."""
        return self._run(entry._replace(status="running"), [])

    def turns(self, owner: Owner) -> list[TurnView]:
        by_run = defaultdict(list)
        for stored in self._requests.questions_in(owner):
            by_run[stored.run_id].append(stored)
        turns = []
        for entry in self._requests.turns_of(owner):
            answers = [
                AnswerView(
                    prompt=self.question(asked, owner).prompt, answer=asked.answer
                )
                for asked in by_run[entry.id]
                if asked.answer is not None and audience_of(asked.question) == "user"
            ]
            turns.append(
                TurnView(
                    message=entry.message,
                    created_at=entry.created_at,
                    answers=answers,
                    run=self.run(entry),
                )
            )
        return turns

    def open_questions(self, entry: Entry) -> list[QuestionView]:
        """Returns a run's open questions for both audiences."""
        stored = self._requests.questions_of(entry.id)
        return [self.question(q, entry.owner) for q in stored if q.state == "open"]

    def question(self, stored: StoredQuestion, owner: Owner) -> QuestionView:
        workflow, question = self._workflows[owner.workflow], stored.question
        return QuestionView(
            id=stored.id,
            prompt=workflow.speakers.public(question.prompt),
            choices=question.choices,
            ask=audience_of(question),
            run_id=stored.run_id,
            workflow=workflow.view.name,
            conversation=owner.conversation,
            user=owner.user or None,
            is_secret=question.is_secret,
        )

    def _queued(self, entry: Entry, before_it: Sequence[QuestionView]) -> RunView:
        """A message that is queued behind a review waits for that too."""
        view = self._run(entry, [])
        if holds_conversation(before_it):
            return replace(view, status="waiting", waits_for_reviewer=True)
        return view

    def _run(self, entry: Entry, questions: Sequence[QuestionView]) -> RunView:
        result, status = entry.result, _SHOWN[entry.status]
        view = RunView(
            run_id=entry.id,
            workflow=self._workflows[entry.owner.workflow].view.name,
            status=status,
            conversation=entry.owner.conversation,
            output=result.output,
            said=result.said.text if status == "waiting" else "",
            files=[*self._attachments(result.files), *self._files_in_output(entry)],
            questions=[question for question in questions if question.ask == "user"],
            waits_for_reviewer=holds_conversation(questions),
            error=failure_message(entry.id) if status == "failed" else None,
        )
        return replace(view, usage=result.usage) if result.usage else view

    def _files_in_output(self, entry: Entry) -> list[FileData]:
        """Looks for the bytes only among the files of the run's own conversation."""
        described = {
            (file["name"], file["sha256"]): file["mimeType"]
            for file in file_objects_in(entry.result.output)
        }
        if not (described and (stored := Store(self._folder).get(entry.id))):
            return []
        files = []
        with connected(self._folder) as database:
            turn = turn_of_run(database, stored.number)
            for (name, digest), mime_type in described.items():
                data = attachments.load(database, turn.scope, digest) if turn else None
                if data is not None:
                    files.append(FileData(name, data, mime_type))
        return files

    def _attachments(self, names: Sequence[str]) -> list[FileData]:
        files = []
        for name in names:
            # The server's operator may have cleared the folder.
            with suppress(FileNotFoundError):
                data = (self._folder / FILES / name).read_bytes()
                files.append(FileData(name, data, type_of(name)))
        return files
