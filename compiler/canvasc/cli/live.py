"""Progress by node, on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from time import perf_counter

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
from ..compiler.diagnostics.render import printable
from .terminal import preview

_MOST_SHOWN = 12


@contextmanager
def live_progress() -> Iterator[Listener | None]:
    if not sys.stderr.isatty():
        yield None
        return
    board = _Board(Console(stderr=True))
    with Live(board, console=board.console, transient=True):
        yield board.hear


class _Board:
    """Finished nodes scroll by, above those that are running."""

    def __init__(self, console: Console) -> None:
        self.console = console
        # When each began. A shared node may be running in several places.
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
                self.console.print(
                    _line_for(progress), no_wrap=True, overflow="ellipsis"
                )

    def __rich__(self) -> Group:
        # A copy, since rich draws from a thread of its own.
        running, now = self._running.copy(), perf_counter()
        frame = (str(self._spinner.render(now)), "cyan")
        lines = [
            Styled.assemble(
                "  ", frame, f" {printable(node)} ", (f"{now - began:.1f} s", "dim")
            )
            for node, starts in islice(running.items(), _MOST_SHOWN)
            for began in starts[:1]
        ]
        if len(running) > _MOST_SHOWN:
            lines.append(Styled(f"    and {len(running) - _MOST_SHOWN} more", "dim"))
        return Group(*lines)


def _line_for(end: NodeFinished | NodeFailed) -> Styled:
    mark, details = ("✗", "red"), f"{end.seconds:.1f} s"
    if isinstance(end, NodeFinished):
        mark = "✓", "green"
        details += f", {end.tokens:,} tokens" * bool(end.tokens)
        details += f"  {preview(end.result)}"
    return Styled.assemble(
        "  ", mark, f" {printable(end.node)} ", (details.rstrip(), "dim")
    )
