"""`canvasc init`: writes a starter canvas."""

import json
import shlex
import sys
from pathlib import Path

import click

from ..compiler.emit.layout import filled
from ..service.files import new_canvas_name
from .terminal import show_error, show_status


@click.command()
@click.argument("file", default="canvas.json", type=click.Path(path_type=Path))
def init(file: Path) -> None:
    """Write a starter canvas to FILE (canvas.json)."""
    if file.is_dir():
        file /= "canvas.json"
    elif not file.suffix:
        file = file.with_suffix(".json")
    text = filled("starter.json", name=json.dumps(new_canvas_name(file)))
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("x", encoding="utf-8", newline="\n") as starter:
            starter.write(text)
    except FileExistsError:
        show_error(f"{file} is already there", "name another file: `canvasc init FILE`")
        sys.exit(1)
    show_status("Created", f"{file}. Next: canvasc build {shlex.quote(str(file))}")
