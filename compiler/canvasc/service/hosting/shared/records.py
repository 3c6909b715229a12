"""Keeps what callers may read of each run, and the lists of open questions.

A run's id begins with its conversation's key, and a question's id with its run's id. So
one look-up finds a run or a question, and one listing finds all turns of a conversation.
"""

import re
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import Any

from ....bsp import Question, Usage
from ....bsp.texts import to_json
from ....bsp.turns import Scope
from ....bsp.usage import NO_USAGE
from ..questions import audience_of, holds_conversation
from ..validation import NO_USER
from ..views import Audience, QuestionView, RunStatus
from .sessions import Place, Sessions, state_in

_RUNS, _KEYS = "canvasc/runs", "canvasc/idempotency-keys"
_QUESTIONS, _OWNERS = "canvasc/questions", "canvasc/owners"
_IDENTITY = Place("canvasc/servers", "all", "identity")
_KEY_LENGTH = 24
_RUN_ID = re.compile("[0-9a-f]{48}")


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """A run as it last stood. Only the activities of its conversation's queue change it."""

    id: str
    workflow: str
    user: str | None
    conversation: str | None
    message: str
    inputs_fingerprint: str
    # These are the fields of its `Speakers`, without the secrets.
    speakers: Sequence[Any]
    # The task queue of the build that takes its steps.
    task_queue: str
    # This has what `RunMaker` has prepared for it to start from, until it first stops.
    request: Mapping[str, Any] | None
    created_at: float = 0
    status: RunStatus = "running"
    output: Any = None
    attachments: Sequence[Any] = ()
    # This is the beginning of its output that it had said when it last stopped.
    said: str = ""
    usage: Usage = NO_USAGE
    # These are all that it has asked, and the ids of those that were open at its last stop.
    questions: Sequence[Question] = ()
    waits_on: Sequence[str] = ()
    answers: Mapping[str, str] = field(default_factory=dict)
    # These stand for the requests that it has taken, so that none is taken twice.
    marks: Sequence[str] = ()
    # These are Temporal's workflow ids and run ids of all the histories that have its text.
    histories: Sequence[Sequence[str]] = ()
    # Whether its conversation has grown too large for Temporal to report.
    is_incomplete: bool = False

    @property
    def scope(self) -> Scope:
        """Callers who name no user get one for each conversation, so that they share nothing."""
        key = key_in(self.id)
        return Scope(self.workflow, self.user or NO_USER + key, key, self.conversation)

    @property
    def is_queued(self) -> bool:
        """Whether it may be behind another turn, as it has not stopped yet."""
        return bool(self.conversation and self.request and self.status == "running")

    @property
    def has_ended(self) -> bool:
        return self.status not in ("running", "waiting")

    @property
    def open_questions(self) -> list[Question]:
        is_open = set() if self.has_ended else {*self.waits_on} - self.answers.keys()
        return [question for question in self.questions if question.id in is_open]

    @property
    def waits_for_reviewer(self) -> bool:
        questions = [self.view_of(question) for question in self.open_questions]
        return self.status == "waiting" and holds_conversation(questions)

    def with_histories(self, more: Sequence[Sequence[str]]) -> dict[str, Any]:
        """Returns the change that adds these histories."""
        new = [history for history in more if history not in self.histories]
        return {"histories": [*self.histories, *new]}

    def view_of(self, question: Question) -> QuestionView:
        return QuestionView(
            id=f"{self.id}-{question.id}",
            prompt=question.prompt,
            choices=question.choices,
            ask=audience_of(question),
            run_id=self.id,
            workflow=self.workflow,
            conversation=self.conversation,
            user=self.user,
        )


class Records:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        # This tells the database from any other whose servers use the same Temporal.
        self.identity = ""
        self._salt = ""

    async def open(self) -> None:
        await self._sessions.prepare()
        drawn = {"identity": secrets.token_hex(4), "salt": secrets.token_hex()}
        await self._sessions.create(_IDENTITY, drawn)
        await self.check()

    async def check(self) -> None:
        """Raises SessionsDown unless the database answers."""
        if session := await self._sessions.read(_IDENTITY):
            state = state_in(session)
            self.identity, self._salt = state["identity"], state["salt"]

    def key_for(self, *names: str | None) -> str:
        """Returns a key that is the same on all servers, and that no caller can work out."""
        return sha256(to_json([self._salt, *names]).encode()).hexdigest()[:_KEY_LENGTH]

    async def create(self, run: RunRecord) -> None:
        await self._sessions.create(_place_of(run.id), vars(run))

    async def get(self, run_id: str) -> RunRecord | None:
        if not _RUN_ID.fullmatch(run_id):
            return None
        session = await self._sessions.read(_place_of(run_id))
        return record_from(state_in(session)) if session else None

    async def with_queue_of(self, run_id: str) -> list[RunRecord]:
        """Returns the run, if there is one, and after it any that may be holding it up."""
        run = await self.get(run_id)
        if run and run.is_queued:
            return [run, *await self.of_conversation(key_in(run_id))]
        return [run] if run else []

    async def of_conversation(self, key: str) -> list[RunRecord]:
        """Returns the conversation's runs, the earliest first."""
        sessions = await self._sessions.all_of(_RUNS, key)
        runs = [record_from(state_in(session)) for session in sessions]
        return sorted(runs, key=lambda run: run.created_at)

    async def change(
        self, run_id: str, changes_for: Callable[[RunRecord], Mapping[str, Any]]
    ) -> RunRecord | None:
        """Changes some fields. It asks for them again if another write comes between."""
        while session := await self._sessions.read(_place_of(run_id)):
            run = record_from(state_in(session))
            changes = changes_for(run)
            if not changes:
                return run
            if await self._sessions.append(session, changes):
                return record_from(state_in(session))
        return None

    async def delete(self, run: RunRecord) -> None:
        await self.unlist(run, run.questions)
        for mark in run.marks:
            await self._sessions.delete(Place(_KEYS, "all", mark))
        await self._sessions.delete(_place_of(run.id))

    async def claim(self, mark: str, fingerprint: str) -> bool:
        """Binds an idempotency key to a request. It returns False if another has it."""
        place = Place(_KEYS, "all", mark)
        if await self._sessions.create(place, {"request": fingerprint}):
            return True
        session = await self._sessions.read(place)
        return not session or state_in(session)["request"] == fingerprint

    async def list_questions(
        self, run: RunRecord, questions: Sequence[Question]
    ) -> None:
        for question in map(run.view_of, questions):
            state = {"question": asdict(question), "asked_at": time.time()}
            await self._sessions.create(_entry_of(question), state)

    async def unlist(self, run: RunRecord, questions: Sequence[Question]) -> None:
        for question in questions:
            await self._sessions.delete(_entry_of(run.view_of(question)))

    async def listed_questions(
        self, audience: Audience, user: str | None
    ) -> list[QuestionView]:
        """Returns one user's open questions for the audience, or with None all users'."""
        sessions = await self._sessions.all_of(f"{_QUESTIONS}/{audience}", user)
        entries = sorted(map(state_in, sessions), key=lambda entry: entry["asked_at"])
        return [QuestionView(**entry["question"]) for entry in entries]

    async def owners_of(self, conversation: str) -> list[tuple[str, str | None]]:
        """Returns the workflow and the user of each conversation that has this name."""
        sessions = await self._sessions.all_of(_OWNERS, conversation)
        return [(state["workflow"], state["user"]) for state in map(state_in, sessions)]

    async def list_owner(self, run: RunRecord) -> None:
        if run.conversation:
            place = Place(_OWNERS, run.conversation, key_in(run.id))
            owner = {"workflow": run.workflow, "user": run.user}
            await self._sessions.create(place, owner)

    async def unlist_owner(self, run: RunRecord) -> None:
        if run.conversation:
            await self._sessions.delete(
                Place(_OWNERS, run.conversation, key_in(run.id))
            )


def record_from(fields: Mapping[str, Any]) -> RunRecord:
    questions = [Question(*question) for question in fields["questions"]]
    typed = {"questions": questions, "usage": Usage(*fields["usage"])}
    return RunRecord(**{**fields, **typed})


def new_key() -> str:
    return secrets.token_hex(_KEY_LENGTH // 2)


def new_run_id(key: str) -> str:
    return key + new_key()


def key_in(run_id: str) -> str:
    """Returns the key of a run's conversation. A run that names none has a key to itself."""
    return run_id[:_KEY_LENGTH]


def _place_of(run_id: str) -> Place:
    return Place(_RUNS, key_in(run_id), run_id)


def _entry_of(question: QuestionView) -> Place:
    # No user's name is a tab.
    return Place(f"{_QUESTIONS}/{question.ask}", question.user or "\t", question.id)
