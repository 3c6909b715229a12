"""`canvasc build`: writes each canvas's package, or compares it with the one on disk."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from ..errors import BuildRefused, CanvascError
from ..service.annotations import annotation
from ..service.building.builder import Builder
from ..service.building.change_reports import diff_of, state_of
from ..service.building.watching import stale_canvases
from ..service.canvas_search import canvases_named
from ..service.command_hints import hint_for
from ..service.files import describe_os_error
from ..service.reporting import CompileError
from . import options
from .terminal import TERMINAL, TerminalReporter, show_error, show_failure, show_status

_ORPHAN = "no canvas builds this package any more"
_ORPHAN_HINT = "delete the folder. If its canvas is outside the project, name that too"


@click.command()
@options.canvases
@options.output_folder
@options.target
@click.option("--check", is_flag=True, help="Write nothing; fail if output is stale.")
@click.option(
    "--force", is_flag=True, help="Overwrite edited files, and what is in the way."
)
@click.option("--watch", is_flag=True, help="Build again when a source file changes.")
@click.option("--timestamp", is_flag=True, help="Put the time in the header.")
@options.annotates
def build(
    canvases: tuple[Path, ...],
    output: Path,
    target: str | None,
    check: bool,
    force: bool,
    watch: bool,
    timestamp: bool,
    annotates: bool,
) -> None:
    """Write a Python package for each canvas. A CANVAS may be a folder or a glob."""
    if check and (watch or force):
        raise click.UsageError("--check writes nothing: leave out --watch and --force.")
    reporter = TerminalReporter(annotates)
    builder = Builder(
        output, target=target, force=force, timestamp=timestamp, reporter=reporter
    )
    with options.canvases_must_exist():
        if watch:
            _watch(builder, canvases)
        elif check:
            sys.exit(_compare_all(builder, canvases_named(canvases), annotates))
        else:
            sys.exit(_build_all(builder, canvases_named(canvases)))


def _build_all(builder: Builder, canvases: Sequence[Path]) -> int:
    """One canvas's faults do not hold up the others."""
    succeeded = [_build(builder, canvas) for canvas in canvases]
    # They are not removed, as they may hold a `.env` and conversations.
    for folder in builder.orphans(canvases):
        TERMINAL.warning(str(folder), f"{_ORPHAN}: {_ORPHAN_HINT}")
    return 0 if all(succeeded) else 1


def _watch(builder: Builder, arguments: Sequence[Path]) -> None:
    with suppress(KeyboardInterrupt):
        for stale in stale_canvases(arguments, builder):
            for canvas in stale:
                try:
                    _build(builder, canvas)
                except OSError as error:
                    show_error(describe_os_error(error))
            show_status("Watching", "for changes; press Ctrl-C to stop")


def _build(builder: Builder, canvas: Path) -> bool:
    try:
        built = builder.build(canvas)
    except CanvascError as failure:
        _show_refusal(failure)
        return False
    verb = "Built" if built.changes else "Unchanged"
    target = f"{built.package.manifest.target}: {built.package.target_reason}"
    show_status(verb, f"{built.folder} from {canvas} (target {target})")
    return True


def _compare_all(builder: Builder, canvases: Sequence[Path], annotates: bool) -> int:
    is_fresh = [_compare(builder, canvas, annotates) for canvas in canvases]
    orphans = builder.orphans(canvases)
    for folder in orphans:
        message = f"{folder} is left over: {_ORPHAN}"
        _show_stale(message, _ORPHAN_HINT, folder / "agent.py", annotates)
    return 0 if all(is_fresh) and not orphans else 1


def _compare(builder: Builder, canvas: Path, annotates: bool) -> bool:
    try:
        compared = builder.compare(canvas)
    except CanvascError as failure:
        _show_refusal(failure)
        return False
    if not compared.changes:
        show_status("Up to date", str(compared.folder))
        return True
    for change in compared.changes:
        click.echo(diff_of(change).encode(errors="replace"), nl=False)
    for change in compared.changes:
        show_error(f"{change.path} is {state_of(change)}")
    hint = "run the same command without `--check`"
    if compared.obstacles:
        hint = f"{compared.obstacles[0]}; `canvasc build --force` overwrites it"
    message = f"{compared.folder} is not what {canvas} builds"
    _show_stale(message, hint, canvas, annotates)
    return False


def _show_refusal(failure: CanvascError) -> None:
    match failure:
        case CompileError():
            # The reporter has shown its diagnostics.
            pass
        case BuildRefused(obstacles=[*others, last]):
            for obstacle in others:
                show_error(obstacle)
            show_error(last, hint_for(failure))
        case _:
            show_failure(failure)


def _show_stale(message: str, hint: str, file: Path, annotates: bool) -> None:
    show_error(message, hint)
    if annotates:
        text = f"{message}\nhelp: {hint}"
        click.echo(annotation("error", text, file=file, title="Stale output"))
