"""Finds the export of a workflow that is used as a tool, and imports it as a subflow.

A tool's id means nothing outside its Dify, so the export is known by its file's name or its
app's name, either of which has to be the tool's.
"""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from ....compiler.lower.names import identifier
from ...result import CannotImport, Json
from ..converter import Converter
from ..fields import as_object, as_text
from .uses import ToolUse

# An export begins with this field, which may hold an icon.
_ABOUT = re.compile(r"^app:.*\n(?:[ \t].*\n|\n)+", re.MULTILINE)
_HEAD_BYTES = 20_000


class Subflow(NamedTuple):
    path: str
    inputs: Json


def subflow_for(converter: Converter, use: ToolUse) -> Subflow | None:
    """Imports the tool's workflow once, or returns None if its export is not there."""
    made, key = converter.context.shared, ("subflow", use.identity)
    if key not in made:
        export = _export_of(converter, use)
        made[key] = _imported(converter, export) if export else None
    subflow: Subflow | None = made[key]
    return subflow


def _export_of(converter: Converter, use: ToolUse) -> Path | None:
    context = converter.context
    if "exports" not in context.shared:
        files = sorted(context.app.path.parent.glob("*.y*ml"))
        context.shared["exports"] = {path: _workflow_name(path) for path in files}
    # A workflow that calls itself, even through others, cannot be a subflow.
    callers = {path.resolve() for path in (*context.callers, context.app.path)}
    exports = {
        path: name
        for path, name in context.shared["exports"].items()
        if name and path.resolve() not in callers
    }
    wanted = {use.name, use.label, use.provider_label}
    by_file = [path for path in exports if path.stem in wanted]
    found = by_file or [path for path, name in exports.items() if name in wanted]
    return found[0] if len(found) == 1 else None


def _workflow_name(path: Path) -> str:
    """Returns the name of the app in a file, if it is a workflow, and reads little of it."""
    with suppress(OSError, yaml.YAMLError, ValueError, RecursionError):
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        text = head.decode(json.detect_encoding(head), "replace")
        if found := _ABOUT.search("\n".join(text.splitlines()) + "\n"):
            about = as_object(yaml.safe_load(found[0]).get("app"))
            if about.get("mode") == "workflow":
                return as_text(about.get("name")).strip() or path.stem
    return ""


def _imported(converter: Converter, export: Path) -> Subflow | None:
    builder, context = converter.builder, converter.context
    try:
        result = context.import_tool(export)
    except CannotImport as fault:
        converter.note("to do", f"its workflow cannot be imported: {fault.args[0]}")
        return None
    name = result.canvas["name"]
    folder = (
        f"{converter.steps.stem}_tools/{identifier(export.stem, name, start='tool_')}"
    )
    path = builder.add_subflow(folder, result)
    converter.note("differs", f"it runs the workflow that was found in `{export.name}`")
    return Subflow(path, as_object(result.canvas.get("inputs")))
