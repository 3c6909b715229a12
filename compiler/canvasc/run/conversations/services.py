"""ADK's artifact and memory services, on the run store.

They behave as ADK's in-memory services do, and last beyond the process. They are in the
store's own database, and not in ADK's file and SQLite services, so that equal bytes are
kept once, and so that deleting a conversation removes its artifacts in one transaction.

Each is bound to one workflow and ignores `app_name`, which differs between runtimes.
"""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from google.adk.artifacts import BaseArtifactService, artifact_util
from google.adk.artifacts.base_artifact_service import ArtifactVersion, ensure_part
from google.adk.errors.input_validation_error import InputValidationError
from google.adk.events import Event
from google.adk.memory import BaseMemoryService, InMemoryMemoryService
from google.adk.memory.base_memory_service import SearchMemoryResponse
from google.adk.sessions import Session
from google.genai.types import Part

from ...bsp.database import connected
from ...bsp.journal import transaction
from ...bsp.texts import to_json
from ...shim.files.storage import ARTIFACT_PREFIX
from ..scheduler.invocation import as_events

_USERS_OWN = "user:"
_NO_SESSION = ""
_MOST_REFERENCES = 10
_ONE_ARTIFACT = "(workflow, user, session, name) = (?, ?, ?, ?)"
# The bytes of a conversation's files are artifacts too, which only their readers ask for.
_IN_REACH = (
    "workflow = ? AND user = ? AND session IN (?, ?)"
    f" AND name != '{ARTIFACT_PREFIX}' || digest"
)
_WITH_BYTES = "artifacts JOIN blobs USING (digest)"
_REMEMBERED_FIELDS = {"id", "invocation_id", "author", "timestamp", "content"}


class StoredArtifacts(BaseArtifactService):
    """Keeps artifacts by session, and those whose names start with `user:` by user."""

    def __init__(self, folder: Path, workflow: str, turn: str) -> None:
        self._folder, self._workflow, self._turn = folder, workflow, turn

    async def save_artifact(
        self,
        *,
        app_name: str,
        user_id: str,
        filename: str,
        artifact: Part | dict[str, Any],
        session_id: str | None = None,
        custom_metadata: dict[str, Any] | None = None,
    ) -> int:
        part, key = ensure_part(artifact), self._key(user_id, session_id, filename)
        mime_type = _mime_type_of(part)
        _target_of(part, app_name, user_id, session_id)
        outline, data = _taken_apart(part)
        digest = sha256(data).hexdigest()
        with connected(self._folder) as database, transaction(database):
            (version,) = database.execute(
                f"SELECT count(*) FROM artifacts WHERE {_ONE_ARTIFACT}", key
            ).fetchone()
            details = ArtifactVersion(
                version=version,
                canonical_uri=artifact_util.get_artifact_uri(
                    app_name, user_id, key[3], version, key[2] or None
                ),
                custom_metadata=custom_metadata or {},
                mime_type=mime_type,
            )
            database.execute(
                "INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, data)
            )
            database.execute(
                "INSERT INTO artifacts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*key, version, self._turn, digest, outline, details.model_dump_json()),
            )
        return int(version)

    async def load_artifact(
        self,
        *,
        app_name: str,
        user_id: str,
        filename: str,
        session_id: str | None = None,
        version: int | None = None,
    ) -> Part | None:
        for _ in range(_MOST_REFERENCES):
            rows = self._select(
                f"SELECT part, data FROM {_WITH_BYTES} WHERE {_ONE_ARTIFACT}"
                " AND version = coalesce(?, version) ORDER BY version DESC LIMIT 1",
                *self._key(user_id, session_id, filename),
                version,
            )
            if not rows:
                return None
            part = _put_together(*rows[0])
            if not (target := _target_of(part, app_name, user_id, session_id)):
                return part
            session_id, filename = target.session_id, target.filename
            version = target.version
        raise InputValidationError(f"the references to {filename} do not end")

    async def list_artifact_keys(
        self, *, app_name: str, user_id: str, session_id: str | None = None
    ) -> list[str]:
        rows = self._select(
            f"SELECT DISTINCT name FROM artifacts WHERE {_IN_REACH}",
            *(self._workflow, user_id, session_id, _NO_SESSION),
        )
        return sorted(name for (name,) in rows)

    async def delete_artifact(
        self,
        *,
        app_name: str,
        user_id: str,
        filename: str,
        session_id: str | None = None,
    ) -> None:
        with connected(self._folder) as database:
            database.execute(
                f"DELETE FROM artifacts WHERE {_ONE_ARTIFACT}",
                self._key(user_id, session_id, filename),
            )

    async def list_versions(
        self,
        *,
        app_name: str,
        user_id: str,
        filename: str,
        session_id: str | None = None,
    ) -> list[int]:
        return list(range(len(self._versions(user_id, session_id, filename))))

    async def list_artifact_versions(
        self,
        *,
        app_name: str,
        user_id: str,
        filename: str,
        session_id: str | None = None,
    ) -> list[ArtifactVersion]:
        return self._versions(user_id, session_id, filename)

    async def get_artifact_version(
        self,
        *,
        app_name: str,
        user_id: str,
        filename: str,
        session_id: str | None = None,
        version: int | None = None,
    ) -> ArtifactVersion | None:
        for found in reversed(self._versions(user_id, session_id, filename)):
            if version in (None, found.version):
                return found
        return None

    def in_reach(
        self, user_id: str, session_id: str
    ) -> list[tuple[str, Part, dict[str, Any]]]:
        """Returns the name, part and metadata of each version that a session can load."""
        rows = self._select(
            f"SELECT name, part, data, details FROM {_WITH_BYTES} WHERE {_IN_REACH}"
            " ORDER BY version",
            *(self._workflow, user_id, session_id, _NO_SESSION),
        )
        return [
            (name, _put_together(part, data), json.loads(details)["custom_metadata"])
            for name, part, data, details in rows
        ]

    def _versions(
        self, user_id: str, session_id: str | None, filename: str
    ) -> list[ArtifactVersion]:
        rows = self._select(
            f"SELECT details FROM artifacts WHERE {_ONE_ARTIFACT} ORDER BY version",
            *self._key(user_id, session_id, filename),
        )
        return [ArtifactVersion.model_validate_json(details) for (details,) in rows]

    def _key(
        self, user_id: str, session_id: str | None, filename: str
    ) -> tuple[str, str, str, str]:
        if session_id and not filename.startswith(_USERS_OWN):
            return self._workflow, user_id, session_id, filename
        name = _USERS_OWN + filename.removeprefix(_USERS_OWN)
        return self._workflow, user_id, _NO_SESSION, name

    def _select(self, query: str, *values: object) -> list[Any]:
        with connected(self._folder) as database:
            return database.execute(query, values).fetchall()


def _mime_type_of(part: Part) -> str | None:
    if part.inline_data is not None:
        return part.inline_data.mime_type
    if part.text is not None:
        return "text/plain"
    if part.file_data is None:
        raise InputValidationError("Not supported artifact type.")
    return None if artifact_util.is_artifact_ref(part) else part.file_data.mime_type


def _target_of(
    part: Part, app_name: str, user_id: str, session_id: str | None
) -> artifact_util.ParsedArtifactUri | None:
    """Returns the artifact that a part refers to. ADK refuses one of another scope."""
    if not (part.file_data and artifact_util.is_artifact_ref(part)):
        return None
    return artifact_util.resolve_artifact_reference(
        file_uri=str(part.file_data.file_uri),
        app_name=app_name,
        user_id=user_id,
        session_id=session_id,
        remaining_depth=_MOST_REFERENCES,
    )


def _taken_apart(part: Part) -> tuple[str, bytes]:
    """Returns the JSON of a part with its content left empty, and that content."""
    data = b""
    if part.inline_data and part.inline_data.data:
        data = part.inline_data.data
        emptied = part.inline_data.model_copy(update={"data": b""})
        part = part.model_copy(update={"inline_data": emptied})
    elif part.text and not part.inline_data:
        data = part.text.encode(errors="surrogatepass")
        part = part.model_copy(update={"text": ""})
    return part.model_dump_json(exclude_none=True), data


def _put_together(outline: str, data: bytes) -> Part:
    part = Part.model_validate_json(outline)
    if data and part.inline_data:
        part.inline_data.data = data
    elif data:
        part.text = data.decode(errors="surrogatepass")
    return part


class StoredMemory(BaseMemoryService):
    """Keeps what a user's sessions have said, and searches it by keywords as ADK does."""

    def __init__(self, folder: Path, workflow: str) -> None:
        self._folder, self._workflow = folder, workflow

    async def add_session_to_memory(self, session: Session) -> None:
        self._add(session.user_id, session.id, session.events, is_whole=True)

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        self._add(user_id, session_id or _NO_SESSION, events, is_whole=False)

    async def search_memory(
        self, *, app_name: str, user_id: str, query: str
    ) -> SearchMemoryResponse:
        memory = InMemoryMemoryService()
        for session_id, events in self.by_session(user_id).items():
            await memory.add_events_to_memory(
                app_name=app_name, user_id=user_id, events=events, session_id=session_id
            )
        return await memory.search_memory(
            app_name=app_name, user_id=user_id, query=query
        )

    async def delete_memory(
        self, *, app_name: str, user_id: str, memory_id: str | None = None
    ) -> None:
        # The row stays, so that adding its session again does not bring it back.
        with connected(self._folder) as database:
            database.execute(
                "UPDATE memories SET event = NULL WHERE (workflow, user, id) = (?, ?, ?)",
                (self._workflow, user_id, memory_id),
            )

    def by_session(self, user_id: str) -> dict[str, list[Event]]:
        """Returns all that is remembered of a user, by the id of its session."""
        with connected(self._folder) as database:
            rows = database.execute(
                "SELECT session, event FROM memories WHERE workflow = ? AND user = ?"
                " AND event IS NOT NULL ORDER BY number",
                (self._workflow, user_id),
            ).fetchall()
        sessions: dict[str, list[Event]] = {}
        for session_id, event in rows:
            sessions.setdefault(session_id, []).extend(as_events([json.loads(event)]))
        return sessions

    def _add(
        self, user_id: str, session_id: str, events: Sequence[Event], is_whole: bool
    ) -> None:
        """Stores the events that are new. A whole session replaces its earlier copy."""
        said = {e.id: e for e in events if e.content and e.content.parts}
        key = (self._workflow, user_id, session_id)
        in_session = "(workflow, user, session) = (?, ?, ?)"
        with connected(self._folder) as database, transaction(database):
            rows = database.execute(f"SELECT id FROM memories WHERE {in_session}", key)
            known = {id_ for (id_,) in rows}
            database.executemany(
                "INSERT INTO memories VALUES (NULL, ?, ?, ?, ?, ?)",
                [
                    (*key, id_, _as_memory(said[id_]))
                    for id_ in said
                    if id_ not in known
                ],
            )
            if is_whole:
                database.executemany(
                    f"DELETE FROM memories WHERE {in_session} AND id = ?"
                    " AND event IS NOT NULL",
                    [(*key, id_) for id_ in known - said.keys()],
                )


def _as_memory(event: Event) -> str:
    return to_json(
        event.model_dump(mode="json", include=_REMEMBERED_FIELDS, exclude_none=True)
    )
