"""Builds canvases into one output folder, or compares them with what is there.

A build never loses a hand edit, a file of the user's or another canvas's package,
unless it is forced.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ...compiler.diagnostics.located import LocatedDiagnostic
from ...compiler.emit.package import Package
from ...compiler.fingerprints import normalised
from ...errors import BuildRefused, CanvascError
from ..files import CanvasFile, Stamps
from ..reporting import SILENT, CompileError, Reporter
from .ownership import orphans, other_owner
from .package_folder import Change, Plan, carry_out, locked, plan, stored_manifests


class Build(NamedTuple):
    """This says what a build has changed, or what it would change."""

    package: Package
    warnings: list[LocatedDiagnostic]
    folder: Path
    changes: list[Change]
    # What the changes would lose, or have lost under `force`.
    obstacles: list[str]


class Builder:
    """It remembers what it has built, and so notices two canvases with one name."""

    def __init__(
        self,
        output: Path,
        *,
        target: str | None = None,
        force: bool = False,
        timestamp: bool = False,
        reporter: Reporter = SILENT,
    ) -> None:
        self._output, self._target, self._reporter = output, target, reporter
        self._force, self._timestamp = force, timestamp
        # The files that each canvas's last build depended on.
        self.inputs: dict[Path, Stamps] = {}
        # The canvas of each package, by the package's name.
        self._canvases: dict[str, Path] = {}
        # Each canvas with the folder that it was written to, whose owner is thus known.
        self._written: set[tuple[Path, Path]] = set()

    def build(self, canvas: Path) -> Build:
        """Writes the canvas's package. If that raises, the folder is as it was."""
        now = None
        if self._timestamp:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        package, warnings = self._compile(canvas, now, self._reporter)
        folder = self._output / package.name
        with locked(self._output):
            planned = self._plan(canvas, package, folder)
            if planned.obstacles and not self._force:
                raise BuildRefused(planned.obstacles)
            carry_out(planned, folder)
        self._written.add((canvas, folder))
        return Build(package, warnings, folder, planned.changes, planned.obstacles)

    def compare(self, canvas: Path) -> Build:
        """Returns what a build would change, and writes nothing."""
        package, warnings = self._compile(canvas, None, self._reporter)
        folder = self._output / package.name
        # The time of the last build is no reason to call its output stale.
        stored = stored_manifests(folder)
        if stored and stored[0].timestamp:
            package, _ = self._compile(canvas, stored[0].timestamp, SILENT)
        planned = self._plan(canvas, package, folder)
        changes = [c for c in planned.changes if not _is_of_line_endings(c)]
        return Build(package, warnings, folder, changes, planned.obstacles)

    def orphans(self, canvases: Sequence[Path]) -> list[Path]:
        """Returns the packages in the output that no canvas of the project builds."""
        return orphans(self._output, canvases, self._canvases)

    def forget(self, canvas: Path) -> None:
        """Frees the name of a canvas's package, as the canvas has gone or changed."""
        self._canvases = {
            name: path for name, path in self._canvases.items() if path != canvas
        }

    def _plan(self, canvas: Path, package: Package, folder: Path) -> Plan:
        planned = plan(package, folder)
        if self._force or not planned.changes or (canvas, folder) in self._written:
            return planned
        owner = other_owner(canvas, package, folder, self._target)
        return planned._replace(obstacles=[owner]) if owner else planned

    def _compile(
        self, canvas: Path, timestamp: str | None, reporter: Reporter
    ) -> tuple[Package, list[LocatedDiagnostic]]:
        file = CanvasFile(canvas)
        self.inputs[canvas] = file.inputs
        found, package = file.compile(timestamp, self._target)
        reporter.diagnostics(found, file.name)
        if not package:
            raise CompileError.in_canvas(found, file.name)
        self.forget(canvas)
        owner = self._canvases.setdefault(package.name, canvas)
        if owner != canvas:
            raise CanvascError(
                f"{owner} and {canvas} would both be built as `{package.name}`",
                "give one of them another `name`",
            )
        return package, found


def _is_of_line_endings(change: Change) -> bool:
    """A checkout may give a data file other line endings than its copy has."""
    _, old, new = change
    return old is not None and new is not None and normalised(old) == normalised(new)
