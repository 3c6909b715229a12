"""`canvasc import`: draws another tool's project as a canvas."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from ..errors import CanvascError
from ..service.files import CanvasFile
from ..service.reporting import counted
from . import options
from .terminal import TERMINAL, show_failure, show_note, show_status


@click.command("import")
@click.argument("source")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=options.FILE,
    help="By default NAME.json, after the root agent.",
)
@click.option("--force", is_flag=True, help="Overwrite FILE.")
def import_(source: str, output: Path | None, force: bool) -> None:
    """Draw an ADK project as a canvas.

    SOURCE is a root_agent.yaml or its folder, of which no code is run. Or it is
    path/to/agent.py or package.module:root_agent, which is imported: that runs its code.
    """
    if output and output.suffix.lower() in (".py", ".yaml", ".yml"):
        raise click.BadParameter("a canvas is a .json file", param_hint="-o")
    from ..service.importing import read_project, save_canvas

    try:
        # What a project's Python prints while it is imported is not our output.
        with redirect_stdout(sys.stderr):
            result, output = read_project(source, output, force)
        save_canvas(result, output, force)
    except CanvascError as failure:
        show_failure(failure)
        sys.exit(1)
    for note in result.notes:
        show_note(note.kind, note.place, note.text)
    found, analysis = CanvasFile(output).check()
    TERMINAL.diagnostics(found, str(output))
    nodes = counted(len(result.canvas["nodes"]), "node")
    summary = f"{output}: {nodes}, {counted(len(result.notes), 'note')}"
    if not analysis:
        summary += ". Mend its errors before you build it"
    show_status("Wrote", summary)
    sys.exit(0 if analysis else 1)
