"""`canvasc init`."""

import json
import shlex
import sys
from pathlib import Path

from ..compiler.emit.layout import filled
from .terminal import show_error, show_status


def name_for(file: Path) -> str:
    """Of a new canvas."""
    return "My Workflow" if file.stem == "canvas" else file.stem


def write_starter(file: Path) -> None:
    if file.is_dir():
        file /= "canvas.json"
    elif not file.suffix:
        file = file.with_suffix(".json")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("x", encoding="utf-8", newline="\n") as starter:
            starter.write(filled("starter.json", name=json.dumps(name_for(file))))
    except FileExistsError:
        show_error(f"{file} is already there", "name another file: `canvasc init FILE`")
        sys.exit(1)
    show_status("Created", f"{file}. Next: canvasc build {shlex.quote(str(file))}")
