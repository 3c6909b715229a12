"""Runs one turn: `python -m haiku "message"`."""

from ._shim.core.command_line import main
from .agent import root_agent, workflow_turn

if __name__ == "__main__":
    main(root_agent, workflow_turn)
