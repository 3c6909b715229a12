"""Opens the host that a server's options ask for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ...bsp import Store
from ...errors import CannotRun
from ...service.files import TEST_SUFFIX
from ...service.hosting import Host, Limits
from ...service.reporting import Reporter
from .keys import REVIEWER_KEY_VARIABLE, Keys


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
    max_runs: int = Limits.runs_in_flight


@contextmanager
def opened_host(options: HostOptions, reporter: Reporter) -> Iterator[Host]:
    """Loads the workflows. Scenario files are passed over, so that `*.json` will do."""
    sources = [path for path in options.sources if not path.name.endswith(TEST_SUFFIX)]
    if not sources:
        raise CannotRun("there is nothing to serve", "name a canvas or a package")
    from ...service.hosting.local import local_host

    with local_host(
        sources,
        Store(options.store),
        runtime=options.runtime,
        model=options.model,
        mock=options.mock,
        allow_network=options.allow_network,
        replies=options.replies,
        server=options.server,
        limits=Limits(runs_in_flight=options.max_runs),
        reporter=reporter,
    ) as host:
        yield host


def warn_of_missing_reviewer(host: Host, keys: Keys, reporter: Reporter) -> None:
    for name, workflow in host.workflows.items():
        if workflow.asks_reviewer and not keys.has_reviewer:
            text = f"it asks a reviewer, and nobody can answer until {REVIEWER_KEY_VARIABLE} is set"
            reporter.warning(name, text)
