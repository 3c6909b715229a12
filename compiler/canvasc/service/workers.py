"""Runs the steps of workflows for a Temporal server."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import CannotRun
from .environment import require_temporal
from .files import TEST_SUFFIX
from .loading import loaded
from .reporting import SILENT, Reporter

if TYPE_CHECKING:
    from ..run.temporal.connection import Server
    from ..run.temporal.steps import StepRunner


class Worker(NamedTuple):
    server: "Server"
    # Each workflow's steps, with the canvas or the package that they are from.
    workflows: list[tuple[Path, "StepRunner"]]
    concurrency: int

    def working(self) -> AbstractAsyncContextManager[object]:
        """Takes steps until the block ends, and then lets those under way finish."""
        from ..run.temporal.worker import working

        all_steps = [steps for _, steps in self.workflows]
        return working(self.server, all_steps, self.concurrency)

    def task_queues(self) -> Iterator[tuple[Path, str]]:
        for source, steps in self.workflows:
            yield source, self.server.queue_for(steps.build.id)


@contextmanager
def prepared_worker(
    sources: Sequence[Path],
    target: str | None,
    concurrency: int,
    server_options: dict[str, str],
    reporter: Reporter = SILENT,
) -> Iterator[Worker]:
    """Loads the workflows. Scenario files are passed over, so that `*.json` will do."""
    require_temporal()
    sources = [path for path in sources if not path.name.endswith(TEST_SUFFIX)]
    if not sources:
        raise CannotRun("these are scenario files", "name their canvases")
    with ExitStack() as stack:
        packages = [
            stack.enter_context(loaded(source.absolute(), target, reporter)).package
            for source in sources
        ]
        from ..run.temporal.connection import Server
        from ..run.temporal.steps import StepRunner

        # A `.env` that has just been read may name the server.
        server, workflows = Server.named(server_options), []
        for source, package in zip(sources, packages, strict=True):
            steps = StepRunner(package, concurrency)
            if lack := steps.missing_settings():
                text = f"{lack}; runs that need it will fail here"
                reporter.warning(str(source), text)
            workflows.append((source, steps))
        yield Worker(server, workflows, concurrency)
