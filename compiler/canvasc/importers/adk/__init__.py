"""Imports ADK projects that are written in Agent Config YAML or in Python.

A reader (`yaml_reader` or `python_reader`) describes the project as a tree of `AdkObject`s, and
`agents` converts that tree to nodes. Whatever a canvas cannot hold, or would do differently,
gets a note.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from ..canvas.builder import CanvasBuilder
from ..result import CannotImport, ImportNote, ImportResult
from .agents import AgentConverter, note_hidden_tool_calls
from .conversion import Ancestry, Conversion
from .copied_files import review_copied_files
from .objects import AdkObject
from .source_code import clear_caches
from .state_keys import declare_keys
from .yaml_reader import YamlReader


def is_yaml_project(source: str) -> bool:
    path = Path(source)
    return path.is_dir() or path.suffix.lower() in (".yaml", ".yml")


def is_python_project(source: str) -> bool:
    return bool(re.fullmatch(r".+\.py(:\w+)?|[\w.]+:\w+", source))


def import_yaml(source: str, folder: Path) -> ImportResult:
    """Imports a `root_agent.yaml` or its folder, and runs none of the project's code."""
    clear_caches()
    path = Path(source)
    file = path / "root_agent.yaml" if path.is_dir() else path
    if not file.is_file():
        hint = ""
        if (path / "agent.py").is_file():
            hint = f"to import its Python, which runs it, name {path / 'agent.py'}"
        raise CannotImport(f"there is no file {file}", hint)
    return _convert(YamlReader(file.parent).read_file(file), file, folder)


def import_python(source: str, folder: Path) -> ImportResult:
    """Imports a Python file or module, which runs it."""
    # These two import ADK, which takes a second that other sources need not wait.
    from .python_loader import load_project
    from .python_reader import PythonReader

    clear_caches()
    with load_project(source) as project:
        root = PythonReader(project).read_root()
        return _convert(root, Path(project.place), folder, project.notes())


def _convert(
    root: AdkObject, file: Path, folder: Path, notes: Iterable[ImportNote] = ()
) -> ImportResult:
    name = file.resolve().parent.name if root.name == "root_agent" else root.name
    builder = CanvasBuilder(re.sub(r"[^\w-]+", "_", name) or "workflow")
    conversion = Conversion(builder, folder)
    root_id = AgentConverter(conversion).convert(root, Ancestry())
    builder.notes += (n for n in notes if n.owner not in conversion.variables_kept)
    note_hidden_tool_calls(root, conversion)
    declare_keys(conversion, root_id)
    review_copied_files(builder, conversion.folder, conversion.python_files)
    return builder.finish(root_id)
