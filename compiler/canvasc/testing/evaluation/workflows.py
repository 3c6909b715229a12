"""Loads the variants and the judges of an evaluation, each as a batch of its own.

A batch keeps its finished runs, which is right while an evaluation is unfinished. One
that has finished is run afresh, so that its tools and requests are. So the batches' names
have a random id in them, which the store keeps until the evaluation has finished.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from dotenv import dotenv_values

from ...bsp import Store
from ...bsp.store import new_run_id
from ...compiler.diagnostics.located import LocatedDiagnostic
from ...compiler.providers import ADDRESS_ENDINGS
from ...errors import CannotRun
from ...run.metadata import RunOptions
from ...service.batch.line_runs import (
    LineOptions,
    LineResult,
    LineRunner,
    digest_of,
    prepared_runner,
)
from ...service.batch.spool import Line
from ...service.environment import env_file_of
from ...service.files import replace_file, shortened
from ...service.reporting import Reporter
from ...service.spending import Spending, Uncached, uncached_run
from ...shim.core.redaction import known_secrets
from .options import EvaluationOptions


class Measured(NamedTuple):
    result: LineResult
    # It is None if the line was refused.
    uncached: Uncached | None

    @property
    def error(self) -> str | None:
        """Says why the run has not finished, if it has not."""
        if questions := self.result.summary.questions:
            return f"it waits for a person at `{questions[0].node}`"
        return self.result.summary.error


class Workflow:
    """A variant or a judge that is ready to run."""

    def __init__(self, runner: LineRunner) -> None:
        self.runner, self.prepared = runner, runner.workflow
        self._settings = _digest_of_settings(runner)

    async def run(self, line: Line, repeat: int) -> Measured | None:
        """Returns None if the limit on cost has stopped the run."""
        key = f"{line.key} {repeat} {self._settings}"
        result = await self.runner.result_of(line._replace(key=key), repeat)
        if result.summary.is_stopped:
            return None
        if not result.run_id:
            return Measured(result, None)
        return Measured(result, uncached_run(self.prepared.store, result.run_id))


class Workflows:
    """Loads workflows that share one cache and one limit on cost."""

    def __init__(
        self,
        options: EvaluationOptions,
        store: Store,
        reporter: Reporter,
        id_file: Path,
        stack: ExitStack,
    ) -> None:
        self._data, self._store, self._stack = options.data, store, stack
        self._id_file, self._id = id_file, id_file.read_text()
        self.reporter = reporter
        self.spending = Spending(
            uses_cache=options.uses_cache, max_cost=options.max_cost
        )
        self.runners: list[LineRunner] = []
        self._already_set = set(os.environ)
        # This has each variable that a `.env` has set, with that file and the value.
        self._from_files: dict[str, tuple[Path, str | None]] = {}

    def load(self, options: RunOptions, role: str) -> Workflow:
        """`role` tells apart the uses of one workflow, which share no runs."""
        scope = f"{self._id} {role}"
        line_options = LineOptions(
            options, self._data, "eval", scope=scope, shares_replies=True
        )
        loading = prepared_runner(
            line_options, self._store, self.reporter, self.spending
        )
        self.runners.append(self._stack.enter_context(loading))
        self._check_env_file(Path(options.source))
        return Workflow(self.runners[-1])

    def _check_env_file(self, source: Path) -> None:
        """A process has one environment, in which the first file's value would count for all."""
        if not (file := env_file_of(source)):
            return
        values = dotenv_values(file, interpolate=False, encoding="utf-8-sig")
        for name, value in values.items():
            first, first_value = self._from_files.setdefault(name, (file, value))
            if value != first_value and name not in self._already_set:
                raise CannotRun(
                    f"{shortened(first)} and {shortened(file)} give {name} different "
                    "values, and an evaluation has one environment",
                    "set it in the environment, or give each workflow a variable of its own",
                )

    def forget_runs(self) -> None:
        """Makes the next start of the same evaluation run every row afresh."""
        self._id_file.unlink(missing_ok=True)


@contextmanager
def opened_workflows(
    options: EvaluationOptions, store: Store, reporter: Reporter
) -> Iterator[Workflows]:
    """No other process can run the same evaluation meanwhile."""
    runs = [options.to_run(source) for source in options.sources]
    data = os.path.abspath(options.data)
    name = digest_of([runs, options.models, data, options.uses_cache])
    with ExitStack() as stack:
        if not stack.enter_context(store.holding(f"eval-{name}")):
            hint = "wait for it, or stop it"
            raise CannotRun("another process is running this evaluation", hint)
        id_file = store.folder / "evaluations" / name
        if not id_file.exists():
            replace_file(id_file, new_run_id())
        yield Workflows(options, store, _OnlyOnce(reporter), id_file, stack)


def _digest_of_settings(runner: LineRunner) -> str:
    """Hashes the variables that say which model or service is called, apart from secrets."""
    manifest, secrets = runner.workflow.package.manifest, known_secrets()
    names = {name for name in os.environ if name.endswith(ADDRESS_ENDINGS)}
    names.update(manifest.environment if manifest else ())
    settings = [(name, os.environ.get(name, "")) for name in sorted(names)]
    return digest_of([pair for pair in settings if pair[1] and pair[1] not in secrets])


class _OnlyOnce(Reporter):
    """Passes each warning on once, though every variant of a canvas finds it."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._seen: set[object] = set()

    def diagnostics(self, found: Sequence[LocatedDiagnostic], file_name: str) -> None:
        if tuple(found) not in self._seen:
            self._seen.add(tuple(found))
            self._reporter.diagnostics(found, file_name)

    def warning(self, place: str, text: str) -> None:
        if (place, text) not in self._seen:
            self._seen.add((place, text))
            self._reporter.warning(place, text)
