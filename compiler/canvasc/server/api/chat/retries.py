"""Gives a retry of OpenAI's SDKs the idempotency key of the try before it.

After a timeout or a broken connection the SDKs send a request again, and only count their
tries in a header. Two callers may send the very same request, so equal bodies prove nothing.
A retry therefore takes over a try whose client is known to have left without its reply, and
each such try is taken over once. A named user's retry also takes over their only try.
Any other retry that may belong to an earlier try is refused, as it might do that work twice.
"""

import json
import re
import time
import uuid
from collections.abc import Mapping
from typing import NamedTuple

from ....service.hosting.bookmarks import Bookmarks
from ..errors import ApiError

_COUNT_HEADER = "x-stainless-retry-count"
_TIMEOUT_HEADERS = ("x-stainless-read-timeout", "x-stainless-timeout")
# So many tries of one and the same request are remembered at a time.
_SLOTS = 64
# A client that names no timeout is expected to wait no longer than this.
_LONGEST_WAIT = 3600.0
# The SDKs pause for a minute at most before a retry.
_RETRY_SECONDS = 120.0
# A reply that has been sent may yet be lost, and its retry then comes within this time.
_LOST_REPLY_SECONDS = 10.0
_AMBIGUOUS = (
    "an equal request is running or has just been answered, and may be an earlier try of "
    "this one. Nothing was run again. Send an `Idempotency-Key` or a `user` to tell them apart"
)


class _Record(NamedTuple):
    key: str
    retries: int
    # The client has left by this time, in seconds since the epoch, unless it has its reply.
    leaves_at: float
    server: str


class Try:
    """One try of a request, whose `key` all the tries of that request share."""

    def __init__(self, bookmarks: Bookmarks, request: str, is_named: bool) -> None:
        """`request` is the digest of the workflow, the user, the inputs and the messages."""
        self._bookmarks, self._is_named = bookmarks, is_named
        self._slots = [f"try-{request}-{number}" for number in range(_SLOTS)]
        self._answered_slot = f"try-{request}-answered"
        self.key = uuid.uuid4().hex
        self._held: tuple[str, _Record] | None = None

    async def begin(self, headers: Mapping[str, str], server: str) -> None:
        """Records the try, or raises ApiError. `server` changes whenever a server starts."""
        retries, wait = retries_in(headers) or 0, _timeout_in(headers)
        slot = None
        if retries and (earlier := await self._take_over(retries, server)):
            slot, self.key = earlier
        record = _Record(self.key, retries, time.time() + wait, server)
        text, seconds = json.dumps(record), wait + _RETRY_SECONDS
        if slot and slot != self._answered_slot:
            await self._bookmarks.set(slot, text, seconds=seconds)
            self._held = slot, record
            return
        for slot in self._slots:
            if await self._bookmarks.add(slot, text, seconds=seconds) == text:
                self._held = slot, record
                return

    async def note_leaving(self) -> None:
        """Records that the client has left, though its run goes on."""
        if held := await self._still_held():
            slot, record = held
            self._held = slot, record._replace(leaves_at=0)
            await self._write(*self._held, None, _RETRY_SECONDS)

    async def end(self, run_id: str | None, invites_retry: bool) -> None:
        """Records that the response is being sent."""
        if not (held := await self._still_held()):
            return
        slot, record = held
        # A proxy may keep the connection of a client that has timed out.
        if invites_retry or record.leaves_at <= time.time():
            left = record._replace(leaves_at=0)
            await self._write(slot, left, run_id, _RETRY_SECONDS)
            return
        if run_id:
            await self._write(self._answered_slot, record, run_id, _LOST_REPLY_SECONDS)
        await self._bookmarks.remove(slot)

    async def _take_over(self, retries: int, server: str) -> tuple[str, str] | None:
        """Returns the slot and the key of an earlier try that no other retry has taken."""
        records = {}
        for slot in self._slots:
            if record := await self._read(slot):
                records[slot] = record
        if not records and (answered := await self._read(self._answered_slot)):
            records[self._answered_slot] = answered
        is_the_users_only = self._is_named and len(records) == 1
        is_in_doubt = False
        for slot, record in records.items():
            if record.retries >= retries:
                continue
            has_left = slot != self._answered_slot and self._has_left(record, server)
            if not (is_the_users_only or has_left):
                is_in_doubt = True
            elif await self._claim(record):
                return slot, record.key
        if is_in_doubt:
            raise ApiError(409, "retry_ambiguous", _AMBIGUOUS)
        return None

    def _has_left(self, record: _Record, server: str) -> bool:
        has_died = record.server != server and not self._bookmarks.are_shared
        return has_died or record.leaves_at <= time.time()

    async def _claim(self, record: _Record) -> bool:
        claim = f"retried-{record.key}-{record.retries}"
        winner = await self._bookmarks.add(claim, self.key, seconds=_RETRY_SECONDS)
        return winner == self.key

    async def _still_held(self) -> tuple[str, _Record] | None:
        """Returns this try's slot and record, unless a retry has taken them over."""
        held = self._held
        return held if held and await self._read(held[0]) == held[1] else None

    async def _read(self, slot: str) -> _Record | None:
        text = await self._bookmarks.get(slot)
        return _Record(*json.loads(text)) if text else None

    async def _write(
        self, slot: str, record: _Record, run_id: str | None, seconds: float
    ) -> None:
        text = json.dumps(record)
        await self._bookmarks.set(slot, text, run_id=run_id, seconds=seconds)


def retries_in(headers: Mapping[str, str]) -> int | None:
    """Returns how many tries have come before a request, if its client counts them."""
    count = headers.get(_COUNT_HEADER, "")
    return int(count) if re.fullmatch("[0-9]{1,9}", count) else None


def _timeout_in(headers: Mapping[str, str]) -> float:
    for name in _TIMEOUT_HEADERS:
        if re.fullmatch(r"[0-9]{1,5}(\.[0-9]+)?", headers.get(name, "")):
            # The SDK for JavaScript rounds down to whole seconds.
            return float(headers[name]) or _LONGEST_WAIT
    return _LONGEST_WAIT
