"""Lets workers reach the bytes of a run's files, which never pass through Temporal.

A worker on the client's machine reads them from the client's store. Workers elsewhere need
CANVASC_FILES, which names a folder or a bucket to which the client copies them.
"""

import asyncio
import os
from hashlib import sha256
from pathlib import Path
from typing import Any

from google.adk.artifacts import BaseArtifactService, InMemoryArtifactService
from google.adk.artifacts.file_artifact_service import FileArtifactService
from google.adk.events import Event
from google.genai.types import Part

from ...bsp.database import connected
from ...bsp.journal import FILE_NAME, Journal
from ...bsp.texts import to_json
from ...bsp.turns import Scope
from ...errors import CannotRun
from ...shim.files.local import as_artifact, save_contents
from ...shim.files.storage import ARTIFACT_PREFIX, bytes_in
from ..conversations import attachments

VARIABLE = "CANVASC_FILES"


async def offer_files(journal: Journal, scope: Scope) -> dict[str, Any] | None:
    """Makes the session's files reachable, and returns what tells a worker where they are."""
    digests = attachments.digests_in(journal.database, scope)
    if not digests:
        return None
    if place := os.environ.get(VARIABLE):
        try:
            shared = _shared_service(place)
            for digest in sorted(digests):
                data = attachments.load(journal.database, scope, digest) or b""
                await save_contents(shared, {digest: data}, **_shared_session(scope))
        except Exception as error:  # noqa: BLE001 - each service has errors of its own
            raise CannotRun(
                f"cannot copy the run's files to {VARIABLE} ({place}): {error}"
            ) from None
    store = str(journal.folder.resolve())
    return {"store": store, "scope": list(scope), "is_shared": bool(place)}


class WorkerArtifacts(InMemoryArtifactService):
    """A step's artifacts are in memory, apart from the run's files, which are fetched."""

    # This is what `offer_files` has returned.
    offer: dict[str, Any] | None = None

    async def load_artifact(self, *, filename: str, **place: Any) -> Part | None:
        if found := await super().load_artifact(filename=filename, **place):
            return found
        if not filename.startswith(ARTIFACT_PREFIX):
            return None
        data = await self._fetch(filename.removeprefix(ARTIFACT_PREFIX))
        return None if data is None else as_artifact(data)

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
        scope, store = Scope(*self.offer["scope"]), Path(self.offer["store"])
        place = os.environ.get(VARIABLE)
        if place and self.offer["is_shared"]:
            part = await _shared_service(place).load_artifact(
                filename=ARTIFACT_PREFIX + digest, **_shared_session(scope)
            )
            if not part:
                raise CannotRun(
                    f"the run's file is not in this worker's {VARIABLE} ({place}): "
                    "it has to be the folder or the bucket that the client has"
                )
            return bytes_in(part)
        if not (store / FILE_NAME).is_file():
            raise CannotRun(
                f"the run's files cannot be reached, as the worker has no store at {store}. "
                f"Set {VARIABLE} to one shared folder or bucket, "
                "for the client and for every worker"
            )
        return await asyncio.to_thread(_from_store, store, scope, digest)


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
