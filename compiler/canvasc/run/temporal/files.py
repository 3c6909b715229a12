"""Lets workers reach the bytes of a run's files, which never pass through Temporal.

A worker on the client's machine reads them from the client's store. Workers elsewhere need
CANVASC_FILES, which names a folder or a bucket to which the client copies them. The files
that a step makes go the same way back.
"""

import asyncio
import os
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from google.adk.artifacts import BaseArtifactService, InMemoryArtifactService
from google.adk.artifacts.file_artifact_service import FileArtifactService
from google.adk.events import Event
from google.genai.types import Part

from ...bsp.database import connected
from ...bsp.journal import FILE_NAME, Journal, transaction
from ...bsp.texts import to_json
from ...bsp.turns import Scope
from ...errors import CannotRun
from ...shim.files.storage import ARTIFACT_PREFIX, as_artifact, bytes_in, save_contents
from ..conversations import attachments

VARIABLE = "CANVASC_FILES"


async def offer_files(journal: Journal, scope: Scope, turn: str) -> dict[str, Any]:
    """Makes the session's files reachable, and returns what tells a worker where they are."""
    if has_shared_place():
        for digest in sorted(attachments.digests_in(journal.database, scope)):
            data = attachments.load(journal.database, scope, digest) or b""
            await share_files(scope, {digest: data})
    return offer_of(str(journal.folder.resolve()), scope, turn)


def offer_of(store: str | None, scope: Scope, turn: str) -> dict[str, Any]:
    """Returns what tells a worker where a run's files are. A server may have no `store`."""
    is_shared = has_shared_place()
    return {"store": store, "scope": list(scope), "turn": turn, "is_shared": is_shared}


def has_shared_place() -> bool:
    return bool(os.environ.get(VARIABLE))


async def share_files(scope: Scope, contents: Mapping[str, bytes]) -> None:
    """Copies a session's files to the shared place."""
    place = os.environ[VARIABLE]
    try:
        await save_contents(_shared_service(place), contents, **_shared_session(scope))
    except Exception as error:  # noqa: BLE001 - each service has errors of its own
        raise CannotRun(
            f"cannot copy the run's files to {VARIABLE} ({place}): {error}"
        ) from None


async def shared_files(
    scope: Scope, is_wanted: Callable[[str], bool]
) -> dict[str, bytes]:
    """Returns a session's files in the shared place, by the digests that are wanted."""
    if not (place := os.environ.get(VARIABLE)):
        return {}
    contents, session = {}, _shared_session(scope)
    try:
        shared = _shared_service(place)
        for name in await shared.list_artifact_keys(**session):
            digest = name.removeprefix(ARTIFACT_PREFIX)
            if is_wanted(digest) and (
                part := await shared.load_artifact(filename=name, **session)
            ):
                contents[digest] = bytes_in(part)
    except Exception as error:  # noqa: BLE001 - each service has errors of its own
        raise CannotRun(
            f"cannot copy the run's files from {VARIABLE} ({place}): {error}"
        ) from None
    return contents


async def delete_shared_files(scope: Scope) -> None:
    if place := os.environ.get(VARIABLE):
        shared, session = _shared_service(place), _shared_session(scope)
        for name in await shared.list_artifact_keys(**session):
            await shared.delete_artifact(filename=name, **session)


async def collect_files(journal: Journal, scope: Scope, turn: str) -> None:
    """Copies into the store the files that workers have made in the shared place."""
    if not has_shared_place():
        return
    known = attachments.digests_in(journal.database, scope)
    if made := await shared_files(scope, lambda digest: digest not in known):
        _to_store(journal.folder, scope, turn, made)


class WorkerArtifacts(InMemoryArtifactService):
    """A step's artifacts are in memory, apart from the run's files, which are shared."""

    # This is what `offer_files` has returned.
    offer: dict[str, Any] | None = None

    async def load_artifact(self, *, filename: str, **place: Any) -> Part | None:
        if found := await super().load_artifact(filename=filename, **place):
            return found
        if not filename.startswith(ARTIFACT_PREFIX):
            return None
        data = await self._fetch(filename.removeprefix(ARTIFACT_PREFIX))
        return None if data is None else as_artifact(data)

    async def save_artifact(self, *, filename: str, artifact: Any, **place: Any) -> int:
        if not (self.offer and filename.startswith(ARTIFACT_PREFIX)):
            return await super().save_artifact(
                filename=filename, artifact=artifact, **place
            )
        contents = {filename.removeprefix(ARTIFACT_PREFIX): bytes_in(artifact)}
        scope = Scope(*self.offer["scope"])
        if shared := _shared_place(self.offer):
            service = _shared_service(shared)
            await save_contents(service, contents, **_shared_session(scope))
        else:
            store, turn = _store_in(self.offer), self.offer["turn"]
            await asyncio.to_thread(_to_store, store, scope, turn, contents)
        return 0

    async def with_bytes(self, events: list[Event]) -> list[Event]:
        """Returns the events with their attachments, as an agent expects them."""
        contents = {}
        for file in attachments.references_in(events):
            if file["sha256"] not in contents:
                data = await self._fetch(file["sha256"])
                if data is None:
                    raise CannotRun(f"the file {file['name']!r} has been deleted")
                contents[file["sha256"]] = data
        return attachments.with_bytes(events, contents)

    async def _fetch(self, digest: str) -> bytes | None:
        if not self.offer:
            return None
        scope = Scope(*self.offer["scope"])
        if place := _shared_place(self.offer):
            part = await _shared_service(place).load_artifact(
                filename=ARTIFACT_PREFIX + digest, **_shared_session(scope)
            )
            if not part:
                raise CannotRun(
                    f"the run's file is not in this worker's {VARIABLE} ({place}): "
                    "it has to be the folder or the bucket that the client has"
                )
            return bytes_in(part)
        store = _store_in(self.offer)
        return await asyncio.to_thread(_from_store, store, scope, digest)


def _shared_place(offer: dict[str, Any]) -> str | None:
    return os.environ.get(VARIABLE) if offer["is_shared"] else None


def _store_in(offer: dict[str, Any]) -> Path:
    if offer["store"] is None:
        raise CannotRun(
            f"the run's files have no place. Set {VARIABLE} to one shared folder or "
            "bucket, for every server and every worker"
        )
    store = Path(offer["store"])
    if not (store / FILE_NAME).is_file():
        raise CannotRun(
            f"the run's files cannot be reached, as the worker has no store at {store}. "
            f"Set {VARIABLE} to one shared folder or bucket, "
            "for the client and for every worker"
        )
    return store


def _to_store(store: Path, scope: Scope, turn: str, contents: dict[str, bytes]) -> None:
    with connected(store) as database, transaction(database):
        attachments.save(database, scope, turn, contents)


def _from_store(store: Path, scope: Scope, digest: str) -> bytes | None:
    with connected(store) as database:
        return attachments.load(database, scope, digest)


def _shared_service(place: str) -> BaseArtifactService:
    if place.startswith("gs://"):
        from google.adk.artifacts.gcs_artifact_service import GcsArtifactService

        return GcsArtifactService(place.removeprefix("gs://").rstrip("/"))
    if "://" in place:
        raise CannotRun(f"{VARIABLE} takes a folder or gs://BUCKET, not {place!r}")
    return FileArtifactService(place)


def _shared_session(scope: Scope) -> dict[str, Any]:
    """Names a session by a digest, as a user's own names need not be safe in a path."""
    session = sha256(to_json(scope[:3]).encode()).hexdigest()
    return {"app_name": "canvasc", "user_id": "canvasc", "session_id": session}
