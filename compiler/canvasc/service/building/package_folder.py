"""Plans what a build would change in a package's folder, and carries that plan out.

Only files that the folder's manifest lists are ever replaced or removed, and only
while they are as they were written. Everything else is the user's.
"""

import json
import os
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...compiler import fingerprints, manifest
from ...compiler.emit.package import GIT_FILES, Package
from ...compiler.fingerprints import Fingerprint, normalised
from ...compiler.limits import MAX_MANIFEST_BYTES
from ...compiler.manifest import STAGING_FOLDER, Manifest
from ...compiler.user_code.file_patterns import is_env_file
from ..files import read_at_most
from .merge_conflicts import versions_of

_EDITED = "has been edited since it was generated"
_NOT_OURS = "is in the way, and canvasc did not write it"


class Change(NamedTuple):
    path: Path
    # `old` is None if the file is not there, and `new` if it is to be removed.
    old: bytes | None
    new: bytes | None


class Plan(NamedTuple):
    changes: list[Change]
    # Each says what the changes would lose. A forced build goes ahead regardless.
    obstacles: list[str]
    # These files and links have to go first, as a folder is needed in their place.
    blockers: list[Path]


def stored_manifests(folder: Path) -> list[Manifest]:
    """Returns every manifest that may describe the files in the folder.

    There is one for each side of a merge conflict, and one for each build that was killed.
    """
    files = [
        folder / manifest.FILE_NAME,
        *sorted(folder.glob(f"{STAGING_FOLDER}/*.json")),
    ]
    return [stored for file in files for stored in _manifests_in(_content(file) or b"")]


def plan(package: Package, folder: Path) -> Plan:
    """Compares the package with the folder, and changes nothing."""
    recorded: dict[str, list[Fingerprint]] = defaultdict(list)
    for stored in stored_manifests(folder):
        for name, fingerprint in stored.files.items():
            recorded[name].append(fingerprint)
    contents = package.contents()
    unwanted = sorted(recorded.keys() - contents.keys())
    leftovers = {folder / name: name for name in unwanted if _is_inside(name, folder)}
    blockers = [
        path
        for path in _folders(folder, contents)
        if _is_blocked(path, folder) and path not in leftovers
    ]
    obstacles = [f"{path} is in the way, and is not a folder" for path in blockers]
    changes = []
    for name in (*leftovers.values(), *contents):
        path, new = folder / name, contents.get(name)
        if any(map(path.is_relative_to, blockers)) or not os.path.lexists(path):
            changes.append(Change(path, None, new))
            continue
        old = _content(path)
        # A step may depend on a data file's line endings.
        if old == new or (old and name in package.files and normalised(old) == new):
            continue
        if old is None:
            loss = None if _holds_only(path, leftovers) else _NOT_OURS
        elif name == manifest.FILE_NAME:
            loss = _loss_in_manifest(old)
        else:
            loss = _loss_in(name, old, new, recorded[name])
        if loss and name in GIT_FILES:
            # These are only defaults, which give way to the user's own.
            continue
        changes.append(Change(path, old, new))
        if loss:
            obstacles.append(f"{path} {loss}")
    return Plan(changes, obstacles, blockers)


def carry_out(plan: Plan, folder: Path) -> None:
    """Changes the folder so that a kill at any moment does no harm.

    All new files are written aside first, and then each is moved into place whole. The
    new manifest waits beside them, so the next build knows both the old and the new files.
    """
    for blocker in plan.blockers:
        blocker.unlink(missing_ok=True)
    staging = folder / STAGING_FOLDER
    drafts = _staged([c for c in plan.changes if c.new is not None], staging)
    for path, _, new in plan.changes:
        if new is None:
            _remove(path, folder)
    # The manifest goes last.
    for path in sorted(drafts, key=lambda path: path == folder / manifest.FILE_NAME):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        drafts[path].replace(path)
    shutil.rmtree(staging, ignore_errors=True)
    # A killed build of an earlier canvasc has left its drafts beside their files.
    for pattern in ("", "_shim/", "user_code/**/", "servers/**/"):
        for draft in folder.glob(f"{pattern}.*.new"):
            if re.fullmatch(r"\..+\.(py|txt|json)\.\d+\.new", draft.name):
                draft.unlink()


def write_package(package: Package, output: Path) -> Path:
    """Writes a package below a folder that holds nothing of the user's. Returns its folder."""
    folder = output / package.name
    carry_out(plan(package, folder), folder)
    return folder


@contextmanager
def locked(output: Path) -> Iterator[None]:
    """Makes the builds into one output folder take turns. A killed one's lock goes with it."""
    output.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(output, os.O_RDONLY)
    try:
        # Some network file systems cannot lock a folder.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _staged(changes: list[Change], staging: Path) -> dict[Path, Path]:
    """Writes a draft of each file, and returns the drafts by the path that each is for."""
    scratch, drafts = staging / "drafts", {}
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        for number, (path, _, new) in enumerate(changes):
            scratch.mkdir(parents=True, exist_ok=True)
            draft = scratch / f"{number}-{path.name[-40:]}"
            draft.write_bytes(new or b"")
            drafts[path] = draft
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):
            staging.rmdir()
            staging.parent.rmdir()
        raise
    path = staging.with_name(manifest.FILE_NAME)
    if new_manifest := drafts.get(path):
        name = f"{fingerprints.of_file(new_manifest.read_bytes())}.json"
        drafts[path] = new_manifest.replace(staging / name)
    return drafts


def _loss_in(
    name: str, old: bytes, new: bytes | None, recorded: list[Fingerprint]
) -> str | None:
    """Says what replacing this file would lose, if anything."""

    def is_generated(content: bytes) -> bool:
        if new is not None and normalised(content) == normalised(new):
            return True
        return any(fingerprints.describes(mark, name, content) for mark in recorded)

    if is_generated(old) or all(map(is_generated, versions_of(old))):
        return None
    return _EDITED if recorded else _NOT_OURS


def _loss_in_manifest(old: bytes) -> str | None:
    if not _manifests_in(old):
        return _NOT_OURS
    with suppress(ValueError):
        if json.loads(old).keys() - manifest.FIELDS:
            return _EDITED
    return None


def _manifests_in(content: bytes) -> list[Manifest]:
    if manifest.is_too_large(content):
        return []
    found = (
        manifest.loads(version) or manifest.loads(_salvaged(version))
        for version in versions_of(content)
    )
    return [stored for stored in found if stored]


def _salvaged(text: bytes) -> bytes:
    """Returns a manifest's owner and files as JSON, after a merge has broken that.

    A merge takes whole lines, which may leave a comma or a bracket too few or too many.
    """
    text = re.sub(rb'(?s)\n  "nodes": .*(?=\n  "files": )', b'\n  "nodes": {}', text)
    text = re.sub(rb",(?=\s*\n)", b"", text.strip())
    return re.sub(rb"(?<=[^\s\[{])(?=\s*\n\s*[^\s\]}])", b",", text)


def _content(path: Path) -> bytes | None:
    return read_at_most(path, MAX_MANIFEST_BYTES) if os.path.isfile(path) else None


def _is_inside(name: str, folder: Path) -> bool:
    """Says whether a name from a manifest, which anyone can edit, is a file of the package."""
    path = folder / name
    if Path(name).anchor or is_env_file(path.name) or not os.path.isfile(path):
        return False
    return path.resolve() == folder.parent.resolve() / folder.name / name


def _holds_only(path: Path, files: Collection[Path]) -> bool:
    """Says whether it is a folder that removing these files would leave empty."""
    inside = (item for item in path.rglob("*") if not item.is_dir())
    return path.is_dir() and not path.is_symlink() and all(i in files for i in inside)


def _folders(folder: Path, names: Collection[str]) -> Iterator[Path]:
    """Returns the folders that writing these files needs, the outer ones first."""
    names = [*names, f"{STAGING_FOLDER}/drafts"]
    parents = {parent for name in names for parent in PurePosixPath(name).parents}
    return (folder / parent for parent in sorted(parents))


def _is_blocked(path: Path, folder: Path) -> bool:
    """Says whether a file or a link is where a folder is needed. A link would lead outside."""
    is_behind_link = any(
        p.is_symlink() for p in path.parents if p.is_relative_to(folder)
    )
    return not is_behind_link and (path.is_symlink() or path.is_file())


def _remove(path: Path, folder: Path) -> None:
    """Removes the file, and the folders inside `folder` that this leaves empty."""
    path.unlink(missing_ok=True)
    with suppress(OSError):
        for parent in path.relative_to(folder).parents[:-1]:
            (folder / parent).rmdir()
