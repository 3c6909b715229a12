"""Runs single lines of a batch, and works through many of them at once.

A line's run is named after everything that decides its result. So a batch that is
started again finds in the store what it has done, and goes on from there.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import (
    ExitStack,
    contextmanager,
    suppress,
)
from functools import partial
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ...bsp import Store
from ...bsp.journal import NothingToResume, Summary
from ...bsp.store import StoredRun
from ...errors import CannotRun, InvalidInputs, UnusableFile
from ...run.metadata import RunOptions
from ..reporting import SILENT, Reporter
from ..runs import PreparedWorkflow, WorkflowSession, prepared
from ..spending import Spending
from ..stored_runs import summary_of
from .data_files import WHOLE_BATCH, DataFiles
from .file_access import Access, reported_to
from .rows import BadLine, Request
from .spool import Line

# A run has open the store's database, its log and its lock, and a model's connection.
_OPEN_FILES_PER_RUN = 8


class LineOptions(NamedTuple):
    run: RunOptions
    # This is the file of lines, from whose folder their paths start.
    file: Path
    name: str | None
    # Only batches with the same file of results share their runs.
    output: Path | None = None
    # The same holds for this text, by which an evaluation keeps its batches apart.
    scope: str = ""
    # Whether the script of replies is for other workflows too.
    shares_replies: bool = False


class LineResult(NamedTuple):
    line_number: int
    # It is None if the line was refused, and so never ran.
    run_id: str | None
    summary: Summary
    # These are the line's own fields, named as in the file.
    row: dict[str, Any]
    # Whether an earlier start of the batch had this result already.
    is_kept: bool = False


@contextmanager
def prepared_runner(
    options: LineOptions,
    store: Store,
    reporter: Reporter = SILENT,
    spending: Spending | None = None,
) -> Iterator["LineRunner"]:
    """Loads the workflow. No other process can run the batch meanwhile."""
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
                    shares_replies=options.shares_replies,
                    spending=spending,
                )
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
        identity = digest_of([name, data.fresh_starts[WHOLE_BATCH]])
        yield LineRunner(options, identity, workflow, data, changed_file)


async def share_model_calls(
    runners: Sequence["LineRunner"], count: int, concurrency: int
) -> None:
    """Gives the runners one bound on model calls. It raises if Temporal has no worker."""
    from ...run.calls.throttle import Throttle

    throttle = Throttle(concurrency)
    for runner in runners:
        await runner.workflow.share_model_calls(throttle, min(concurrency, count))


async def work_through(
    jobs: Iterator[Callable[[], Awaitable[None]]],
    count: int,
    runners: Sequence["LineRunner"],
    concurrency: int,
) -> None:
    """Does the `count` jobs, several at a time. Each runs lines on these runners.

    It begins no more once their limit on cost has refused a call.
    """
    from ...run.package.agents import agents_used_by, in_use, toolsets_of

    async def work() -> None:
        for job in jobs:
            if any(runner.has_stopped for runner in runners):
                return
            await job()
            # Lines that are only looked up would keep the others, and Ctrl-C, waiting.
            await asyncio.sleep(0)

    _allow_open_files(concurrency * _OPEN_FILES_PER_RUN)
    toolsets = []
    for runner in runners:
        toolsets += toolsets_of(agents_used_by(runner.workflow.package.root))
    try:
        async with in_use(toolsets), asyncio.TaskGroup() as tasks:
            for _ in range(min(concurrency, count)):
                tasks.create_task(work())
    except ExceptionGroup as errors:
        # A run's failure is its result, so this error is no single line's.
        raise errors.exceptions[0] from None


class LineRunner:
    """Runs one workflow on lines. Any number of them can run at once."""

    def __init__(
        self,
        options: LineOptions,
        identity: str,
        workflow: PreparedWorkflow,
        data: DataFiles,
        changed_file: str | None,
    ) -> None:
        self.identity, self.workflow = identity, workflow
        self._folder, self._prefix = options.file.parent, options.name or "batch"
        self._data, self._store = data, workflow.store
        # A data file that has changed since the last start, so that all lines run afresh.
        self.changed_file = changed_file

    @property
    def has_stopped(self) -> bool:
        spending = self.workflow.spending
        return bool(spending and spending.has_stopped)

    async def result_of(self, line: Line, repeat: int = 0) -> LineResult:
        """Looks the line's run up, goes on with it, or starts it.

        Only the runs of one `repeat` share cached replies. Each needs a key of its own.
        """
        if isinstance(line.request, BadLine):
            return _refused(line, str(line.request))
        request = self._with_paths(line.request)
        for run_id in self._run_ids(line):
            run = self._store.get(run_id)
            if run and (summary := self._kept_summary(run)):
                return LineResult(line.number, run_id, summary, line.row, is_kept=True)
            # A run that cannot be resumed is left, and the line takes its next id.
            if run and self.workflow.options.runtime == "adk":
                continue
            note_access = partial(self._data.note, line=line)
            try:
                # A run that has begun has its files in the store, and needs no others.
                if not run:
                    self._check(request, note_access)
                with suppress(NothingToResume), reported_to(note_access):
                    summary = await self._run_line(
                        run_id, request, repeat, has_begun=bool(run)
                    )
                    return LineResult(line.number, run_id, summary, line.row)
            except (InvalidInputs, UnusableFile) as error:
                return _refused(line, error.message)
        raise AssertionError("a line's run ids never end")

    def _with_paths(self, request: Request) -> Request:
        """Adds the batch's own inputs, and finds the line's files from the batch's folder."""
        from ...run.files import with_paths

        folder = self._folder
        own = with_paths(request.inputs, self.workflow.package.file_inputs, folder)
        files = [str(folder / name) for name in request.files]
        return Request(request.message, self.workflow.inputs | own, files)

    def fault_in(self, line: Line) -> str:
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

        if faults := self.workflow.package.faults_in(request.inputs):
            raise InvalidInputs(faults)
        paths = [*map(Path, request.files), *paths_in(request.inputs)]
        check_paths(paths)
        for path in paths:
            note_access(Access(path.absolute(), is_write=False))

    def _run_ids(self, line: Line) -> Iterator[str]:
        self._data.start_afresh_if_changed(line.key)
        digest = digest_of([self.identity, line.key, self._data.fresh_starts[line.key]])
        first = f"{self._prefix}-{digest}"
        yield first
        for number in count(2):
            yield f"{first}-{number}"

    def _kept_summary(self, run: StoredRun) -> Summary | None:
        """Returns the run's result if running it again could not change that."""
        # On Temporal, a waiting run may have been answered without this store.
        is_local = self.workflow.options.runtime != "temporal"
        if run.status == "finished" or (run.status == "waiting" and is_local):
            return summary_of(self._store, run)
        return None

    async def _run_line(
        self, run_id: str, request: Request, repeat: int, has_begun: bool
    ) -> Summary:
        session = WorkflowSession(
            self.workflow, request.inputs, batch=self.identity, repeat=repeat
        )
        if has_begun:
            return (await session.resume(run_id)).summary
        files = map(Path, request.files)
        return (await session.start(request.message, run_id, files=files)).summary


def _refused(line: Line, reason: str) -> LineResult:
    summary = Summary(None, {}, [], f"line {line.number}: {reason}")
    return LineResult(line.number, None, summary, line.row)


def _name_of(options: LineOptions, workflow: PreparedWorkflow) -> str:
    """Returns a digest of all that decides the results, apart from lines and data files."""
    from ...run.package.build_id import build_of
    from ...run.turn import graph_for

    paths = (options.file, options.output, workflow.store.folder)
    files = [str(path and path.resolve()) for path in paths]
    build = build_of(workflow.package, graph_for(workflow.package.root))
    parts = [options.run, files, build, workflow.script_fingerprint, options.name]
    if options.scope:
        parts.append(options.scope)
    return digest_of(parts)


def _allow_open_files(count: int) -> None:
    """Raises the process's limit on open files, as far as the system lets it."""
    with suppress(ImportError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count + 256
        if 0 <= soft < wanted:
            allowed = wanted if hard < 0 else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def digest_of(value: Any) -> str:
    return blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()
