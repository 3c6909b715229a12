"""Progress and diagnostics, on standard error."""

import os
from collections import Counter
from collections.abc import Sequence

import click

from ..compiler.diagnostics.located import LocatedDiagnostic
from ..compiler.diagnostics.render import printable, render
from ..shim.core.state import as_text
from .annotations import annotations_for

_COLOURS = {"error": "red", "warning": "yellow", "frame": "blue", "status": "green"}


def show_diagnostics(
    diagnostics: Sequence[LocatedDiagnostic], file_name: str, annotates: bool = False
) -> None:
    if not diagnostics:
        return
    if annotates:
        click.echo("\n".join(annotations_for(diagnostics)))
    counts = Counter(diagnostic.severity for diagnostic in diagnostics)
    tally = (f"{n} {kind}{'s' * (n > 1)}" for kind, n in sorted(counts.items()))
    first = min(diagnostics, key=lambda diagnostic: diagnostic.severity)
    summary = (
        f"{printable(file_name)}: {' and '.join(tally)}. "
        f"For more, run `canvasc explain {first.code}`."
    )
    _show("\n".join([*(render(one, _paint) for one in diagnostics), summary]))


def show_status(verb: str, detail: str) -> None:
    _show(f"{_paint(verb, 'status')} {printable(detail)}")


def show_error(message: str, hint: str = "") -> None:
    _show(f"{_paint('error', 'error')}: {printable(' '.join(message.splitlines()))}")
    if hint:
        _show(f"  {_paint('=', 'frame')} help: {printable(hint)}")


def show_remark(kind: str, place: str, text: str) -> None:
    _show(f"{printable(place)}: {_paint(kind, 'warning')}: {printable(text)}")


def describe_os_error(error: OSError) -> str:
    place = error.filename2 or error.filename
    return f"{place}: {error.strerror}" if place else str(error)


def preview(value: object, length: int = 100) -> str:
    """The start of a value, on one line."""
    text = printable(" ".join(as_text(value)[: length * 3].split()))
    return text if len(text) <= length else text[: length - 3] + "..."


def _paint(text: str, role: str) -> str:
    return click.style(text, fg=_COLOURS.get(role), bold=True)


def _show(text: str) -> None:
    # With `color=None`, click keeps the colours only on a terminal.
    click.echo(text, err=True, color=False if os.environ.get("NO_COLOR") else None)
