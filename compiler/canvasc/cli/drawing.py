"""`canvasc graph`, and `canvasc runs --graph`."""

from itertools import pairwise
from pathlib import Path

import click

from ..bsp import Store, StoreError
from ..diagram import Arrow, Box, CannotDraw, Picture, render
from ..run.metadata import RunMetadata
from ..service.files import CanvasFile
from .terminal import show_diagnostics, show_error, show_status

_BY_SUFFIX = {".dot": "dot", ".gv": "dot", ".svg": "svg"}


def draw_canvas(canvas: Path, format_: str | None, output: Path | None) -> int:
    from ..compiler.diagram import picture_of

    if output and output.exists() and output.samefile(canvas):
        raise click.UsageError("-o names the canvas itself.")
    file = CanvasFile(canvas)
    found, analysis = file.check()
    show_diagnostics(found, file.name)
    if not analysis:
        return 1
    return write_picture(picture_of(analysis), format_ or format_for(output), output)


def format_for(output: Path | None) -> str:
    return _BY_SUFFIX.get(output.suffix.lower() if output else "", "mermaid")


def draw_run(run_id: str, folder: Path, format_: str) -> int:
    store = Store(folder)
    try:
        run = store.find(run_id)
        with store.read(run) as journal:
            summary = journal.summary()
            path = (
                summary.path
                if summary
                else [s.label for s in journal.steps() if s.label]
            )
    except StoreError as fault:
        show_error(str(fault))
        return 1
    stored = RunMetadata.of(run).picture
    picture = Picture.from_json(stored) if stored else _in_a_row(path)
    return write_picture(picture.with_path(path), format_, None)


def _in_a_row(path: list[str]) -> Picture:
    """A package has no canvas, so all that can be drawn is what ran after what."""
    numbers = {node: number for number, node in enumerate(dict.fromkeys(path))}
    steps = dict.fromkeys(pairwise(map(numbers.__getitem__, path)))
    arrows = [Arrow(a, b, goes_back=b <= a) for a, b in steps]
    return Picture([Box("work", node, node=node) for node in numbers], arrows)


def write_picture(picture: Picture, format_: str, output: Path | None) -> int:
    try:
        content = render(picture, format_).encode()
    except CannotDraw as fault:
        show_error(str(fault))
        return 1
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(content)
        show_status("Drew", str(output))
    else:
        click.echo(content, nl=False)
    return 0
