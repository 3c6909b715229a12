"""Imports the package that a path stands for, and builds it first if that is a canvas.

ADK takes a second to import, so it is imported only once the canvas has compiled.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..compiler import manifest
from ..compiler.diagnostics import Code
from ..compiler.limits import MAX_MANIFEST_BYTES, MAX_MANIFEST_VALUES
from ..diagram import Picture
from ..errors import CannotRun, TargetAlreadyChosen
from .environment import read_environment
from .files import CanvasFile, read_at_most, shortened
from .reporting import CompileError, Reporter
from .scratch import ScratchFolder

if TYPE_CHECKING:
    from ..compiler.analysis import Analysis
    from ..run.mock.script import Script, Scriptable
    from ..run.package.loaded import LoadedPackage

# A run may have begun before these checks existed, and its code is sound without them.
_TOLERATED_ON_RESUME = (Code.MISSING_CASE, Code.MISSING_FILES, Code.LITERAL_API_KEY)


class LoadedSource(NamedTuple):
    package: "LoadedPackage"
    # The canvas's diagram. It is None if the source was a package.
    picture: Picture | None
    # These are what the compiler knows of the canvas, and are also None for a package.
    analysis: "Analysis | None"
    outline: dict[str, Any] | None


@contextmanager
def loaded(
    source: Path,
    target: str | None,
    reporter: Reporter,
    *,
    is_resumed: bool = False,
    is_embedded: bool = False,
    node: str | None = None,
) -> Iterator[LoadedSource]:
    """Loads a canvas, a package's folder or its `agent.py`, with the nearest `.env`.

    When the block ends the package is unloaded, and a canvas's is deleted. With
    `is_embedded` the process is somebody else's program, whose tracing is left alone.
    With a `node`, the package has only that node of the canvas.
    """
    if not source.exists():
        hint = "put it back, or start a new run"
        raise CannotRun(f"{source} is no longer there", hint)
    with ExitStack() as stack:
        if source.is_dir() or source.name == "agent.py":
            if target:
                raise TargetAlreadyChosen("a package has its target already")
            folder = source if source.is_dir() else source.parent
            picture, analysis, outline = None, None, None
            _check_manifest_size(folder / manifest.FILE_NAME)
        else:
            scratch = stack.enter_context(ScratchFolder())
            analysis = checked_canvas(source, target, reporter, is_resumed, node)
            folder, picture, outline = _build(analysis, scratch)

        from ..run.package.loaded import LoadedPackage
        from .telemetry import export_traces_if_asked

        read_environment(source)
        if not is_embedded:
            export_traces_if_asked(reporter)
        package = stack.enter_context(LoadedPackage(Path(os.path.abspath(folder))))
        yield LoadedSource(package, picture, analysis, outline)


def read_replies(path: Path, nodes: "Scriptable", reporter: Reporter) -> "Script":
    file = CanvasFile(shortened(path))
    return parse_replies(file.read(), file.name, nodes, reporter)


def parse_replies(
    data: bytes, file_name: str, nodes: "Scriptable", reporter: Reporter
) -> "Script":
    """Returns scripted replies, once they have been checked against these nodes."""
    from ..run.mock.script import read_script

    script, faults = read_script(data, file_name, nodes)
    reporter.diagnostics(faults, file_name)
    if faults:
        raise CompileError(f"{file_name}: {faults[0].message}", faults, file_name)
    return script


def _check_manifest_size(file: Path) -> None:
    """A package reads its manifest as it is imported, whatever the size."""
    if file.is_file() and manifest.is_too_large(read_at_most(file, MAX_MANIFEST_BYTES)):
        limits = f"{MAX_MANIFEST_BYTES >> 20} MB or {MAX_MANIFEST_VALUES:,} values"
        hint = "write it again with `canvasc build --force`"
        raise CannotRun(f"{file} is over {limits}", hint)


def checked_canvas(
    canvas: Path,
    target: str | None,
    reporter: Reporter,
    is_resumed: bool = False,
    node: str | None = None,
) -> "Analysis":
    """Returns the analysis of a canvas, or of one `node` of it, unless that has errors."""
    from ..compiler.single_node import NoSuchNode

    file = CanvasFile(shortened(canvas))
    tolerated = _TOLERATED_ON_RESUME if is_resumed else ()
    try:
        found, analysis = file.check(target, tolerated, node=node)
    except NoSuchNode as fault:
        raise CannotRun(*fault.args) from None
    reporter.diagnostics(found, file.name)
    if not analysis:
        raise CompileError.in_canvas(found, file.name)
    return analysis


def _build(analysis: "Analysis", output: Path) -> tuple[Path, Picture, dict[str, Any]]:
    """Returns the folder of the canvas's package, and the canvas's diagram and outline."""
    from ..compiler.diagram import picture_of
    from ..compiler.emit.package import emit_package
    from ..compiler.lower.module import lower
    from ..compiler.outline import outline_of
    from .building.package_folder import write_package

    module = lower(analysis)
    folder = write_package(emit_package(module, None), output)
    return folder, picture_of(analysis), outline_of(analysis, module)
