"""Works out which canvas a package belongs to, and which packages have none.

A manifest names its canvas's file but not that file's folder, so that a canvas gives the
same bytes wherever it is built. The file is looked for in the project.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...compiler.diagnostics import code_span
from ...compiler.emit.package import Package
from ...compiler.lower.names import package_name
from ...compiler.manifest import Manifest
from ...compiler.user_code.file_patterns import is_tool_folder
from ..canvas_search import canvas_fields
from ..files import CanvasFile, shortened
from .package_folder import stored_manifests

# Each build that changes a package searches, so a large repository must not hold it up.
_MOST_FOLDERS = 2000


def other_owner(
    canvas: Path, package: Package, folder: Path, target: str | None = None
) -> str | None:
    """Says whose package the folder is, if it is not this canvas's."""
    if not (manifests := stored_manifests(folder)):
        return None
    own = [stored for stored in manifests if stored.has_owner_of(package.manifest)]
    if not own:
        owner = code_span(manifests[0].canvas_name)
        if manifests[0].canvas_id:
            owner += f" (id {code_span(manifests[0].canvas_id)})"
        return f"{folder} is the package of another canvas, {owner}"
    stored = next((m for m in own if m.canvas_file == canvas.name), own[0])
    for other in _namesakes(canvas, folder, stored):
        has_this_name = stored.canvas_file in ("", canvas.name)
        if has_this_name and _is_same_code(package, stored):
            return None
        if not has_this_name or _is_built_from(other, stored, target):
            return f"{folder} is the package of another canvas, {shortened(other)}"
        if _may_be_edited_owner(other, canvas, folder, stored):
            return (
                f"{folder} may be the package of {shortened(other)}, which has the "
                "same name and no id"
            )
    return None


def _is_built_from(canvas: Path, stored: Manifest, target: str | None) -> bool:
    package = CanvasFile(canvas).compile(stored.timestamp, target).package
    return _is_same_code(package, stored)


def _may_be_edited_owner(
    other: Path, canvas: Path, folder: Path, stored: Manifest
) -> bool:
    """Guesses the owner of a package that neither canvas builds as it stands.

    The owner must have been edited, so it is likely to be the newer file.
    """
    beside_other = other.parent / folder.parent.name / folder.name
    if stored.canvas_id or (
        beside_other.is_dir() and not beside_other.samefile(folder)
    ):
        return False
    # No canvas builds a package of an earlier release, edited or not.
    return not stored.canvas_file or other.stat().st_mtime > canvas.stat().st_mtime


def _namesakes(canvas: Path, folder: Path, stored: Manifest) -> Iterator[Path]:
    """Yields the project's other canvases that would be built into this folder."""
    for parent, names in islice(_project([canvas], folder.parent), _MOST_FOLDERS):
        for name in names:
            # The first format of the manifest has no file name.
            if stored.canvas_file not in ("", name):
                continue
            other = parent / name
            fields = _fields_of(other)
            if (
                fields is not None
                and not other.samefile(canvas)
                and _is_for(folder, stored, other, fields)
            ):
                yield other


def orphans(
    output: Path, canvases: Sequence[Path], built: Collection[str]
) -> list[Path]:
    """Returns the packages that no canvas of the project builds, apart from those just `built`."""
    folders = (path for path in sorted(output.glob("*/")) if path.name not in built)
    unclaimed = {
        folder: manifests[0]
        for folder in folders
        if (manifests := stored_manifests(folder))
    }
    found = (
        parent / name for parent, names in _project(canvases, output) for name in names
    )
    for file in chain(canvases, found):
        if not unclaimed:
            break
        if (fields := _fields_of(file)) is not None:
            unclaimed = {
                folder: stored
                for folder, stored in unclaimed.items()
                if not _is_for(folder, stored, file, fields)
            }
    return list(unclaimed)


def _project(
    canvases: Sequence[Path], output: Path
) -> Iterator[tuple[Path, list[str]]]:
    """Yields each folder with its JSON files, beginning beside the canvases.

    The project is the output's parent, the current folder or the git checkout, if that
    has a canvas and the output.
    """
    homes, output = [path.resolve().parent for path in canvases], output.resolve()
    checkouts = [folder for folder in output.parents if (folder / ".git").exists()]
    tops = [
        top
        for top in (output.parent, Path.cwd(), *checkouts[:1])
        if top != top.parent
        and output.is_relative_to(top)
        and any(home.is_relative_to(top) for home in homes)
    ]
    waiting = list(dict.fromkeys(homes + tops))
    starts = set(waiting)
    for folder in waiting:
        _, folders, files = next(os.walk(folder), ("", [], []))
        names = folders + files
        # A folder with a `.git` is another checkout, which has its own packages.
        if folder in starts or not (
            is_tool_folder(folder.name, names) or ".git" in names
        ):
            yield folder, sorted(name for name in files if name.endswith(".json"))
            inner = (folder / name for name in sorted(folders) if name[0] != ".")
            waiting += (p for p in inner if p not in starts and not p.is_symlink())


def _fields_of(file: Path) -> dict[str, Any] | None:
    try:
        return canvas_fields(file) if file.is_file() else None
    except OSError:
        return None


def _is_for(folder: Path, stored: Manifest, file: Path, fields: dict[str, Any]) -> bool:
    """Says whether the canvas in `file` would be built into the folder.

    A canvas whose name cannot be read at the moment is known by its file's name.
    """
    if name := fields.get("name"):
        return package_name(str(name)) == folder.name
    return file.name == stored.canvas_file


def _is_same_code(package: Package | None, stored: Manifest) -> bool:
    """Compares all but the shim, which changes with canvasc and not with the canvas."""
    return package is not None and all(
        stored.files.get(name) == fingerprint
        for name, fingerprint in package.manifest.files.items()
        if not name.startswith("_shim/")
    )
