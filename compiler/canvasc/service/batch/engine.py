"""Runs a workflow once for each line of a file, several lines at a time.

A line's run is named after everything that decides its result. So a batch that is
started again finds in the store what it has done, and goes on from there.
"""

import asyncio
import io
import json
from collections.abc import Callable, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    suppress,
)
from functools import partial
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ...bsp import Store
from ...bsp.journal import NothingToResume, Summary
from ...bsp.store import StoredRun
from ...errors import CannotRun, InvalidInputs, UnusableFile
from ...run.metadata import RunOptions
from ..reporting import SILENT, Reporter
from ..runs import PreparedWorkflow, WorkflowSession, prepared
from ..stored_runs import result_json, summary_of
from .data_files import WHOLE_BATCH, DataFiles
from .file_access import Access, reported_to
from .output_file import check_output, set_aside_other_results
from .reading import rows_in
from .rows import BadLine, Request
from .spool import Line, Spool
from .tables.results import SEPARATORS, ResultTable

# A run has open the store's database, its log and its lock, and a model's connection.
_OPEN_FILES_PER_RUN = 8


class BatchOptions(NamedTuple):
    run: RunOptions
    # The name of the file of lines. It is part of the batch's identity.
    file: Path
    # Without this file, the results go to the observer.
    output: Path | None
    concurrency: int
    name: str | None


class LineResult(NamedTuple):
    line_number: int
    # It is None if the line was refused, and so never ran.
    run_id: str | None
    summary: Summary
    # These are the line's own fields, named as in the file.
    row: dict[str, Any]
    # Whether an earlier start of the batch had this result already.
    is_kept: bool = False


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
    with ExitStack() as stack:
        read_on_import: list[Access] = []
        with reported_to(read_on_import.append):
            workflow = stack.enter_context(
                prepared(
                    options.run,
                    store,
                    reporter,
                    checks_inputs=False,
                    records_prompts=False,
                )
            )
        spool = stack.enter_context(
            closing(_spooled(lines, options.file, workflow, reporter))
        )
        name = _name_of(options, workflow)
        if not stack.enter_context(store.holding(name)):
            hint = "wait for it, or stop it"
            raise CannotRun("another process is running this batch", hint)
        data = DataFiles(store.folder / "batches" / name, workflow.package.folder)
        changed_file = data.start_afresh_if_changed(WHOLE_BATCH)
        for access in read_on_import:
            data.note(access)
        stack.callback(data.note_own_changes)
        identity = _digest([name, data.fresh_starts[WHOLE_BATCH]])
        yield Batch(options, identity, workflow, spool, data, changed_file, reporter)


class Batch:
    """A batch that is ready to run."""

    def __init__(
        self,
        options: BatchOptions,
        identity: str,
        workflow: PreparedWorkflow,
        spool: Spool,
        data: DataFiles,
        changed_file: str | None,
        reporter: Reporter,
    ) -> None:
        self._options, self._identity, self._workflow = options, identity, workflow
        self._spool, self._data, self._reporter = spool, data, reporter
        self._store = workflow.store
        self.size, self.columns = spool.size, spool.columns
        # A data file that has changed since the last start, so that all lines run afresh.
        self.changed_file = changed_file

    async def run(self, observer: BatchObserver) -> None:
        """Runs every line. A line that fails has that as its result, and stops no other."""
        from ...run.package.agents import agents_used_by, in_use, toolsets_of

        concurrency = self._options.concurrency
        at_once = min(concurrency, self.size)
        _allow_open_files(concurrency * _OPEN_FILES_PER_RUN)
        await self._workflow.share_model_calls(concurrency, at_once)
        toolsets = toolsets_of(agents_used_by(self._workflow.package.root))
        with self._writer(observer) as write, observer.running():
            # The user hears of every bad line before any call is paid for.
            lines = self._spool.starting_with(lambda line: bool(self._fault_in(line)))
            try:
                async with in_use(toolsets), asyncio.TaskGroup() as tasks:
                    for _ in range(at_once):
                        tasks.create_task(self._work_through(lines, write, observer))
            except ExceptionGroup as errors:
                # A run's failure is its result, so this error is no single line's.
                raise errors.exceptions[0] from None

    def bad_lines(self) -> Iterator[LineResult]:
        """Yields the result of each line that could not start. It runs nothing."""
        for line in self._spool:
            if fault := self._fault_in(line):
                yield _refused(line, fault)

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
                inputs = self._workflow.package.declared
                table = ResultTable(
                    str(output), separator, self.columns, inputs, self._reporter
                )
                file.write(table.header)
                yield lambda text: file.write(table.line_for(json.loads(text)))
            else:
                yield file.write

    async def _work_through(
        self,
        lines: Iterator[Line],
        write: Callable[[str], object],
        observer: BatchObserver,
    ) -> None:
        for line in lines:
            result = await self._result_of(line)
            document = result_json(result.run_id, result.summary)
            text = json.dumps(document | {"row": result.row}) + "\n"
            for due in self._spool.in_order(line, text):
                write(due)
            observer.line_ended(result)
            # Lines that are only looked up would keep the others, and Ctrl-C, waiting.
            await asyncio.sleep(0)

    async def _result_of(self, line: Line) -> LineResult:
        if isinstance(line.request, BadLine):
            return _refused(line, str(line.request))
        request = self._with_paths(line.request)
        for run_id in self._run_ids(line):
            run = self._store.get(run_id)
            if run and (summary := self._kept_summary(run)):
                return LineResult(line.number, run_id, summary, line.row, is_kept=True)
            # A run that cannot be resumed is left, and the line takes its next id.
            if run and self._options.run.runtime == "adk":
                continue
            note_access = partial(self._data.note, line=line)
            try:
                # A run that has begun has its files in the store, and needs no others.
                if not run:
                    self._check(request, note_access)
                with suppress(NothingToResume), reported_to(note_access):
                    summary = await self._run_line(run_id, request, has_begun=bool(run))
                    return LineResult(line.number, run_id, summary, line.row)
            except (InvalidInputs, UnusableFile) as error:
                return _refused(line, error.message)
        raise AssertionError("a line's run ids never end")

    def _with_paths(self, request: Request) -> Request:
        """Adds the batch's own inputs, and finds the line's files from the batch's folder."""
        from ...run.files import with_paths

        folder = self._options.file.parent
        own = with_paths(request.inputs, self._workflow.package.file_inputs, folder)
        files = [str(folder / name) for name in request.files]
        return Request(request.message, self._workflow.inputs | own, files)

    def _fault_in(self, line: Line) -> str:
        """Says why the line could not start, or is empty if it could."""
        if isinstance(line.request, BadLine):
            return str(line.request)
        try:
            self._check(self._with_paths(line.request), lambda access: None)
        except (InvalidInputs, UnusableFile) as error:
            return error.message
        return ""

    def _check(self, request: Request, note_access: Callable[[Access], None]) -> None:
        """Refuses a line that cannot run, and notes the files that decide its result."""
        from ...run.files import check_paths, paths_in

        if faults := self._workflow.package.faults_in(request.inputs):
            raise InvalidInputs(faults)
        paths = [*map(Path, request.files), *paths_in(request.inputs)]
        check_paths(paths)
        for path in paths:
            note_access(Access(path.absolute(), is_write=False))

    def _run_ids(self, line: Line) -> Iterator[str]:
        self._data.start_afresh_if_changed(line.key)
        digest = _digest([self._identity, line.key, self._data.fresh_starts[line.key]])
        first = f"{self._options.name or 'batch'}-{digest}"
        yield first
        for number in count(2):
            yield f"{first}-{number}"

    def _kept_summary(self, run: StoredRun) -> Summary | None:
        """Returns the run's result if running it again could not change that."""
        # On Temporal, a waiting run may have been answered without this store.
        is_local = self._options.run.runtime != "temporal"
        if run.status == "finished" or (run.status == "waiting" and is_local):
            return summary_of(self._store, run)
        return None

    async def _run_line(
        self, run_id: str, request: Request, has_begun: bool
    ) -> Summary:
        session = WorkflowSession(self._workflow, request.inputs, batch=self._identity)
        if has_begun:
            return (await session.resume(run_id)).summary
        files = map(Path, request.files)
        return (await session.start(request.message, run_id, files=files)).summary


def _refused(line: Line, reason: str) -> LineResult:
    summary = Summary(None, {}, [], f"line {line.number}: {reason}")
    return LineResult(line.number, None, summary, line.row)


def _name_of(options: BatchOptions, workflow: PreparedWorkflow) -> str:
    """Returns a digest of all that decides the results, apart from lines and data files."""
    from ...run.package.build_id import build_of
    from ...run.turn import graph_for

    paths = (options.file, options.output, workflow.store.folder)
    files = [str(path and path.resolve()) for path in paths]
    build = build_of(workflow.package, graph_for(workflow.package.root))
    return _digest(
        [options.run, files, build, workflow.script_fingerprint, options.name]
    )


def _spooled(
    lines: io.BufferedReader, file: Path, workflow: PreparedWorkflow, reporter: Reporter
) -> Spool:
    spool = Spool(rows_in(lines, file, workflow.package, reporter, workflow.inputs))
    if not spool.size:
        raise CannotRun(f"{file} has no lines", 'write {"message": TEXT} on each')
    return spool


def _allow_open_files(count: int) -> None:
    """Raises the process's limit on open files, as far as the system lets it."""
    with suppress(ImportError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count + 256
        if 0 <= soft < wanted:
            allowed = wanted if hard < 0 else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def _digest(value: Any) -> str:
    return blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()
