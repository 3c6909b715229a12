"""Imports a Flowise Agentflow of version 2. docs/reference/importing-flowise.md says what becomes of what.

`export` reads the file, and `order` works out which nodes run before which. `drawing` then has
each node converted, with `variables` and `memory` for what the nodes read, and draws the edges.
"""

from pathlib import Path

from ..result import ImportResult
from .drawing import draw_flow
from .export import is_agentflow, read_flow

__all__ = ["import_flow", "is_agentflow"]


def import_flow(source: str, folder: Path) -> ImportResult:
    return draw_flow(read_flow(Path(source)))
