"""Stores the bytes of a conversation's files once, apart from its events and its state.

An agent sees an attachment as ADK has it, with its bytes in the user's message. In the
store and in Temporal's history that part is a reference. The bytes are an artifact of the
session, so they are deleted with it, and no other session can reach them.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping

from google.adk.artifacts.base_artifact_service import ArtifactVersion
from google.adk.events import Event
from google.genai.types import Blob, Part

from ...bsp.turns import Scope
from ...shim.core.events import parts_of
from ...shim.files.objects import File
from ...shim.files.storage import ARTIFACT_PREFIX, as_artifact, bytes_in
from ...shim.files.uploads import file_in, is_reference, reference_to

_IN_SESSION = "(workflow, user, session) = (?, ?, ?)"


def by_reference(events: Iterable[Event]) -> tuple[list[Event], dict[str, bytes]]:
    """Returns the events without the bytes of attachments, and those by their SHA-256."""
    contents: dict[str, bytes] = {}

    def referring(part: Part) -> Part:
        reference = reference_to(part)
        contents[file_in(reference)["sha256"]] = bytes_in(part)
        return reference

    return _with_parts(events, lambda part: bool(part.inline_data), referring), contents


def references_in(events: Iterable[Event]) -> Iterator[File]:
    for event in events:
        if event.author == "user":
            yield from map(file_in, filter(is_reference, parts_of(event.content)))


def with_bytes(events: Iterable[Event], contents: Mapping[str, bytes]) -> list[Event]:
    """Puts the bytes back in the place of each reference for which they are given."""

    def is_known(part: Part) -> bool:
        return is_reference(part) and file_in(part)["sha256"] in contents

    def restored(part: Part) -> Part:
        link = part.file_data
        assert link
        blob = Blob(
            data=contents[file_in(part)["sha256"]],
            mime_type=link.mime_type,
            display_name=link.display_name,
        )
        return part.model_copy(update={"file_data": None, "inline_data": blob})

    return _with_parts(events, is_known, restored)


def with_stored_bytes(
    events: list[Event], database: sqlite3.Connection, scope: Scope
) -> list[Event]:
    # Most conversations have no files, and need not be searched in each turn.
    if not (stored := digests_in(database, scope)):
        return events
    digests = stored & {file["sha256"] for file in references_in(events)}
    loaded = {digest: load(database, scope, digest) for digest in digests}
    found = {digest: data for digest, data in loaded.items() if data is not None}
    return with_bytes(events, found) if found else events


def save(
    database: sqlite3.Connection, scope: Scope, turn: str, contents: Mapping[str, bytes]
) -> None:
    """Adds the files that the session does not have yet. It is part of a transaction."""
    outline = as_artifact(b"").model_dump_json(exclude_none=True)
    for digest in contents.keys() - digests_in(database, scope) if contents else ():
        name = ARTIFACT_PREFIX + digest
        details = ArtifactVersion(version=0, canonical_uri=name).model_dump_json()
        database.execute(
            "INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, contents[digest])
        )
        database.execute(
            "INSERT INTO artifacts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*_session(scope), name, 0, turn, digest, outline, details),
        )


def load(database: sqlite3.Connection, scope: Scope, digest: str) -> bytes | None:
    row = database.execute(
        "SELECT data FROM artifacts JOIN blobs USING (digest)"
        f" WHERE {_IN_SESSION} AND name = ?",
        (*_session(scope), ARTIFACT_PREFIX + digest),
    ).fetchone()
    return bytes(row[0]) if row else None


def digests_in(database: sqlite3.Connection, scope: Scope) -> set[str]:
    rows = database.execute(
        f"SELECT digest FROM artifacts WHERE {_IN_SESSION} AND name = ? || digest",
        (*_session(scope), ARTIFACT_PREFIX),
    )
    return {digest for (digest,) in rows}


def _session(scope: Scope) -> tuple[str, str, str]:
    return scope.workflow, scope.user, scope.session


def _with_parts(
    events: Iterable[Event],
    needs_change: Callable[[Part], bool],
    changed: Callable[[Part], Part],
) -> list[Event]:
    """Returns the events, with a changed copy of each user's message that needs one."""
    result = []
    for event in events:
        parts = parts_of(event.content) if event.author == "user" else []
        if event.content and any(map(needs_change, parts)):
            parts = [changed(part) if needs_change(part) else part for part in parts]
            content = event.content.model_copy(update={"parts": parts})
            event = event.model_copy(update={"content": content})
        result.append(event)
    return result
