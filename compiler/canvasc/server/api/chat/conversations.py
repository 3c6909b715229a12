"""Decides what a request does to which stored conversation, though it names none.

A stored conversation goes on from a reply only once. Any other request that ends on that
reply, as after an edit or a regeneration, begins a conversation of its own from there. So
no chat is ever shown what was said after the messages that it has sent.
"""

import json
import uuid
from dataclasses import replace
from typing import Literal, NamedTuple

from ....service.hosting import (
    AlreadyAnswered,
    Draining,
    EarlierMessage,
    Host,
    InvalidAnswer,
    InvalidRequest,
    KeyReused,
    NotFound,
    RunHandle,
    RunRequest,
    RunView,
    TooManyRuns,
)
from ..errors import invalid
from .places import SOMEBODY_ELSE, Place, Places, digest_of
from .replies import ANSWERED_BEFORE, NO_SUCH_CHOICE, Reply, without_files
from .requests import ChatRequest

# A new conversation looks for its stored beginning among so many of the last replies.
_REPLIES_TRIED = 5
# A plan is kept so long if its request has come to no run.
_PLAN_SECONDS = 3600.0


class _Plan(NamedTuple):
    """It is stored under an idempotency key, so that a repeated request does the same."""

    action: Literal["begin", "go on", "answer", "report"]
    # For "begin", this has only the new conversation's id.
    place: Place
    preface: str = ""


class ChatTurn:
    """Takes one request to the host."""

    def __init__(self, host: Host, chat: ChatRequest, places: Places) -> None:
        self._host, self._chat, self._places = host, chat, places
        key = chat.idempotency_key or uuid.uuid4().hex
        # Only the repetitions of a request share this.
        self.id = digest_of(chat.workflow, chat.user, key)[:32]

    async def start(self) -> Reply:
        """Starts a run, answers a question, or only reports on a run. It does not wait."""
        plan, is_repeated = await self._plan_once()
        try:
            reply = await self._carry_out(plan, is_repeated)
        except (InvalidRequest, TooManyRuns, Draining) as refusal:
            # A repetition of a request with a key may have been accepted meanwhile.
            if not self._chat.idempotency_key or isinstance(refusal, InvalidRequest):
                await self._give_up(plan)
            if refusal.field in ("message", "files"):
                refusal.field = "messages"
            raise
        if self._chat.idempotency_key:
            key, text = f"plan-{self.id}", self._as_text(plan)
            await self._host.bookmarks.set(key, text, run_id=reply.run_id)
        return reply

    async def _plan_once(self) -> tuple[_Plan, bool]:
        """Returns the plan, and whether an earlier request with the same key has made it."""
        if not self._chat.idempotency_key:
            return await self._plan(), False
        bookmarks, key = self._host.bookmarks, f"plan-{self.id}"
        stored = earlier = await bookmarks.get(key)
        if stored is None:
            made = self._as_text(await self._plan())
            stored = await bookmarks.add(key, made, seconds=_PLAN_SECONDS)
        digest, action, place, preface = json.loads(stored)
        if digest != self._places.request_digest:
            raise KeyReused("this Idempotency-Key was first used with another request")
        if action != "begin":
            # The request that made the plan has found a place with the same messages.
            self._places.is_private = True
        return _Plan(action, Place(*place), preface), earlier is not None

    def _as_text(self, plan: _Plan) -> str:
        return json.dumps([self._places.request_digest, *plan])

    async def _plan(self) -> _Plan:
        beginning = _Plan("begin", Place(f"chat-{self.id}", ""))
        place = await self._places.latest()
        if not place or not (run := await self._run_at(place)):
            return beginning
        if place.waits_for == SOMEBODY_ELSE:
            return _Plan("report", place)
        if place.waits_for:
            if any(question.id == place.waits_for for question in run.questions):
                return _Plan("answer", place)
            if run.status == "cancelled":
                return beginning
            return _Plan("report", place, ANSWERED_BEFORE)
        successor = await self._host.bookmarks.add(
            f"after-{place.run_id}", self.id, run_id=place.run_id
        )
        return _Plan("go on", place) if successor == self.id else beginning

    async def _run_at(self, place: Place) -> RunView | None:
        try:
            return await self._host.run(place.run_id)
        except NotFound:
            # Its conversation has been deleted.
            return None

    async def _give_up(self, plan: _Plan) -> None:
        """Lets the next request take the place of one that has been refused."""
        if plan.action == "go on":
            await self._host.bookmarks.remove(f"after-{plan.place.run_id}")
        if self._chat.idempotency_key:
            await self._host.bookmarks.remove(f"plan-{self.id}")

    async def _carry_out(self, plan: _Plan, is_repeated: bool) -> Reply:
        action, place, preface = plan
        handle = None
        if action == "answer":
            try:
                handle = await self._answer(place.waits_for)
            except InvalidAnswer:
                preface = NO_SUCH_CHOICE
            except AlreadyAnswered:
                preface = "" if is_repeated else ANSWERED_BEFORE
        elif action != "report":
            handle = await self._start_run(place.conversation, action == "begin")
            place = Place(place.conversation, handle.run_id)
        return Reply(self._host, self._places, place, handle, preface)

    async def _answer(self, question: str) -> RunHandle:
        chat = self._chat
        if chat.message.files:
            message = "the workflow has asked a question, whose answer takes no files"
            raise invalid(message, "messages")
        text = chat.message.text
        return await self._host.answer(question, text, "user", stream=chat.stream)

    async def _start_run(self, conversation: str, is_new: bool) -> RunHandle:
        chat = self._chat
        request = RunRequest(
            workflow=chat.workflow,
            message=chat.message.text,
            files=chat.message.files,
            inputs=chat.inputs,
            conversation=conversation,
            history=await self._history() if is_new else (),
            user=chat.user,
            idempotency_key=chat.idempotency_key and f"chat-{self.id}",
            stream=chat.stream,
        )
        return await self._host.start(request)

    async def _history(self) -> list[EarlierMessage]:
        """Returns the earlier messages. The last reply that is known names its run."""
        history = [without_files(message) for message in self._chat.history]
        replies = [n for n, said in enumerate(history) if said.role == "assistant"]
        for index in reversed(replies[-_REPLIES_TRIED:]):
            if place := await self._places.after(index + 1):
                history[index] = replace(history[index], run_id=place.run_id)
                break
        return history
