"""Imports SOURCE as the file CANVAS, and prints a report as JSON. The studio's server runs this."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from ....compiler.diagnostics import Code
from ....errors import CanvascError
from ....importers.adk import is_yaml_project
from ....importers.dify import is_dify_app
from ....importers.report.note_groups import summary_of
from ....service.importing import read_project
from ....service.reporting import counted


def _report(source: str, canvas: Path) -> dict[str, Any]:
    try:
        imported = read_project(source, canvas)
        imported.save(force=False)
    except CanvascError as failure:
        fault = _with_hint(failure.message, failure.hint)
        # Any YAML that is not Dify's is read as ADK's, which the message would not explain.
        if is_yaml_project(source) and not is_dify_app(source):
            fault = f"It cannot be read as a Dify app or as an ADK agent. {fault}"
        return {"fault": fault}
    notes = [
        {"kind": "to do", "text": _with_hint(found.message, found.hint)}
        for found in imported.diagnostics
        if found.code == Code.OPEN_WORK
    ]
    if imported.errors:
        text = f"Mend {counted(imported.errors, 'error')} in the list below the board"
        notes.append({"kind": "to do", "text": text})
    notes += ({"kind": n.kind, "text": n.text} for n in summary_of(imported.notes))
    return {"files": [*imported.files], "notes": notes, "variables": imported.variables}


def _with_hint(message: str, hint: str) -> str:
    return f"{message}. {hint[0].upper()}{hint[1:]}" if hint else message


def main() -> None:
    source, canvas = sys.argv[1:]
    # What a project's Python prints goes to the terminal, and not into the report.
    with open(os.dup(1), "w", encoding="utf-8") as output:
        os.dup2(2, 1)
        json.dump(_report(source, Path(canvas)), output)
    # A thread that the project has started must not keep the page waiting.
    os._exit(0)


if __name__ == "__main__":
    main()
