"""`canvasc graph`: draws a canvas. Other commands write their pictures through this too."""

import sys
from pathlib import Path

import click

from ..diagram import CannotDraw, Picture, render
from ..service.files import CanvasFile
from . import options
from .terminal import TERMINAL, show_error, show_status

_FORMATS_BY_SUFFIX = {".dot": "dot", ".gv": "dot", ".svg": "svg"}


@click.command()
@click.argument("canvas", type=options.EXISTING_FILE)
@click.option(
    "--format",
    "format_",
    type=options.PICTURE_FORMAT,
    help="By default FILE's, or mermaid.",
)
@click.option("-o", "--output", metavar="FILE", type=options.FILE)
def graph(canvas: Path, format_: str | None, output: Path | None) -> None:
    """Draw a canvas. SVG needs Graphviz."""
    from ..compiler.diagram import picture_of

    if output and output.exists() and output.samefile(canvas):
        raise click.UsageError("-o names the canvas itself.")
    file = CanvasFile(canvas)
    found, analysis = file.check()
    TERMINAL.diagnostics(found, file.name)
    sys.exit(write_picture(picture_of(analysis), format_, output) if analysis else 1)


def write_picture(picture: Picture, format_: str | None, output: Path | None) -> int:
    """Writes it to the file, or to standard output. Returns the exit status."""
    suffix = output.suffix.lower() if output else ""
    try:
        text = render(picture, format_ or _FORMATS_BY_SUFFIX.get(suffix, "mermaid"))
    except CannotDraw as fault:
        show_error(str(fault))
        return 1
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(text.encode())
        show_status("Drew", str(output))
    else:
        click.echo(text.encode(), nl=False)
    return 0
