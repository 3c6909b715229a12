"""Reaches ADK's database session service, which is all that the servers' database is.

Values are stored as JSON text, because a database's own JSON type refuses some that a
state may hold. No message from here has the URI in it, so none has its password.
"""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event, EventActions
from google.adk.sessions import Session
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.sessions.database_session_service import (
    DatabaseSessionService,
)

from ....bsp.texts import to_json
from ....errors import CannotRun

_SECONDS_TO_ANSWER = 10
# They all stay open, as PostgreSQL starts a process for each new one.
_CONNECTIONS = 10
# ADK's tables hold names of up to this many characters.
_LONGEST_NAME = 128
_ASYNC_DRIVERS = {"mysql": "aiomysql", "mariadb": "asyncmy", "sqlite": "aiosqlite"}
_AUTHOR = "canvasc"
_FORM = "give it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode the password"


class SessionsDown(CannotRun):
    """The database cannot be reached, or has refused a statement."""


class Place(NamedTuple):
    """Names a session."""

    app: str
    user: str
    id: str


class Sessions:
    """Reads and writes sessions. Each write is one transaction."""

    def __init__(self, uri: str) -> None:
        self._password = _password_in(uri)
        # The wait for a free connection is not timed, or a busy server would blame the database.
        self._connections = asyncio.Semaphore(_CONNECTIONS)
        try:
            self._service = _service_for(uri)
        except ValueError as error:
            cause = self._without_password(str(error.__cause__ or error))
            raise CannotRun(f"cannot use the sessions' URI: {cause}", _FORM) from None

    async def prepare(self) -> None:
        """Creates ADK's tables. Servers that start together may get in each other's way."""
        for attempts_left in (3, 2, 1, 0):
            try:
                async with self._asking():
                    return await self._service.prepare_tables()
            except SessionsDown:
                if not attempts_left:
                    raise
                await asyncio.sleep(0.5)

    async def close(self) -> None:
        await self._service.close()

    async def create(self, place: Place, state: Mapping[str, Any]) -> bool:
        """Returns False, and changes nothing, if the session exists."""
        try:
            async with self._asking():
                await self._service.create_session(
                    **_arguments(place), state=_as_texts(state)
                )
        except AlreadyExistsError:
            return False
        return True

    async def read(self, place: Place, with_notes: bool = False) -> Session | None:
        config = None if with_notes else GetSessionConfig(num_recent_events=0)
        async with self._asking():
            return await self._service.get_session(**_arguments(place), config=config)

    async def all_of(self, app: str, user: str | None) -> list[Session]:
        """Returns the sessions of one user, or with None of all, without their notes."""
        async with self._asking():
            found = await self._service.list_sessions(
                app_name=_fitting(app), user_id=user and _fitting(user)
            )
        return found.sessions

    async def append(
        self, session: Session, changes: Mapping[str, Any], note: Any = None
    ) -> bool:
        """Changes the state and adds a note, unless the session has changed since it was read."""
        event = Event(
            id=uuid.uuid4().hex,
            author=_AUTHOR,
            # ADK orders events and notices changes by this, and the servers' clocks differ.
            timestamp=max(time.time(), session.last_update_time + 0.001),
            actions=EventActions(state_delta=_as_texts(changes)),
            custom_metadata={_AUTHOR: to_json(note)},
        )
        try:
            async with self._asking():
                await self._service.append_event(session, event)
        except (StaleSessionError, SessionNotFoundError):
            return False
        return True

    async def delete(self, place: Place) -> None:
        async with self._asking():
            await self._service.delete_session(**_arguments(place))

    @asynccontextmanager
    async def _asking(self) -> AsyncIterator[None]:
        try:
            async with self._connections, asyncio.timeout(_SECONDS_TO_ANSWER):
                yield
        except (AlreadyExistsError, StaleSessionError, SessionNotFoundError):
            raise
        except Exception as error:  # noqa: BLE001 - each driver has errors of its own
            # SQLAlchemy's own message would quote the statement, with users' text.
            cause = str(getattr(error, "orig", error)) or "it does not answer"
            raise SessionsDown(
                f"cannot use the sessions' database: {self._without_password(cause)}",
                "check that it is running, and the URI in `--sessions`",
            ) from None

    def _without_password(self, text: str) -> str:
        for spelling in filter(None, (self._password, unquote(self._password))):
            text = text.replace(spelling, "***")
        return text


def state_in(session: Session) -> dict[str, Any]:
    return {key: json.loads(text) for key, text in session.state.items()}


def notes_in(session: Session) -> list[Any]:
    metadata = (event.custom_metadata or {} for event in session.events)
    return [json.loads(fields[_AUTHOR]) for fields in metadata]


def changes_in(session: Session) -> list[dict[str, Any]]:
    """Returns the changes of the state that came with each note."""
    deltas = (event.actions.state_delta for event in session.events)
    return [{key: json.loads(delta[key]) for key in delta} for delta in deltas]


def _as_texts(state: Mapping[str, Any]) -> dict[str, Any]:
    return {key: to_json(value) for key, value in state.items()}


def _arguments(place: Place) -> dict[str, Any]:
    app, user, id_ = map(_fitting, place)
    return {"app_name": app, "user_id": user, "session_id": id_}


def _fitting(name: str) -> str:
    """Ends a long name with its digest. The result is longer than any name that is kept."""
    if len(name) < _LONGEST_NAME:
        return name
    return name[: _LONGEST_NAME // 2] + sha256(name.encode()).hexdigest()


def _password_in(uri: str) -> str:
    """Refuses a URI in which a part of the password could be taken for something else."""
    try:
        parts = urlsplit(uri)
        # Reading the port checks it.
        is_clear = parts.port != 0 and "://" in uri and "#" not in uri
        is_clear &= uri.count("@") == parts.netloc.count("@") <= 1
    except ValueError:
        is_clear = False
    if not is_clear:
        raise CannotRun("the sessions' URI is not well formed", _FORM)
    return parts.password or ""


def _service_for(uri: str) -> DatabaseSessionService:
    scheme, _, rest = uri.partition("://")
    if scheme in ("postgresql", "postgres"):
        # asyncpg reads PostgreSQL's own parameters, such as `sslmode`, and SQLAlchemy does not.
        return DatabaseSessionService(
            "postgresql+asyncpg://", connect_args={"dsn": uri}, pool_size=_CONNECTIONS
        )
    if driver := _ASYNC_DRIVERS.get(scheme):
        uri = f"{scheme}+{driver}://{rest}"
    return DatabaseSessionService(uri)
