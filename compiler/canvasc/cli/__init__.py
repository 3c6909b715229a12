"""The command line: options in, text out. It is the only layer that touches the terminal.

Each command has a module of its own. Imports take most of a short command's time, so
only the module of the command in hand is imported.
"""

import gc
import sys
from importlib import import_module

import click

from .. import __version__

_COMMANDS = (
    *("init", "check", "build", "graph", "explain", "schema", "studio"),
    *("run", "resume", "runs", "worker", "test", "import"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            # click suggests the nearest of the commands that it has been given.
            self.commands = {name: click.Command(name) for name in _COMMANDS}
            return None
        name = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = getattr(import_module(f".{name}", __name__), name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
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
