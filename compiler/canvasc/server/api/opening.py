"""Opens the host that a server's options ask for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...bsp import Store
from ...errors import CannotRun
from ...service.environment import require_sessions
from ...service.files import TEST_SUFFIX
from ...service.hosting import Host, Limits
from ...service.reporting import Reporter
from .keys import REVIEWER_KEY_VARIABLE, Keys

SESSIONS_VARIABLE = "CANVASC_SESSIONS"


@dataclass(frozen=True, kw_only=True)
class HostOptions:
    """These say what to serve, and how to run it. They mean what `canvasc run`'s do."""

    sources: Sequence[Path]
    store: Path
    runtime: str = "bsp"
    model: str | None = None
    mock: bool = False
    allow_network: bool = False
    replies: Path | None = None
    # Temporal's address, namespace and task queue, as far as the user gave them.
    server: dict[str, str] = field(default_factory=dict)
    # The URI of the database that several servers share. It may have a password.
    sessions: str | None = field(default=None, repr=False)
    # Whether a server on Temporal also takes steps, as `canvasc worker` does.
    worker: bool = True
    max_runs: int = Limits.runs_in_flight


@contextmanager
def opened_host(options: HostOptions, reporter: Reporter) -> Iterator[Host]:
    """Loads the workflows. Scenario files are passed over, so that `*.json` will do."""
    sources = [path for path in options.sources if not path.name.endswith(TEST_SUFFIX)]
    if not sources:
        raise CannotRun("there is nothing to serve", "name a canvas or a package")
    common: dict[str, Any] = {
        "model": options.model,
        "mock": options.mock,
        "allow_network": options.allow_network,
        "replies": options.replies,
        "server": options.server,
        "limits": Limits(runs_in_flight=options.max_runs),
        "reporter": reporter,
    }
    if sessions := _sessions_of(options):
        require_sessions()
        from ...service.hosting.shared import shared_host

        with shared_host(
            sources, sessions, has_worker=options.worker, **common
        ) as host:
            yield host
    else:
        from ...service.hosting.local import local_host

        store = Store(options.store)
        has_worker = options.worker and options.runtime == "temporal"
        with local_host(
            sources, store, runtime=options.runtime, has_worker=has_worker, **common
        ) as local:
            yield local


def _sessions_of(options: HostOptions) -> str | None:
    """Refuses settings with which servers would seem to share, and would not."""
    sessions = options.sessions
    if sessions is None:
        sessions = os.environ.get(SESSIONS_VARIABLE) or None
    if sessions == "":
        raise CannotRun("the sessions' URI is empty")
    if sessions and options.runtime != "temporal":
        raise CannotRun(
            "servers can share their sessions only on the runtime `temporal`",
            f"add `--runtime temporal`, or leave out `--sessions` and {SESSIONS_VARIABLE}",
        )
    if options.runtime != "temporal" and not options.worker:
        raise CannotRun("`--no-worker` goes with `--runtime temporal`")
    return sessions


def warn_of_missing_reviewer(host: Host, keys: Keys, reporter: Reporter) -> None:
    for name, workflow in host.workflows.items():
        if workflow.asks_reviewer and not keys.has_reviewer:
            text = f"it asks a reviewer, and nobody can answer until {REVIEWER_KEY_VARIABLE} is set"
            reporter.warning(name, text)
