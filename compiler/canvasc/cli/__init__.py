"""The command line: options in, text out. It is the only layer that touches the terminal.

Each command has a module of its own. Imports take most of a short command's time, so
only the module of the command in hand is imported.
"""

import gc
import os
import sys
from importlib import import_module

import click

from .. import __version__

_SUMMARIES = {
    "build": "Write a Python package for each canvas.",
    "check": "Report each canvas's faults.",
    "eval": "Score workflows and models on rows of data, and compare them.",
    "explain": "Describe a diagnostic, with an example.",
    "graph": "Draw a canvas.",
    "import": "Draw a Dify, Flowise or ADK workflow as a canvas.",
    "init": "Write a starter canvas.",
    "resume": "Go on with a run that waits, failed, was stopped or was killed.",
    "run": "Run a workflow on a message, or on a batch of them.",
    "runs": "List, show or delete stored runs and conversations.",
    "schema": "Print the JSON Schema of a canvas.",
    "serve": "Serve workflows as an HTTP API.",
    "studio": "Draw, build and run a canvas in the browser.",
    "test": "Run the scenarios in NAME.test.json files.",
    "worker": "Run the steps of workflows for Temporal.",
}


class _LazyGroup(click.Group):
    """It holds stubs, which are enough for `--help`, and imports the command that is chosen."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name in ("build", "check"):
            # pydantic looks for plug-ins in every installed package, which is slow. These
            # commands run none of the user's code, so no plug-in has anything to see.
            os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
        if command:
            module = "import_" if name == "import" else str(name)
            command = getattr(import_module(f".{module}", __name__), module)
        return name, command, rest


@click.group(
    cls=_LazyGroup,
    commands=[
        click.Command(name, short_help=text) for name, text in _SUMMARIES.items()
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, "--version", message="canvasc %(version)s")
def canvasc() -> None:
    """Compiles a drawn agent workflow into plain Google ADK Python."""


def main() -> None:
    # A build makes many objects that all live to its end. So garbage is seldom looked
    # for, and not at all on the way out.
    gc.set_threshold(200_000)
    try:
        canvasc(prog_name="canvasc")
    except OSError as error:
        from ..service.files import describe_os_error
        from .terminal import show_error

        show_error(describe_os_error(error))
        sys.exit(1)
    finally:
        gc.freeze()
