"""The functions of the public API, which `canvasc` exports.

They call what the commands call, and give results whose types hide the compiler's own.
"""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from ..compiler.diagnostics.located import LocatedDiagnostic
from .files import CanvasFile
from .reporting import CompileError, Diagnostic

if TYPE_CHECKING:
    from ..importers import ImportNote
    from .loaded_workflow import LoadedWorkflow

StrPath = str | os.PathLike[str]
# A canvas is given by its path, as JSON data, or as the bytes of its file.
Canvas = StrPath | Mapping[str, Any] | bytes
Target = Literal["agents", "workflow"]


@dataclass(frozen=True)
class CompiledPackage:
    """A generated package, in memory."""

    # This is the name by which it is imported, and that of its folder.
    name: str
    target: str
    # Both have POSIX paths in the package's folder. `data` has the canvas's `files`.
    files: dict[str, str] = field(repr=False)
    data: dict[str, bytes] = field(repr=False)
    warnings: list[Diagnostic]


@dataclass(frozen=True)
class BuiltPackage:
    """A generated package on disk. It can be used as the path of its folder."""

    name: str
    target: str
    folder: Path
    # The files that were written or removed. There are none if it was up to date.
    changed: list[Path] = field(repr=False)
    warnings: list[Diagnostic]

    def __fspath__(self) -> str:
        return str(self.folder)


@dataclass(frozen=True)
class ImportedWorkflow:
    """A canvas that was drawn from another tool's project."""

    canvas: dict[str, Any] = field(repr=False)
    # These texts belong beside the canvas, by their paths from its folder.
    files: dict[str, str] = field(repr=False)
    # Each has a `kind`, a `place` and a `text`, about something that was not kept as it was.
    notes: "list[ImportNote]"
    # The canvas may have errors to mend, and is returned and saved all the same.
    diagnostics: list[Diagnostic]
    # It is None if the canvas has not been saved.
    path: Path | None


def check(
    canvas: Canvas,
    *,
    target: Target | None = None,
    folder: StrPath | None = None,
    advice: bool = False,
) -> list[Diagnostic]:
    """Returns the canvas's errors and warnings, in file order. It runs none of its code.

    A canvas that is not given by its path finds its step files and subflows in `folder`,
    which is by default the current one. With `advice`, a valid canvas's advice follows.
    """
    file, data = _file_of(canvas, folder)
    found, analysis = file.check(_checked_target(target), unsaved=data)
    if advice and analysis:
        found += file.advice(analysis)
    return _public(found)


def compile(
    canvas: Canvas, *, target: Target | None = None, folder: StrPath | None = None
) -> CompiledPackage:
    """Returns the canvas's package, and writes nothing. Raises CompileError for errors.

    It takes the same arguments as `check`.
    """
    file, data = _file_of(canvas, folder)
    found, package = file.compile(target=_checked_target(target), unsaved=data)
    if not package:
        raise CompileError.in_canvas(found, file.name)
    return CompiledPackage(
        package.name,
        package.manifest.target,
        package.files,
        package.data,
        _public(found),
    )


def build(
    canvas: StrPath,
    output: StrPath = "generated",
    *,
    target: Target | None = None,
    force: bool = False,
    timestamp: bool = False,
) -> BuiltPackage:
    """Writes the canvas's package to `output/NAME`, as `canvasc build` does.

    It raises CompileError for errors. Unless it is forced, it raises BuildRefused rather
    than replace an edited file, a file of the user's or another canvas's package.
    """
    from .building.builder import Builder

    builder = Builder(
        Path(output), target=_checked_target(target), force=force, timestamp=timestamp
    )
    built = builder.build(_path_of(canvas))
    return BuiltPackage(
        built.package.name,
        built.package.manifest.target,
        built.folder,
        [change.path for change in built.changes],
        _public(built.warnings),
    )


def load(
    source: StrPath,
    *,
    mock: bool = False,
    model: str | None = None,
    replies: StrPath | Mapping[str, Sequence[Any]] | None = None,
    allow_network: bool = False,
    target: Target | None = None,
) -> "LoadedWorkflow":
    """Imports a canvas's package or an agent's folder, ready to be run.

    The options mean what they do for `canvasc run`. They hold for this workflow alone,
    and for its `root_agent` under any Runner.
    """
    if mock and model:
        raise ValueError("a mock calls no model: give `mock` or `model`, not both")
    if not isinstance(replies, str | os.PathLike | Mapping | None):
        raise TypeError("`replies` is a path, or a dict of replies by node id")
    path = _path_of(source)
    # A missing file raises here, before ADK is imported, as it does in the other functions.
    path.stat()
    from .loaded_workflow import LoadedWorkflow

    return LoadedWorkflow(
        path,
        target=_checked_target(target),
        mock=mock,
        model=model,
        replies=Path(replies) if isinstance(replies, str | os.PathLike) else replies,
        offline=mock and not allow_network,
    )


def import_workflow(
    source: StrPath, output: StrPath | None = None, *, force: bool = False
) -> ImportedWorkflow:
    """Draws another tool's project as a canvas, and saves it if `output` is given.

    A Python source is imported, which runs its code. The canvas's references are from
    the folder of `output`, or else from the current one.
    """
    from .importing import read_project

    saved_in = None if output is None else Path(output)
    imported = read_project(os.fspath(source), saved_in, force)
    if saved_in:
        imported.save(force)
    diagnostics, notes = _public(imported.diagnostics), list(imported.notes)
    return ImportedWorkflow(
        imported.canvas, imported.files, notes, diagnostics, saved_in
    )


def _file_of(canvas: Canvas, folder: StrPath | None) -> tuple[CanvasFile, bytes | None]:
    """Returns the canvas's file, and its content if that is not to be read from disk."""
    if isinstance(canvas, Mapping):
        text = json.dumps(dict(canvas), indent=2, ensure_ascii=False)
        # Half of a surrogate pair is kept, for the compiler to report.
        canvas = text.encode(errors="surrogatepass")
    if isinstance(canvas, bytes):
        return CanvasFile(Path(folder or "", "canvas.json")), canvas
    if folder is not None:
        raise ValueError("`folder` is for a canvas that is given as a dict or as bytes")
    return CanvasFile(_path_of(canvas)), None


def _path_of(path: StrPath) -> Path:
    if not isinstance(path, str | os.PathLike):
        kind = type(path).__name__
        raise TypeError(f"this takes a path and not a {kind}: save the canvas first")
    looks_like_json = isinstance(path, str) and path.lstrip().startswith("{")
    if looks_like_json and not os.path.exists(path):
        raise ValueError("a str is taken as a path, and this one looks like JSON text")
    return Path(path)


def _checked_target(target: str | None) -> str | None:
    if target not in (None, *get_args(Target)):
        raise ValueError(f"the target is 'agents' or 'workflow', not {target!r}")
    return target


def _public(found: Iterable[LocatedDiagnostic]) -> list[Diagnostic]:
    return [Diagnostic.of(diagnostic) for diagnostic in found]
