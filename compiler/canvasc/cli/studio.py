"""`canvasc studio`: serves the editor for one canvas, until Ctrl-C."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from ..service.files import TEST_SUFFIX
from . import options
from .terminal import show_error, show_note, show_status


@click.command()
@click.argument("canvas", type=options.FILE, default="canvas.json")
@options.output_folder
@options.store
@click.option(
    "--port",
    type=options.PORT,
    default=0,
    metavar="N",
    help="By default the last one, or a free one.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def studio(
    canvas: Path, output: Path, store: Path, port: int, no_browser: bool
) -> None:
    """Draw, build and run CANVAS (canvas.json) in the browser. A missing file is a new one."""
    if canvas.name.endswith(TEST_SUFFIX):
        raise click.UsageError(f"a NAME{TEST_SUFFIX} is for `canvasc test`.")
    from ..server.studio.serving import StudioServer

    try:
        server = StudioServer(canvas, output, store, port)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        show_error(f"cannot listen on port {port}: {cause}", "leave out `--port`")
        sys.exit(1)
    if server.warning:
        show_note("warning", str(canvas), server.warning)
    show_status("Editing", f"{canvas} until Ctrl-C, at")
    click.echo(server.url)
    if sys.stdout.isatty() and not no_browser:
        click.launch(server.single_use_url)
    with suppress(KeyboardInterrupt):
        server.run()
