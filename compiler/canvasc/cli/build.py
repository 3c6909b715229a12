"""`canvasc build`: compiling canvases, and writing or comparing their packages."""

import difflib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import click

from ..compiler.emit.package import Package
from ..compiler.fingerprints import is_binary, normalised
from ..service.building.ownership import orphans, other_owner
from ..service.building.package_folder import (
    Change,
    Plan,
    carry_out,
    locked,
    plan,
    stored_manifests,
)
from ..service.files import CanvasFile, Stamps
from .annotations import annotation
from .terminal import show_diagnostics, show_error, show_remark, show_status

_ORPHAN = "no canvas builds this package any more"
_ORPHAN_HINT = "delete the folder. If its canvas is outside the project, name that too"


class Builder:
    def __init__(
        self,
        output: Path,
        force: bool,
        timestamp: bool,
        target: str | None,
        annotates: bool = False,
    ) -> None:
        self._target, self._annotates = target, annotates
        self._output, self._force, self._timestamp = output, force, timestamp
        # The files that each canvas's last build depended on.
        self.inputs: dict[Path, Stamps] = {}
        self._owners: dict[str, Path] = {}
        # The folders that this builder has filled, which it need not ask the owner of.
        self._written: set[tuple[Path, Path]] = set()

    def build(self, canvases: Sequence[Path]) -> bool:
        """Whether all were built. One canvas's faults do not hold up the others."""
        results = [self.build_one(path) for path in canvases]
        # They are not removed, as they may hold a `.env` and conversations.
        for folder in orphans(self._output, canvases, self._owners):
            show_remark("warning", str(folder), f"{_ORPHAN}: {_ORPHAN_HINT}")
        return all(results)

    def verify(self, canvases: Sequence[Path]) -> bool:
        """Whether a build would change nothing, and every package still has its canvas."""
        results = [self._verify(path) for path in canvases]
        left_over = orphans(self._output, canvases, self._owners)
        for folder in left_over:
            message = f"{folder} is left over: {_ORPHAN}"
            self._show_stale(message, _ORPHAN_HINT, folder / "agent.py")
        return all(results) and not left_over

    def build_one(self, path: Path) -> bool:
        now = (
            datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            if self._timestamp
            else None
        )
        if not (package := self._compile(path, now)):
            return False
        folder = self._output / package.name
        with locked(self._output):
            steps = self._plan(path, package, folder)
            if steps.obstacles and not self._force:
                *others, last = steps.obstacles
                for obstacle in others:
                    show_error(obstacle)
                hint = (
                    "nothing was written. Use another `-o`, or `--force` to overwrite"
                )
                show_error(last, hint)
                return False
            carry_out(steps, folder)
        self._written.add((path, folder))
        show_status(
            "Built" if steps.changes else "Unchanged",
            f"{folder} from {path} (target {package.target})",
        )
        return True

    def forget(self, path: Path) -> None:
        """Frees the name of a canvas's package, for a canvas that has gone or changed."""
        self._owners = {n: p for n, p in self._owners.items() if p != path}

    def _plan(self, path: Path, package: Package, folder: Path) -> Plan:
        steps = plan(package, folder)
        if self._force or not steps.changes or (path, folder) in self._written:
            return steps
        owner = other_owner(path, package, folder, self._target)
        return steps._replace(obstacles=[owner]) if owner else steps

    def _verify(self, path: Path) -> bool:
        if not (package := self._compile(path, None)):
            return False
        folder = self._output / package.name
        # The time of the last build is no reason to call its output stale.
        if (stored := stored_manifests(folder)) and (then := stored[0].timestamp):
            package = self._compile(path, then, quietly=True) or package
        changes, obstacles, _ = self._plan(path, package, folder)
        changes = [change for change in changes if not _is_of_line_endings(change)]
        if not changes:
            show_status("Up to date", str(folder))
            return True
        for change in changes:
            click.echo(_diff(change).encode(errors="replace"), nl=False)
        for name, old, new in changes:
            state = (
                "missing" if old is None else "left over" if new is None else "stale"
            )
            show_error(f"{name} is {state}")
        hint = "run the same command without `--check`"
        if obstacles:
            hint = f"{obstacles[0]}; `canvasc build --force` overwrites it"
        self._show_stale(f"{folder} is not what {path} builds", hint, path)
        return False

    def _show_stale(self, message: str, hint: str, file: Path) -> None:
        show_error(message, hint)
        if self._annotates:
            text = f"{message}\nhelp: {hint}"
            click.echo(annotation("error", text, file=file, title="Stale output"))

    def _compile(
        self, path: Path, timestamp: str | None, quietly: bool = False
    ) -> Package | None:
        file = CanvasFile(path)
        self.inputs[path] = file.inputs
        found, package = file.compile(timestamp, self._target)
        if not quietly:
            show_diagnostics(found, file.name, self._annotates)
        if not package:
            return None
        self.forget(path)
        if (owner := self._owners.setdefault(package.name, path)) != path:
            message = f"{owner} and {path} would both be built as `{package.name}`"
            show_error(message, "give one of them another `name`")
            return None
        return package


def _is_of_line_endings(change: Change) -> bool:
    """A checkout may give a data file other line endings than its copy."""
    _, old, new = change
    return old is not None and new is not None and normalised(old) == normalised(new)


def _diff(change: Change) -> str:
    """Empty for a missing or a binary file, whose content would say no more than its name."""
    if change.old is None or is_binary(change.old + (change.new or b"")):
        return ""
    old, new = (
        (content or b"").decode("utf-8", "replace").splitlines()
        for content in (change.old, change.new)
    )
    names = f"{change.path} (on disk)", f"{change.path} (from the canvas)"
    return "".join(
        f"{line}\n" for line in difflib.unified_diff(old, new, *names, lineterm="")
    )
