"""`canvasc import`."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from ..compiler import json_layout
from ..importers import CannotImport, import_source
from ..service.files import CanvasFile, replace_file
from .terminal import show_diagnostics, show_error, show_remark, show_status


def import_project(source: str, output: Path | None, force: bool) -> int:
    try:
        if output:
            _check_is_free(output, force)
        # What a project's Python prints while it is imported is not our output.
        with redirect_stdout(sys.stderr):
            result = import_source(source, output.parent if output else Path())
        output = output or Path(f"{result.canvas['name']}.json")
        _check_is_free(output, force)
        for name in result.files:
            _check_is_free(output.parent / name, force)
    except CannotImport as fault:
        show_error(*fault.args)
        return 1
    canvas, remarks = result.canvas, result.notes
    for name, text in result.files.items():
        replace_file(output.parent / name, text)
    replace_file(output, json_layout.dumps(canvas))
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
