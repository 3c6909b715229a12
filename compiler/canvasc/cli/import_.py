"""`canvasc import`: draws another tool's project as a canvas."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from ..errors import CanvascError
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
    help="By default NAME.json, after the workflow.",
)
@click.option("--force", is_flag=True, help="Overwrite FILE.")
def import_(source: str, output: Path | None, force: bool) -> None:
    """Draw a Dify app, a Flowise Agentflow or an ADK project as a canvas.

    SOURCE is an exported app or flow, or a root_agent.yaml or its folder, of which no code
    is run. Or it is path/to/agent.py or package.module:root_agent, which is imported: that
    runs its code.
    """
    if output and output.suffix.lower() in (".py", ".yaml", ".yml"):
        raise click.BadParameter("a canvas is a .json file", param_hint="-o")
    from ..importers.report.note_groups import summary_of
    from ..service.importing import read_project

    try:
        # What a project's Python prints while it is imported is not our output.
        with redirect_stdout(sys.stderr):
            imported = read_project(source, output, force)
        imported.save(force)
    except CanvascError as failure:
        show_failure(failure)
        sys.exit(1)
    for note in summary_of(imported.notes):
        show_note(note.kind, note.place, note.text)
    TERMINAL.diagnostics(imported.diagnostics, str(imported.path))
    nodes = counted(len(imported.canvas["nodes"]), "node")
    show_status("Wrote", f"{imported.path}: {nodes}. {imported.verdict}")
    sys.exit(1 if imported.errors else 0)
