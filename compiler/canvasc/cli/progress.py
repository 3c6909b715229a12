"""Shows how far a run or a batch has come."""

import signal
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from time import perf_counter
from typing import Any, TextIO, TypeVar

from rich import progress as bars
from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text as Styled

from ..bsp.progress import (
    Listener,
    NodeFailed,
    NodeFinished,
    NodeStarted,
    NodeWaiting,
    Progress,
    Text,
)
from ..bsp.usage import cost_text
from ..compiler.diagnostics.render import printable
from ..errors import CannotRun
from ..service.batch.line_runs import LineResult
from ..service.batch.tally import Tally
from ..service.reporting import counted, preview
from ..shim.core.threads import run_to_end
from .terminal import show_error, show_status

_T = TypeVar("_T")
_MOST_NODES_SHOWN = 12
_SECONDS_BETWEEN_LOG_LINES = 10


@contextmanager
def live_nodes() -> Iterator[Listener]:
    """Gives a listener that shows a run's nodes, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda progress: None
        return
    board = _NodeBoard(Console(stderr=True))
    with Live(board, console=board.console, transient=True):
        yield board.hear


class _NodeBoard:
    """Finished nodes scroll by, above those that are running."""

    def __init__(self, console: Console) -> None:
        self.console = console
        # When each node began. A shared node may be running in several places.
        self._running: dict[str, list[float]] = {}
        self._spinner = Spinner("dots")

    def hear(self, progress: Progress) -> None:
        if isinstance(progress, NodeStarted):
            self._running.setdefault(progress.node, []).append(perf_counter())
        elif not isinstance(progress, Text):
            self._running[progress.node].pop(0)
            if not self._running[progress.node]:
                del self._running[progress.node]
            if not isinstance(progress, NodeWaiting):
                line = _line_for(progress)
                self.console.print(line, no_wrap=True, overflow="ellipsis")

    def __rich__(self) -> Group:
        # rich draws from a thread of its own, so it works on a copy.
        running = {node: starts.copy() for node, starts in self._running.copy().items()}
        now, lines = perf_counter(), []
        frame = (str(self._spinner.render(now)), "cyan")
        for node, starts in islice(running.items(), _MOST_NODES_SHOWN):
            elapsed = (f"{now - min(starts, default=now):.1f} s", "dim")
            lines.append(Styled.assemble("  ", frame, f" {printable(node)} ", elapsed))
        if (hidden := len(running) - _MOST_NODES_SHOWN) > 0:
            lines.append(Styled(f"    and {hidden} more", "dim"))
        return Group(*lines)


def _line_for(end: NodeFinished | NodeFailed) -> Styled:
    mark, details = ("✗", "red"), f"{end.seconds:.1f} s"
    if isinstance(end, NodeFinished):
        mark = "✓", "green"
        if end.tokens:
            details += f", {end.tokens:,} tokens"
        if end.usage.cost:
            details += f", {cost_text(end.usage.cost)}"
        if end.tolerated:
            mark = "!", "yellow"
            details += f", {counted(len(end.tolerated), 'element')} failed"
        details = f"{details}  {preview(end.result)}".rstrip()
    return Styled.assemble("  ", mark, f" {printable(end.node)} ", (details, "dim"))


def run_interruptibly(work: Coroutine[Any, Any, _T], title: str) -> _T:
    """Runs a batch or an evaluation, which SIGTERM stops as Ctrl-C does."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        return run_to_end(work)
    except KeyboardInterrupt:
        hint = "the same command goes on with it"
        raise CannotRun(f"{title} was interrupted", hint) from None


class BatchProgress(Tally):
    """Observes a batch. It draws a bar on a terminal, and in a log a line now and then."""

    def __init__(
        self, file_name: str, total: int, results: TextIO, unit: str = "line"
    ) -> None:
        super().__init__(total)
        self._unit, self._file_name, self._results = unit, file_name, results
        self._logged_at = perf_counter()
        self._has_bar = sys.stderr.isatty()
        self._bar = bars.Progress(
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            "{task.description}",
            bars.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            disable=not self._has_bar,
        )
        self._task = self._bar.add_task("", total=total)

    @contextmanager
    def running(self) -> Iterator[None]:
        show_status(
            "Running", f"{counted(self.total, self._unit)} of {self._file_name}"
        )
        with self._bar if self._has_bar else nullcontext():
            yield

    def write(self, text: str) -> None:
        if self._has_bar and self._results.isatty():
            # This prints above the bar, and not into it.
            self._bar.console.out(text, end="", highlight=False)
        else:
            print(text, end="", file=self._results, flush=True)

    def line_ended(self, result: LineResult, variant: str = "") -> None:
        summary = result.summary
        self.add(result)
        place = f"line {result.line_number} (run {result.run_id})"
        owner = f"{variant}: " if variant else ""
        if summary.error is not None and not summary.is_stopped:
            # The error of a line that never ran has its number already.
            error = f"{place}: {summary.error}" if result.run_id else summary.error
            show_error(f"{owner}{self._file_name}, {error}")
        elif summary.questions:
            show_status("Waiting", f"{owner}{place} at `{summary.questions[0].node}`")
        self._bar.update(self._task, advance=1, description=self.statuses())
        is_due = perf_counter() - self._logged_at > _SECONDS_BETWEEN_LOG_LINES
        if is_due and not self._has_bar:
            self._logged_at = perf_counter()
            show_status("Done", f"{self.fraction()}: {self.statuses()}")

    def show_end(self) -> None:
        show_status("Done", self.ending_text())
