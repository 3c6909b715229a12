"""The importer of ADK projects, in Agent Config YAML or in Python."""

import re
import sys
import warnings
from pathlib import Path

from ..result import CannotImport, ImportNote, ImportResult
from .agents import Drafter
from .llm_agents import Around
from .objects import AdkObject
from .state_keys import finished
from .yaml_reader import YamlReader


def is_yaml_project(source: str) -> bool:
    path = Path(source)
    return path.is_dir() or path.suffix.lower() in (".yaml", ".yml")


def is_python_project(source: str) -> bool:
    return bool(re.fullmatch(r".+\.py(:\w+)?|[\w.]+:\w+", source))


def import_yaml(source: str, folder: Path) -> ImportResult:
    path = Path(source)
    file = path / "root_agent.yaml" if path.is_dir() else path
    if not file.is_file():
        hint = ""
        if (path / "agent.py").is_file():
            hint = f"to import its Python, which runs it, name {path / 'agent.py'}"
        raise CannotImport(f"there is no file {file}", hint)
    return _convert(YamlReader(file.parent).file(file), file, folder, [])


def import_python(source: str, folder: Path) -> ImportResult:
    from ...run.package.importing import stay_offline
    from .python_loader import PythonProject
    from .python_reader import PythonReader

    stay_offline()
    sys.dont_write_bytecode = True
    with warnings.catch_warnings(action="ignore"):
        project = PythonProject(source)
        root = PythonReader(project).root()
    return _convert(root, Path(project.place), folder, list(project.remarks()))


def _convert(
    root: AdkObject, file: Path, folder: Path, notes: list[ImportNote]
) -> ImportResult:
    name = file.resolve().parent.name if root.name == "root_agent" else root.name
    name = re.sub(r"[^\w-]+", "_", name) or "workflow"
    drafter = Drafter(folder)
    canvas = finished(drafter.draft, name, drafter.draw(root, Around()))
    return ImportResult(canvas, {}, tuple(dict.fromkeys(notes + drafter.draft.remarks)))
