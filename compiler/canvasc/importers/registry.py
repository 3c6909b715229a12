"""The list of importers, and the function that picks the right one for a source."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..compiler.canvas import json_text
from ..compiler.canvas.other_formats import other_format_of
from ..compiler.limits import MAX_BYTES
from . import adk, dify, flowise
from .result import CannotImport, ImportResult
from .secrets.patterns import without_secrets


class Importer(NamedTuple):
    """One kind of source that can be imported."""

    # Tells whether a source is of this kind. It must run nothing of the source's.
    recognises: Callable[[str], bool]
    # Converts the source, given the folder in which the canvas will be saved.
    convert: Callable[[str, Path], ImportResult]


# The first that recognises a source imports it. ADK's YAML has no mark of its own, and takes
# every folder and YAML file, so a format that is told by its content goes before it.
IMPORTERS = (
    Importer(dify.is_dify_app, dify.import_app),
    Importer(flowise.is_agentflow, flowise.import_flow),
    Importer(adk.is_yaml_project, adk.import_yaml),
    Importer(adk.is_python_project, adk.import_python),
)


def import_source(source: str, folder: Path) -> ImportResult:
    """Converts a workflow to a canvas that is to be saved in `folder`.

    `source` is a path or a `package.module:name`. The canvas names the source's Python by
    paths from `folder`, which need not exist yet. This writes and prints nothing, but a
    source in Python is imported, which runs its code.

    Raises CannotImport, with no secret in its message, if there can be no canvas.
    """
    try:
        _refuse_other_formats(Path(source))
        for importer in IMPORTERS:
            if importer.recognises(source):
                return importer.convert(source, folder)
        if os.path.isfile(source):
            raise CannotImport(
                f"{source} is not a Dify app, a Flowise Agentflow or an ADK project"
            )
        raise CannotImport(
            f"`{source}` is no folder, YAML file, Python file or `package.module:name`"
        )
    except CannotImport as error:
        raise CannotImport(*map(without_secrets, error.args)) from None


def _refuse_other_formats(path: Path) -> None:
    if not os.path.isfile(path) or path.suffix == ".py":
        return
    with path.open("rb") as file:
        other = other_format_of(json_text.decode(file.read(MAX_BYTES), []))
    if other and not other.can_be_imported:
        raise CannotImport(f"{path} is {other.title}, which canvasc does not read")
