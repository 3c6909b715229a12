"""Status lines, errors and diagnostics, on standard error."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import TextIO

import click

from ..compiler.diagnostics.located import LocatedDiagnostic
from ..compiler.diagnostics.render import printable, render
from ..errors import CanvascError
from ..service.annotations import annotations_for
from ..service.command_hints import hint_for
from ..service.reporting import Reporter, diagnostics_summary

_COLOURS = {
    "error": "red",
    "warning": "yellow",
    "advice": "cyan",
    "frame": "blue",
    "status": "green",
}


class TerminalReporter(Reporter):
    def __init__(self, annotates: bool = False) -> None:
        self._annotates = annotates

    def diagnostics(self, found: Sequence[LocatedDiagnostic], file_name: str) -> None:
        if not found:
            return
        if self._annotates:
            click.echo("\n".join(annotations_for(found)))
        texts = [render(diagnostic, _paint) for diagnostic in found]
        _show("\n".join([*texts, diagnostics_summary(found, file_name)]))

    def warning(self, place: str, text: str) -> None:
        show_note("warning", place, text)


TERMINAL = TerminalReporter()


def show_status(verb: str, detail: str) -> None:
    _show(f"{_paint(verb, 'status')} {printable(detail)}")


def show_error(message: str, hint: str = "") -> None:
    _show(f"{_paint('error', 'error')}: {printable(' '.join(message.splitlines()))}")
    if hint:
        _show(f"  {_paint('=', 'frame')} help: {printable(hint)}")


def show_failure(failure: CanvascError) -> None:
    show_error(failure.message, hint_for(failure))


def show_note(kind: str, place: str, text: str) -> None:
    _show(f"{printable(place)}: {_paint(kind, 'warning')}: {printable(text)}")


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.splitlines()))


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Gives standard output to the caller alone, and sends all other prints to standard error.

    The file descriptor is redirected, so this holds for programs that a step starts.
    """
    sys.stdout.flush()
    with open(os.dup(1), "w", encoding="utf-8", errors="replace") as stream:
        # This is never undone, as a step that was interrupted may yet print.
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield stream


def _paint(text: str, role: str) -> str:
    return click.style(text, fg=_COLOURS.get(role), bold=True)


def _show(text: str) -> None:
    # With `color=None`, click keeps the colours only on a terminal.
    click.echo(text, err=True, color=False if os.environ.get("NO_COLOR") else None)
