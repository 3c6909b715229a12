"""Remembers which stored run each reply came from, by a digest of the chat up to it.

The digest covers the workflow, the user, the inputs and every message. So a request finds
a place only if it holds all that the place's own caller had sent. A reply that waits for an
answer has a part that cannot be guessed, so it is enough by itself: the answer then finds
its question even if a front end has shortened or rewritten the messages before it.

Anybody could write out the messages of a chat that names no user. So such a chat has places
only from its first reply with a part that cannot be guessed.
"""

import json
from hashlib import sha256
from typing import Any, NamedTuple

from ....service.hosting import EarlierMessage, FileData
from ....service.hosting.bookmarks import Bookmarks
from .requests import ChatRequest

# A place waits for this if the chat itself cannot give the answer.
SOMEBODY_ELSE = "somebody else"


class Place(NamedTuple):
    """Where a stored conversation stood when the chat was given a reply."""

    conversation: str
    run_id: str
    # This is the id of the question that was asked, or SOMEBODY_ELSE, or empty.
    waits_for: str = ""
    # The chat has been told of so many of the run's tokens.
    input_tokens: int = 0
    output_tokens: int = 0
    # A run that waits may have said something already, which has this length and digest.
    told_length: int = 0
    told_digest: str = ""


class Places:
    """The places that the messages of one request may have come to."""

    def __init__(self, bookmarks: Bookmarks, chat: ChatRequest) -> None:
        self._bookmarks, self._chat = bookmarks, chat
        # Whether only this chat's own caller can have sent these messages.
        self.is_private = chat.user is not None
        # The digest at an index covers that many messages.
        self._digests = [digest_of(chat.workflow, chat.user, chat.inputs)]
        for message in (*chat.history, chat.message):
            self._digests.append(_followed_by(self._digests[-1], message))

    @property
    def request_digest(self) -> str:
        return self._digests[-1]

    async def after(self, count: int) -> Place | None:
        """Returns the place at which the first `count` messages have ended a turn."""
        return await self._read(self._digests[count])

    async def latest(self) -> Place | None:
        """Returns the place that the request's last message goes on from."""
        if not (history := self._chat.history):
            return None
        place = await self.after(len(history))
        return place or await self._read(self._digest_by_itself(history[-1]))

    async def note(self, reply: str, place: Place) -> None:
        """Remembers that the request, followed by this reply, comes to the place."""
        said, digest = EarlierMessage("assistant", reply), self.request_digest
        if place.waits_for:
            digest = self._digest_by_itself(said)
        elif not self.is_private:
            return
        elif reply.strip():
            digest = _followed_by(digest, said)
        text = json.dumps(place)
        await self._bookmarks.set(f"place-{digest}", text, run_id=place.run_id)

    def _digest_by_itself(self, reply: EarlierMessage) -> str:
        return _followed_by(digest_of(self._chat.workflow, self._chat.user), reply)

    async def _read(self, digest: str) -> Place | None:
        if not (text := await self._bookmarks.get(f"place-{digest}")):
            return None
        self.is_private = True
        return Place(*json.loads(text))


def digest_of(*values: Any) -> str:
    text = json.dumps(values, sort_keys=True, default=_described)
    return sha256(text.encode()).hexdigest()


def _followed_by(digest: str, message: EarlierMessage) -> str:
    # Front ends trim a reply, and some change its line breaks.
    text = message.text.strip().replace("\r\n", "\n")
    return digest_of(digest, message.role, text, message.files)


def _described(file: FileData) -> list[str]:
    return [file.name, file.mime_type, sha256(file.data).hexdigest()]
