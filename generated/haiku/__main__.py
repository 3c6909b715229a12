"""Runs one turn: `python -m haiku "message"`."""

from ._shim.core.command_line import main
from ._shim.core.turn import turn_of
from .agent import root_agent

if __name__ == "__main__":
    main(root_agent, turn_of(root_agent))
