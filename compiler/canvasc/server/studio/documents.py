"""Reads and saves the files that the studio may edit, and never loses a change made elsewhere."""

import json
import os
import re
import threading
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple

from ...compiler.analysis import Analysis
from ...compiler.canvas import json_text
from ...compiler.checking import examine_canvas
from ...compiler.diagnostics import Report
from ...compiler.diagnostics.located import LocatedDiagnostic, locate
from ...compiler.diagnostics.render import render
from ...service.files import (
    TEST_SUFFIX,
    CanvasFile,
    Stamps,
    new_canvas_name,
    replace_files,
    stamp_of,
)
from .other_files import OnDisk, OtherFiles, encoded_like, kind_of, version_of

MOST_NODES = 1000
# Where files are given by their paths, this stands for the canvas itself.
CANVAS = ""


class Refused(Exception):
    """Nothing was changed. The message is for the user."""


class Saved(NamedTuple):
    # This has the new version of each file that now holds the page's text, by its path.
    versions: dict[str, str]
    # These files keep the versions that were overruled.
    copies: list[Path]


class _Change(NamedTuple):
    place: Path
    old: bytes | None
    new: bytes


class _EditedCanvasFile(CanvasFile):
    """This gives the compiler the page's unsaved texts in place of those on disk."""

    def __init__(self, path: Path, unsaved: Mapping[str, str]) -> None:
        super().__init__(path)
        self._unsaved = unsaved

    def read_beside(self, relative: str) -> bytes | None:
        if relative in self._unsaved and kind_of(relative):
            return as_bytes(self._unsaved[relative])
        return super().read_beside(relative)


class Document:
    """A canvas file that the page has open, with the page's unsaved texts of its other files."""

    # Requests are answered in threads, and a save looks before it writes.
    _saving = threading.Lock()
    # By canvas, these are the files and folders that its checks have looked for.
    _inputs: ClassVar[dict[Path, frozenset[Path]]] = {}
    # Every request of a subflow's page searches the main canvas, so the result is kept.
    _last_search: ClassVar[dict[Path, tuple[Stamps, list[str]]]] = {}

    def __init__(self, path: Path, unsaved: Mapping[str, str] | None = None) -> None:
        self.path, self.unsaved = path, unsaved or {}
        self.file = _EditedCanvasFile(path, self.unsaved)

    def read(self) -> OnDisk:
        return self._as_on_disk(self._data())

    def version(self) -> str:
        return version_of(self._data())

    def other_files(self, text: str) -> OtherFiles:
        """Returns the other files that the page's text or the saved canvas names."""
        return OtherFiles(self.path, text, json_text.decode(self._data() or b"", []))

    def other_texts(self, text: str) -> dict[str, str]:
        """Returns the text that the page has of each other file that can be edited."""
        others = OtherFiles(self.path, text)
        found = {path: others.read(path) for path in others.paths}
        return {
            path: self.unsaved.get(path, on_disk.text)
            for path, on_disk in found.items()
            if on_disk.version or (path in self.unsaved and not on_disk.fault)
        }

    def save(
        self, text: str, based_on: Mapping[str, str], overruled: Collection[str] = ()
    ) -> Saved | None:
        """Saves all the files, or none and returns None if any has changed on disk.

        `based_on` has the version that the page knows of each file. A copy is kept of what
        an `overruled` file held. A file that the canvas no longer names is left out.
        """
        _, fault = self._decoded(as_bytes(text))
        if fault:
            raise Refused(fault)
        with self._saving:
            changes = self._changes(text, based_on, overruled)
            if changes is None:
                return None
            needed = {path: c for path, c in changes.items() if c.new != c.old}
            _refuse_unwritable(needed.values())
            copies = [
                _set_aside(change.place, change.old)
                for path, change in needed.items()
                if change.old and path in overruled
            ]
            replace_files({change.place: change.new for change in needed.values()})
            return Saved({p: version_of(c.new) for p, c in changes.items()}, copies)

    def _changes(
        self, text: str, based_on: Mapping[str, str], overruled: Collection[str]
    ) -> dict[str, _Change] | None:
        """The canvas comes last, so that it never names a file that is not yet written."""
        changes, others = {}, self.other_files(text)
        for path in sorted(self.unsaved.keys() & others.paths):
            on_disk = others.read(path)
            if on_disk.fault:
                raise Refused(f"Nothing was saved. {on_disk.fault}")
            if on_disk.version != based_on.get(path, ""):
                return None
            if re.search("[\0\ud800-\udfff]", self.unsaved[path]):
                raise Refused(f"`{path}` has a character that a text file cannot hold")
            new = others.encoded(path, self.unsaved[path])
            changes[path] = _Change(others.place_of(path), others.data(path), new)
        old = self._data()
        on_disk = self._as_on_disk(old)
        if on_disk.version != based_on[CANVAS]:
            return None
        if on_disk.fault and CANVAS not in overruled:
            raise Refused(f"{self.path} is not a canvas that can be edited")
        is_same = old is not None and on_disk.text == text
        new = (old or b"") if is_same else encoded_like(old, text)
        return changes | {CANVAS: _Change(self.path, old, new)}

    def set_aside(self, text: str, paths: Iterable[str]) -> list[Path]:
        """Keeps copies of the page's texts of these files, and returns the copies."""
        others = self.other_files(text)
        copies = []
        for path in paths:
            if path == CANVAS:
                copies.append(_set_aside(self.path, as_bytes(text)))
            elif path in self.unsaved and others.may_edit(path):
                data = as_bytes(self.unsaved[path])
                copies.append(_set_aside(others.place_of(path), data))
        return copies

    def examine(self, text: str) -> tuple[list[LocatedDiagnostic], Analysis | None]:
        """Checks the page's text as if it were saved."""
        file = self.file
        examined = examine_canvas(
            as_bytes(text), file.name, file.read_beside, list_folder=file.list_beside
        )
        self._inputs[self.path] = frozenset(file.inputs).union(
            self._inputs.get(self.path, ())
        )
        return examined

    def inputs_version(self) -> str:
        """Returns a digest that changes when a subflow, a step file or the like has changed."""
        stamps = map(stamp_of, self._inputs.get(self.path, ()))
        return version_of(repr(sorted(stamp for stamp in stamps if stamp)).encode())

    def subflows(self) -> dict[str, "Document"]:
        """Returns the JSON files that the saved canvas reads, by their paths from here.

        These include its subflows, however deep.
        """
        stamps, looked_for = self._last_search.get(self.path, ({}, []))
        if not stamps or any(stamp_of(path) != old for path, old in stamps.items()):
            file, looked_for = CanvasFile(self.path), []

            def read_beside(path: str) -> bytes | None:
                looked_for.append(path)
                return file.read_beside(path)

            examine_canvas(self._data() or b"", file.name, read_beside)
            self._last_search[self.path] = file.inputs, looked_for
        return {
            name: Document(Path(os.path.normpath(self.path.parent / name)))
            for name in looked_for
            if name.endswith(".json") and not name.endswith(TEST_SUFFIX)
        }

    def subflow(self, name: str) -> "Document":
        """Opens a subflow of the saved canvas, however deep, by its path from this folder."""
        other = self.subflows().get(name)
        if not other:
            raise Refused(f"{name} is not a subflow of {self.path}, as that is saved")
        on_disk = other.read()
        if not on_disk.fault and not isinstance(
            json.loads(on_disk.text).get("nodes"), list
        ):
            raise Refused(f"{name} is not a canvas")
        return other

    def _data(self) -> bytes | None:
        return self.file.read() if self.path.exists() else None

    def _as_on_disk(self, data: bytes | None) -> OnDisk:
        if not (data and data.strip()):
            empty = {"name": new_canvas_name(self.path), "rootAgentId": "", "nodes": []}
            text = json.dumps(empty, indent=2, ensure_ascii=False) + "\n"
            return OnDisk(version_of(data), text)
        text, fault = self._decoded(data)
        return OnDisk(version_of(data), "" if fault else text, fault)

    def _decoded(self, data: bytes) -> tuple[str, str | None]:
        """Returns the text, and why the studio cannot edit it, if it cannot."""
        report: Report = []
        text = json_text.decode(data, report)
        raw = None if report else json_text.parse(text, report)
        if report:
            return text, "\n".join(map(render, locate(report, text, self.file.name)))
        if not isinstance(raw, dict):
            return text, f"{self.path} is not a canvas, which is a JSON object"
        if isinstance(nodes := raw.get("nodes"), list) and len(nodes) > MOST_NODES:
            return text, (
                f"{self.path} has {len(nodes):,} nodes, and the studio draws at most "
                f"{MOST_NODES:,}. Move some into a subflow"
            )
        return text, None


def as_bytes(text: str) -> bytes:
    """Encodes the page's text. Half of a surrogate pair is kept, for the compiler to report."""
    return text.encode(errors="surrogatepass")


def _refuse_unwritable(changes: Iterable[_Change]) -> None:
    seen: dict[Path, Path] = {}
    for place, old, _ in changes:
        if old is not None and not os.access(place, os.W_OK):
            raise Refused(f"{place} is read-only")
        if (first := seen.setdefault(place.resolve(), place)) != place:
            raise Refused(f"{first} and {place} are one file, and you have edited both")


def _set_aside(file: Path, data: bytes) -> Path:
    """Saves a copy, under a name that depends on its content and that `*.json` misses."""
    copy = file.with_name(f"{file.name}.conflict-{version_of(data)[:8]}")
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.touch(file.stat().st_mode if file.exists() else 0o666)
    copy.write_bytes(data)
    return copy
