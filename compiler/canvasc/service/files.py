"""Reads and writes a canvas and the files beside it, for a compiler that does no I/O."""

import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..compiler.limits import MAX_BYTES
from ..compiler.user_code.file_patterns import Entry, is_env_file

if TYPE_CHECKING:
    from ..compiler.analysis import Analysis
    from ..compiler.checking import Checked
    from ..compiler.diagnostics import Code
    from ..compiler.diagnostics.located import LocatedDiagnostic
    from ..compiler.pipeline import Compiled

TEST_SUFFIX = ".test.json"


class Stamp(NamedTuple):
    """A file's stamp changes when the file is edited or replaced."""

    size: int
    # In nanoseconds.
    changed_at: int
    inode: int


# A file that is not there has None.
Stamps = dict[Path, Stamp | None]


class CanvasFile:
    """A canvas on disk, which gives the compiler the files and folders around it."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        # Every file that the compiler has asked for, even a missing one, as it was then.
        self.inputs: Stamps = {path: stamp_of(path)}

    def read(self) -> bytes:
        return read_at_most(self.path)

    def read_beside(self, relative: str) -> bytes | None:
        path = self.path.parent / relative
        self.inputs.setdefault(path, stamp_of(path))
        return read_at_most(path) if os.path.isfile(path) else None

    def list_beside(self, relative: str) -> list[Entry]:
        folder = self.path.parent / relative
        self.inputs.setdefault(folder, stamp_of(folder))
        return list_folder(self.path.parent, relative)

    # These import the compiler only when they are called, as that takes a while.
    def check(
        self,
        target: str | None = None,
        tolerated: "Collection[Code]" = (),
        unsaved: bytes | None = None,
        node: str | None = None,
    ) -> "Checked":
        """Checks the file, or the `unsaved` content in its place, or only one `node` of it."""
        from ..compiler.checking import check_canvas

        return check_canvas(
            self.read() if unsaved is None else unsaved,
            self.name,
            self.read_beside,
            target,
            self.list_beside,
            tolerated,
            node,
        )

    def advice(self, analysis: "Analysis") -> "list[LocatedDiagnostic]":
        """Returns the advice for the analysis that `check` gave."""
        from ..compiler.checking import advice_for

        return advice_for(analysis, self.name)

    def compile(
        self,
        timestamp: str | None = None,
        target: str | None = None,
        unsaved: bytes | None = None,
    ) -> "Compiled":
        """Compiles the file, or the `unsaved` content in its place."""
        from ..compiler.pipeline import compile_canvas

        data = self.read() if unsaved is None else unsaved
        return compile_canvas(
            data, self.name, self.read_beside, timestamp, target, self.list_beside
        )


def stamp_of(path: Path) -> Stamp | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ino)


def list_folder(home: Path, relative: str) -> list[Entry]:
    """Lists a folder by its path from `home`. Links are followed, but not in a circle."""
    folder = home / relative
    if not os.path.isdir(folder):
        return []
    ancestors = {
        folder.resolve(),
        *((home / p).resolve() for p in Path(relative).parents),
    }
    env_files = [*_env_files_in(home), *_env_files_in(folder)]
    entries, real_home = [], home.resolve()
    with os.scandir(folder) as listing:
        for item in listing:
            link_target = Path(os.path.realpath(item)) if item.is_symlink() else None
            if os.path.isfile(item):
                is_env_link = any(file.samefile(item.path) for file in env_files)
                if link_target and is_env_file(link_target.name):
                    is_env_link = True
                entries.append(Entry(item.name, is_env_link=is_env_link))
            elif not os.path.isdir(item):
                continue
            elif not link_target:
                holds_home = real_home.is_relative_to(os.path.realpath(item))
                entries.append(Entry(item.name, True, holds_canvas=holds_home))
            elif not any(path.is_relative_to(link_target) for path in ancestors):
                entries.append(Entry(item.name, True))
    return entries


def _env_files_in(folder: Path) -> list[Path]:
    paths = (folder / name for name in os.listdir(folder) if is_env_file(name))
    return [path for path in paths if path.is_file()]


def read_at_most(path: Path, limit: int = MAX_BYTES) -> bytes:
    with path.open("rb") as file:
        # One byte more than the limit is enough to refuse it.
        return file.read(limit + 1)


def scenarios_beside(canvas: Path) -> Path:
    return canvas.with_name(canvas.stem + TEST_SUFFIX)


def canvas_beside(scenarios: Path) -> Path:
    return scenarios.with_name(scenarios.name.removesuffix(TEST_SUFFIX) + ".json")


def new_canvas_name(file: Path) -> str:
    return "My Workflow" if file.stem == "canvas" else file.stem


def describe_os_error(error: OSError) -> str:
    place = error.filename2 or error.filename
    return f"{place}: {error.strerror}" if place else str(error)


def shortened(path: Path) -> Path:
    """Returns the path from the current folder, if it is inside that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def replace_file(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Writes the file whole or not at all. It follows a link, and keeps the permissions."""
    replace_files({path: text.encode(encoding)})


def replace_files(contents: Mapping[Path, bytes]) -> None:
    """Replaces the files in their order, and none until all the new content is on disk."""
    drafts: dict[Path, Path] = {}
    try:
        for given, data in contents.items():
            path = given.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.with_name(f".{path.name}.{os.getpid()}.new")
            with drafts[path].open("wb") as file:
                if path.exists():
                    shutil.copymode(path, drafts[path])
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
