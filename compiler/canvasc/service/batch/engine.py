"""Runs a workflow once for each line of a file, and writes the results in order."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import (
    AbstractContextManager,
    closing,
    contextmanager,
)
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from ...bsp import Store
from ...errors import CannotRun
from ...run.metadata import RunOptions
from ..reporting import SILENT, Reporter
from ..runs import PreparedWorkflow
from ..spending import Spending
from ..stored_runs import result_json
from .line_runs import (
    LineOptions,
    LineResult,
    LineRunner,
    prepared_runner,
    share_model_calls,
    work_through,
)
from .output_file import check_output, set_aside_other_results
from .reading import rows_in
from .spool import Line, Spool
from .tables.results import SEPARATORS, ResultTable


class BatchOptions(NamedTuple):
    run: RunOptions
    # The name of the file of lines. It is part of the batch's identity.
    file: Path
    # Without this file, the results go to the observer.
    output: Path | None
    concurrency: int
    name: str | None
    spending: Spending | None = None


class BatchObserver(Protocol):
    def running(self) -> AbstractContextManager[None]:
        """Is entered once nothing can refuse the batch, and left when it stops."""

    def line_ended(self, result: LineResult) -> None:
        """Hears of each line as soon as it ends."""

    def write(self, text: str) -> None:
        """Takes the results as JSON lines in the input's order, if there is no output file."""


@contextmanager
def prepared_batch(
    options: BatchOptions,
    lines: io.BufferedReader,
    store: Store,
    reporter: Reporter = SILENT,
) -> Iterator["Batch"]:
    """Loads the workflow and reads the lines. No other process can run the batch meanwhile."""
    if options.output:
        check_output(options.output, options.file)
    line_options = LineOptions(options.run, options.file, options.name, options.output)
    with (
        prepared_runner(line_options, store, reporter, options.spending) as runner,
        closing(spooled(lines, options.file, runner.workflow, reporter)) as spool,
    ):
        yield Batch(options, runner, spool, reporter)


class Batch:
    """A batch that is ready to run."""

    def __init__(
        self,
        options: BatchOptions,
        runner: LineRunner,
        spool: Spool,
        reporter: Reporter,
    ) -> None:
        self._options, self._runner = options, runner
        self._spool, self._reporter = spool, reporter
        self._identity, self._store = runner.identity, runner.workflow.store
        self.size, self.columns = spool.size, spool.columns
        self.changed_file = runner.changed_file

    async def run(self, observer: BatchObserver) -> None:
        """Runs every line. A line that fails has that as its result, and stops no other."""
        runners, concurrency = [self._runner], self._options.concurrency
        await share_model_calls(runners, self.size, concurrency)
        with self._writer(observer) as write, observer.running():
            # The user hears of every bad line before any call is paid for.
            lines = self._spool.starting_with(
                lambda line: bool(self._runner.fault_in(line))
            )
            jobs = (partial(self._run_line, line, write, observer) for line in lines)
            await work_through(jobs, self.size, runners, concurrency)

    @contextmanager
    def _writer(self, observer: BatchObserver) -> Iterator[Callable[[str], object]]:
        output = self._options.output
        if not output:
            yield observer.write
            return
        output.parent.mkdir(parents=True, exist_ok=True)
        if moved := set_aside_other_results(output, self._identity, self._store):
            self._reporter.warning(
                str(output),
                "it was for another workflow, data or options, so every line runs "
                f"afresh. It is now {moved}",
            )
        # Each line is flushed as it is written.
        with output.open("w", 1, "utf-8", errors="replace", newline="") as file:
            if separator := SEPARATORS.get(output.suffix.lower()):
                inputs = self._runner.workflow.package.declared
                table = ResultTable(
                    str(output), separator, self.columns, inputs, self._reporter
                )
                file.write(table.header)
                yield lambda text: file.write(table.line_for(json.loads(text)))
            else:
                yield file.write

    async def _run_line(
        self, line: Line, write: Callable[[str], object], observer: BatchObserver
    ) -> None:
        result = await self._runner.result_of(line)
        document = result_json(result.run_id, result.summary)
        text = json.dumps(document | {"row": result.row}) + "\n"
        for due in self._spool.in_order(line, text):
            write(due)
        observer.line_ended(result)


def spooled(
    lines: io.BufferedReader, file: Path, workflow: PreparedWorkflow, reporter: Reporter
) -> Spool:
    spool = Spool(rows_in(lines, file, workflow.package, reporter, workflow.inputs))
    if not spool.size:
        raise CannotRun(f"{file} has no lines", 'write {"message": TEXT} on each')
    return spool
