"""`canvasc import`."""

import os
import re
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path

from ..compiler import json_layout
from ..importers.adk.agents import Drafter
from ..importers.adk.llm_agents import Around
from ..importers.adk.objects import AdkObject, CannotImport, ImportNote
from ..importers.adk.state_keys import finished
from ..importers.secrets import without_secrets
from .files import CanvasFile, replace_file
from .terminal import show_diagnostics, show_error, show_remark, show_status


def import_project(source: str, output: Path | None, force: bool) -> int:
    try:
        if output:
            _check_is_free(output, force)
        name, root, remarks = _read(source)
        output = output or Path(f"{name}.json")
        _check_is_free(output, force)
        drafter = Drafter(output.parent)
        canvas = finished(drafter.draft, name, drafter.draw(root, Around()))
    except CannotImport as fault:
        show_error(*map(without_secrets, fault.args))
        return 1
    replace_file(output, json_layout.dumps(canvas))
    remarks = list(dict.fromkeys(remarks + drafter.draft.remarks))
    for remark in remarks:
        show_remark(*remark)
    file = CanvasFile(output)
    found, analysis = file.check()
    show_diagnostics(found, file.name)
    counts = (
        f"{n} {what}{'s' * (n != 1)}"
        for n, what in ((len(canvas["nodes"]), "node"), (len(remarks), "remark"))
    )
    show_status(
        "Wrote",
        f"{output}: {', '.join(counts)}"
        + ("" if analysis else ". Mend its errors before you build it"),
    )
    return 0 if analysis else 1


def _check_is_free(output: Path, force: bool) -> None:
    if os.path.lexists(output) and not force:
        raise CannotImport(
            f"{output} is there already",
            "name another with `-o`, or use `--force` to overwrite it",
        )


def _read(source: str) -> tuple[str, AdkObject, list[ImportNote]]:
    """What to call the canvas, its root, and the remarks on the project as a whole."""
    path, remarks = Path(source), []
    if path.is_dir() or path.suffix.lower() in (".yaml", ".yml"):
        from ..importers.adk.yaml_reader import YamlReader

        file = path / "root_agent.yaml" if path.is_dir() else path
        if not file.is_file():
            hint = f"to import its Python, which runs it, name {path / 'agent.py'}"
            raise CannotImport(
                f"there is no file {file}", hint * (path / "agent.py").is_file()
            )
        root = YamlReader(file.parent).file(file)
    elif re.fullmatch(r".+\.py(:\w+)?|[\w.]+:\w+", source):
        from ..importers.adk.python_loader import PythonProject
        from ..importers.adk.python_reader import PythonReader
        from ..run.loading import stay_offline

        stay_offline()
        sys.dont_write_bytecode = True
        with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
            project = PythonProject(source)
            root, file = PythonReader(project).root(), Path(project.place)
        remarks = list(project.remarks())
    else:
        raise CannotImport(
            f"`{source}` is no folder, YAML file, Python file or `package.module:name`",
            "",
        )
    name = file.resolve().parent.name if root.name == "root_agent" else root.name
    return re.sub(r"[^\w-]+", "_", name) or "workflow", root, remarks
