"""The whole compiler as one pure function: check, lower, emit.

It touches no file and imports no ADK, so `build`, `build --check`, the studio and the tests
all get the same bytes from the same canvas.
"""

from typing import NamedTuple

from .analysis import Analysis
from .checking import check_canvas
from .diagnostics.located import LocatedDiagnostic
from .emit.package import Package, emit_package
from .lower.module import lower
from .user_code.data_files import ReadFile
from .user_code.file_patterns import ListFolder


class Compiled(NamedTuple):
    diagnostics: list[LocatedDiagnostic]
    # There is no package if there are errors.
    package: Package | None


def compile_canvas(
    data: bytes,
    file_name: str = "canvas.json",
    read_file: ReadFile = lambda path: None,
    timestamp: str | None = None,
    target: str | None = None,
    list_folder: ListFolder = lambda path: (),
) -> Compiled:
    """`read_file` and `list_folder` give what the canvas names, by its path from there."""
    diagnostics, analysis = check_canvas(
        data, file_name, read_file, target, list_folder
    )
    return Compiled(diagnostics, package_of(analysis, timestamp) if analysis else None)


def package_of(analysis: Analysis, timestamp: str | None = None) -> Package:
    return emit_package(lower(analysis), timestamp)
