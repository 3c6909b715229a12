"""Words what a chat is told of a run: its output, its question, or that it waits."""

import asyncio
import re
from base64 import b64encode
from collections.abc import AsyncIterator
from dataclasses import replace

from ....service.hosting import (
    EarlierMessage,
    FileData,
    Host,
    QuestionView,
    RunHandle,
    RunView,
)
from ..errors import ApiError
from .places import SOMEBODY_ELSE, Place, Places, digest_of

ANSWERED_BEFORE = "That question has already been answered."
NO_SUCH_CHOICE = "Please answer with one of the choices."

_WAITS_FOR_REVIEW = "This is waiting for a review."
_TAKES_NO_SECRET = "The answer is a secret, which cannot be given in this chat."
_WRITE_AGAIN = (
    "Write again later to get the outcome. Until you have it, no message is acted on."
)
# The protocol cannot take text back.
_REPLACED = (
    "A model's reply broke off and was begun again, so the text so far is not the reply. "
    "The workflow has run, and GET /v1/runs/{} has its output."
)
_CANCELLED = "The run has been cancelled."
# A run that another request has set going is read again after so many seconds.
_POLL_SECONDS = 0.2
_FILE_LINK = re.compile(r"!?\[([^\[\]\n]{0,255})\]\(data:[\w.+/-]+;base64,[\w+/=]*\)")
_NOT_IN_LABEL = re.compile(r"[^\w .-]")
_MIME_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)


class Reply:
    """The assistant's message for one request.

    Without a `handle`, the request has set nothing going, and is told how the run stands.
    """

    def __init__(
        self,
        host: Host,
        places: Places,
        place: Place,
        handle: RunHandle | None,
        preface: str,
    ) -> None:
        self._host, self._places, self._place = host, places, place
        self._handle, self._preface = handle, preface
        self.run_id = place.run_id
        # These count what the run has spent since the chat last heard of it.
        self.input_tokens = self.output_tokens = 0

    async def pieces(self) -> AsyncIterator[str]:
        """Yields the text as it comes. It raises `ApiError` if the request's run fails."""
        if not self._handle:
            yield await self.whole()
            return
        said, held, has_caught_up = [], "", False
        async for piece in self._handle.text():
            if not has_caught_up:
                held += piece
                has_caught_up = len(held) >= self._place.told_length
                piece = self._untold(held) if has_caught_up else ""
            if piece:
                said.append(piece)
                yield piece
        run = await self._stopped()
        text = "".join(said)
        rest = "" if has_caught_up else held
        if self._handle.has_withdrawn_text:
            if text:
                raise ApiError(500, "reply_replaced", _REPLACED.format(run.run_id))
            rest = self._untold(run.text)
        rest += _as_paragraphs(text or rest, _ending(run))
        await self._note(text + rest, run)
        if rest:
            yield rest

    async def whole(self) -> str:
        """Returns the text at once."""
        run = await self._stopped()
        text = self._preface
        text += _as_paragraphs(text, [self._untold(run.text), *_ending(run)])
        await self._note(text, run)
        return text

    def _untold(self, text: str) -> str:
        """Returns a run's text without what the chat was told before the run waited."""
        length = self._place.told_length
        is_told = length and digest_of(text[:length]) == self._place.told_digest
        return text[length:] if is_told else text

    async def _stopped(self) -> RunView:
        run = await (self._handle.wait() if self._handle else self._polled())
        if run.status == "running":
            message = f"the server is shutting down; the run {run.run_id} will go on"
            raise ApiError(503, "run_interrupted", message)
        # A mere report has to be a reply, or the chat could never get past it.
        if self._handle and run.status == "failed":
            raise ApiError(500, "run_failed", run.error or "the run has failed")
        if self._handle and run.status == "cancelled":
            message = f"the run {run.run_id} has been cancelled"
            raise ApiError(409, "run_cancelled", message)
        return run

    async def _polled(self) -> RunView:
        run = await self._host.run(self.run_id)
        while run.status == "running" and (await self._host.health()).status == "ok":
            await asyncio.sleep(_POLL_SECONDS)
            run = await self._host.run(self.run_id)
        return run

    async def _note(self, text: str, run: RunView) -> None:
        """Remembers the reply. That comes before its end is sent, as the next may be quick."""
        before, waits_for = self._place, ""
        if run.status == "waiting":
            question = _question_in(run)
            waits_for = question.id if question else SOMEBODY_ELSE
        place = before._replace(
            waits_for=waits_for,
            input_tokens=run.usage["inputTokens"],
            output_tokens=run.usage["outputTokens"],
        )
        if waits_for and run.text:
            told = run.text
            place = place._replace(told_length=len(told), told_digest=digest_of(told))
        self.input_tokens = max(0, place.input_tokens - before.input_tokens)
        self.output_tokens = max(0, place.output_tokens - before.output_tokens)
        await self._places.note(text, place)


def without_files(message: EarlierMessage) -> EarlierMessage:
    """Returns a message without our links to files, which no model should get as text."""
    if message.role == "user":
        return message
    return replace(message, text=_FILE_LINK.sub(r"[\1]", message.text))


def _ending(run: RunView) -> list[str]:
    """Returns the paragraphs that follow the text of a run that has stopped."""
    if run.status == "finished":
        return [_link_to(file) for file in run.files]
    if run.status != "waiting":
        return [run.error or _CANCELLED]
    question = _question_in(run)
    return _asking(question) if question else _waiting(run)


def _as_paragraphs(before: str, paragraphs: list[str]) -> str:
    text = "\n\n".join(filter(None, paragraphs))
    return f"\n\n{text}" if before and text else text


def _question_in(run: RunView) -> QuestionView | None:
    """Returns the question to ask next. A chat would send a secret with every request."""
    return next((asked for asked in run.questions if not asked.is_secret), None)


def _asking(question: QuestionView) -> list[str]:
    choices = f"({' / '.join(question.choices)})" if question.choices else ""
    # Markdown does not show this line. With it, no two chats have the same question.
    mark = f"[//]: # (question {digest_of(question.id)[:16]})"
    return [question.prompt, choices, mark]


def _waiting(run: RunView) -> list[str]:
    reason = [_WAITS_FOR_REVIEW]
    if run.questions:
        reason = [run.questions[0].prompt, _TAKES_NO_SECRET]
    return [*reason, _WRITE_AGAIN, f"Reference: {run.run_id}"]


def _link_to(file: FileData) -> str:
    """Returns Markdown for a file, as the protocol has no other place for one in a reply."""
    is_typed = _MIME_TYPE.fullmatch(file.mime_type)
    mime_type = file.mime_type if is_typed else "application/octet-stream"
    label = _NOT_IN_LABEL.sub("_", file.name[:255]) or "file"
    link = f"[{label}](data:{mime_type};base64,{b64encode(file.data).decode()})"
    return f"!{link}" if mime_type.startswith("image/") else link
