"""Remembers which stored run each reply came from, by a digest of the chat up to it.

The digest covers the workflow, the user, the inputs and every message. So a request finds
a place only if it holds all that the place's own caller had sent. A reply that waits for an
answer has a part that cannot be guessed, so it is enough by itself: the answer then finds
its question even if a front end has shortened or rewritten the messages before it.
"""

import json
from hashlib import sha256
from typing import Any, NamedTuple

from ....service.hosting import EarlierMessage, FileData
from ....service.hosting.bookmarks import Bookmarks
from .requests import ChatRequest

# A place waits for this if the chat itself cannot give the answer.
SOMEBODY_ELSE = "somebody else"
# This replaces a place that two chats have come to, and stays for good.
_AMBIGUOUS = "ambiguous"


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
        elif reply.strip():
            digest = _followed_by(digest, said)
        key, text = f"place-{digest}", json.dumps(place)
        if place.waits_for or self._chat.user is not None:
            # An earlier place with this digest is the same caller's.
            await self._bookmarks.set(key, text)
        elif await self._bookmarks.add(key, text) not in (text, _AMBIGUOUS):
            # Nothing tells the two callers apart, so neither gets a stored conversation.
            await self._bookmarks.set(key, _AMBIGUOUS)

    def _digest_by_itself(self, reply: EarlierMessage) -> str:
        return _followed_by(digest_of(self._chat.workflow, self._chat.user), reply)

    async def _read(self, digest: str) -> Place | None:
        text = await self._bookmarks.get(f"place-{digest}")
        return Place(*json.loads(text)) if text and text != _AMBIGUOUS else None


def digest_of(*values: Any) -> str:
    text = json.dumps(values, sort_keys=True, default=_described)
    return sha256(text.encode()).hexdigest()


def _followed_by(digest: str, message: EarlierMessage) -> str:
    # Front ends trim a reply, and some change its line breaks.
    text = message.text.strip().replace("\r\n", "\n")
    return digest_of(digest, message.role, text, message.files)


def _described(file: FileData) -> list[str]:
    return [file.name, file.mime_type, sha256(file.data).hexdigest()]
