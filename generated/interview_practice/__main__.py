"""Runs one turn: `python -m interview_practice "message"`."""

from ._shim.command_line import main
from .agent import root_agent, workflow_turn

if __name__ == "__main__":
    main(root_agent, workflow_turn)
