"""`canvasc run --batch`.

A line's run is named after all that decides its result, so a batch that is started again
finds in the store what it has done.
"""

import asyncio
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ..bsp import RunFailed, Store
from ..bsp.journal import NothingToResume, Summary
from ..errors import CannotRun
from ..run.metadata import RunMetadata, RunOptions
from ..service.batch.data_files import WHOLE_BATCH, DataFiles
from ..service.batch.file_access import Access, reported_to
from ..service.batch.lines import BadLine, Request, requests_in
from ..service.batch.spool import Line, Spool
from ..shim.core.threads import run_to_end
from .batch_output import check_output, keep_others_results
from .jobs import Prepared, prepared, runner_for
from .results import as_document
from .running import reporting
from .tally import Tally
from .terminal import show_status

# The store's database, its log and its lock, and a connection to a model.
_FILES_A_RUN = 8


class Batch(NamedTuple):
    job: RunOptions
    file: Path
    output: Path | None
    concurrency: int
    name: str | None


def run_batch(batch: Batch, folder: Path) -> int:
    """Gives the exit status."""
    store = Store(folder)
    with reporting(False) as results, ExitStack() as stack:
        check_output(batch.output, batch.file)
        on_import: list[Access] = []
        with reported_to(on_import.append):
            ready = stack.enter_context(prepared(batch.job, line={}))
        spool = stack.enter_context(closing(_spooled(batch.file, ready)))
        name = _name_of(batch, ready, store)
        if not stack.enter_context(store.holding(name)):
            raise CannotRun(
                "another process is running this batch", "wait for it, or stop it"
            )
        data = DataFiles(store.folder / "batches" / name, ready.workflow.folder)
        if changed := data.start_afresh_if_changed(WHOLE_BATCH):
            show_status("Changed", f"{changed}, so every line runs afresh")
        for access in on_import:
            data.note(access)
        stack.callback(data.note_own_changes)
        identity = _digest([name, data.fresh_starts[WHOLE_BATCH]])
        lines = _Lines(batch, identity, ready, store, spool, data)
        _allow_files(batch.concurrency * _FILES_A_RUN)
        tally = Tally(
            "standard input" if str(batch.file) == "-" else str(batch.file), spool.size
        )
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
        try:
            run_to_end(lines.run(results.stream, tally))
        except KeyboardInterrupt:
            raise CannotRun(
                "the batch was interrupted", "the same command goes on with it"
            ) from None
        results.status = tally.end(store)
    return results.status


def _name_of(batch: Batch, ready: Prepared, store: Store) -> str:
    from ..run.package.build_id import build_of
    from ..run.turn import graph_for

    files = [
        str(file and file.resolve())
        for file in (batch.file, batch.output, store.folder)
    ]
    build = build_of(ready.workflow, graph_for(ready.workflow.root))
    return _digest([batch.job, files, build, ready.script_mark, batch.name])


class _Lines:
    def __init__(
        self,
        batch: Batch,
        identity: str,
        ready: Prepared,
        store: Store,
        spool: Spool,
        data: DataFiles,
    ) -> None:
        self._batch, self._identity, self._ready = batch, identity, ready
        self._store, self._spool, self._data = store, spool, data
        self._metadata = replace(ready.metadata(batch.job), batch=identity)
        self._at_once = min(batch.concurrency, spool.size)
        if batch.job.runtime != "temporal":
            ready.workflow.throttle(batch.concurrency)
        self._runner = runner_for(batch.job, ready, store)

    async def run(self, stream: TextIO, tally: Tally) -> None:
        from ..run.package.protocol import agents_used_by
        from ..run.package.toolsets import in_use, toolsets_of

        if self._batch.job.runtime == "temporal":
            from ..run.temporal.runtime import TemporalRuntime

            assert isinstance(self._runner, TemporalRuntime)
            # No one process sees all the calls, so each run has its share of the bound.
            self._runner.most_models = self._batch.concurrency // self._at_once
            await self._runner.check_workers()
        with ExitStack() as stack:
            if output := self._batch.output:
                output.parent.mkdir(parents=True, exist_ok=True)
                keep_others_results(output, self._identity, self._store)
                stream = stack.enter_context(output.open("w", encoding="utf-8"))
            stack.enter_context(tally.showing())
            lines = iter(self._spool)
            try:
                async with (
                    in_use(toolsets_of(agents_used_by(self._ready.workflow.root))),
                    asyncio.TaskGroup() as tasks,
                ):
                    for _ in range(self._at_once):
                        tasks.create_task(self._work(lines, stream, tally))
            except ExceptionGroup as errors:
                # A run's failure is its result, so this one is no single line's.
                raise errors.exceptions[0] from None

    async def _work(self, lines: Iterator[Line], stream: TextIO, tally: Tally) -> None:
        for line in lines:
            run_id, summary, is_old = await self._result(line)
            text = json.dumps(as_document(run_id, summary)) + "\n"
            for due in self._spool.in_order(line, text):
                tally.write(due, stream)
            tally.add(line.number, run_id, summary, is_old)
            # Lines that are only looked up would keep the others, and Ctrl-C, waiting.
            await asyncio.sleep(0)

    async def _result(self, line: Line) -> tuple[str | None, Summary, bool]:
        """Its run's id, how that ended, and whether it had done so before."""
        request, fault = line.request, str(line.request)
        if not isinstance(request, BadLine):
            request = request._replace(inputs=self._ready.inputs | request.inputs)
            fault = self._ready.workflow.faults_in(request.inputs)
        if fault or isinstance(request, BadLine):
            return None, Summary(None, {}, [], f"line {line.number}: {fault}"), False
        self._data.start_afresh_if_changed(line.key)
        digest = _digest([self._identity, line.key, self._data.fresh_starts[line.key]])
        name, runtime = (
            f"{self._batch.name or 'batch'}-{digest}",
            self._batch.job.runtime,
        )
        for run_id in (f"{name}-{n}" if n > 1 else name for n in count(1)):
            run = self._store.get(run_id)
            if run and (
                run.status == "finished"
                or (run.status == "waiting" and runtime != "temporal")
            ):
                with self._store.read(run) as journal:
                    if summary := journal.summary():
                        return run_id, summary, True
            # A line that cannot go on starts afresh, under its next name.
            if not (run and runtime == "adk"):
                note = partial(self._data.note, line=line)
                with suppress(NothingToResume), reported_to(note):
                    return run_id, await self._run(run_id, request, bool(run)), False
        raise AssertionError("the names never end")

    async def _run(self, run_id: str, request: Request, has_begun: bool) -> Summary:
        job, ready = self._batch.job, self._ready
        mocks = ready.workflow.mocks(ready.mocks.script, job.mock, request.inputs)
        metadata = replace(
            self._metadata, message=request.message, inputs=request.inputs
        )
        if has_begun and (job.mock or job.replies):
            run = self._store.find(run_id)
            with self._store.read(run) as journal:
                mocks.calls.update(RunMetadata.of(run).mock_calls or {})
                mocks.skip_calls_of(journal.steps())
        runner, error = self._runner.isolated(), None
        try:
            with mocks.playing():
                result = await (
                    runner.aresume(run_id)
                    if has_begun
                    else runner.ainvoke(
                        request.message,
                        inputs=request.inputs,
                        run_id=run_id,
                        metadata=metadata,
                    )
                )
        except RunFailed as failure:
            result, error = failure.result, str(failure)
        if mocks.calls and (error is not None or result.questions):
            self._store.amend(run_id, RunMetadata(mock_calls=mocks.calls).to_json())
        summary: Summary = result.summary(error)
        return summary


def _spooled(file: Path, ready: Prepared) -> Spool:
    is_piped = str(file) == "-"
    with open(
        sys.stdin.fileno() if is_piped else file, "rb", closefd=not is_piped
    ) as data:
        try:
            spool = Spool(requests_in(data, ready.workflow.declared))
        except UnicodeError as error:
            raise CannotRun(
                f"{file} is not text: {error}", "save it as UTF-8"
            ) from None
    if not spool.size:
        raise CannotRun(f"{file} has no lines", 'write {"message": TEXT} on each')
    return spool


def _allow_files(count: int) -> None:
    with suppress(ImportError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < (wanted := count + 256):
            resource.setrlimit(
                resource.RLIMIT_NOFILE,
                (wanted if hard < 0 else min(wanted, hard), hard),
            )


def _digest(value: Any) -> str:
    return blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()
