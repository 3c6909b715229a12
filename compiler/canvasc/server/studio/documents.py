"""Reads and saves the files that the studio may edit, and never loses a change made elsewhere."""

import codecs
import hashlib
import json
import os
import threading
from pathlib import Path
from typing import NamedTuple

from ...compiler.analysis import Analysis
from ...compiler.canvas import json_text
from ...compiler.checking import examine_canvas
from ...compiler.diagnostics import Report
from ...compiler.diagnostics.located import LocatedDiagnostic, locate
from ...compiler.diagnostics.render import render
from ...service.files import TEST_SUFFIX, CanvasFile, new_canvas_name, replace_file

MOST_NODES = 1000


class Refused(Exception):
    """Nothing was changed. The message is for the user."""


class OnDisk(NamedTuple):
    # This is a digest of the content, and is empty if there is no file.
    version: str
    text: str
    # This says why the file cannot be edited. Its text is then withheld.
    fault: str | None = None


class Document:
    """A canvas file that the page has open."""

    # Requests are answered in threads, and a save looks before it writes.
    _saving = threading.Lock()

    def __init__(self, path: Path) -> None:
        self.path, self.file = path, CanvasFile(path)

    def read(self) -> OnDisk:
        return self._as_on_disk(self._data())

    def version(self) -> str:
        return _version_of(self._data())

    def save(
        self, text: str, based_on: str, keeps_old: bool
    ) -> tuple[str, Path | None] | None:
        """Returns the new version and the old one's copy, or None if the file has changed."""
        _, fault = self._decoded(as_bytes(text))
        if fault:
            raise Refused(fault)
        with self._saving:
            old = self._data()
            on_disk = self._as_on_disk(old)
            if on_disk.version != based_on:
                return None
            if old is not None and on_disk.text == text:
                return based_on, None
            if old is not None and not os.access(self.path, os.W_OK):
                raise Refused(f"{self.path} is read-only")
            if on_disk.fault and not keeps_old:
                raise Refused(f"{self.path} is not a canvas that can be edited")
            encoding = json.detect_encoding(old or b"")
            if old and old.startswith(codecs.BOM_UTF16_BE):
                # Python would write this machine's byte order.
                text, encoding = "\ufeff" + text, "utf-16-be"
            copy = self.set_aside(old) if old and keeps_old else None
            replace_file(self.path, text, encoding)
            return _version_of(text.encode(encoding)), copy

    def set_aside(self, data: bytes) -> Path:
        """Saves a copy, under a name that depends on its content and that `*.json` misses."""
        copy = self.path.with_name(f"{self.path.name}.conflict-{_version_of(data)[:8]}")
        mode = self.path.stat().st_mode if self.path.exists() else 0o666
        copy.touch(mode)
        copy.write_bytes(data)
        return copy

    def examine(self, text: str) -> tuple[list[LocatedDiagnostic], Analysis | None]:
        """Checks the page's text as if it were saved."""
        file = self.file
        return examine_canvas(
            as_bytes(text), file.name, file.read_beside, list_folder=file.list_beside
        )

    def subflow(self, name: str) -> "Document":
        """Opens a subflow of the saved canvas, however deep, by its path from this folder."""
        looked_for: list[str] = []

        def read_beside(path: str) -> bytes | None:
            looked_for.append(path)
            return self.file.read_beside(path)

        examine_canvas(self._data() or b"", self.file.name, read_beside)
        if (
            name not in looked_for
            or not name.endswith(".json")
            or name.endswith(TEST_SUFFIX)
        ):
            raise Refused(f"{name} is not a subflow of {self.path}, as that is saved")
        other = Document(Path(os.path.normpath(self.path.parent / name)))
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
            return OnDisk(_version_of(data), text)
        text, fault = self._decoded(data)
        return OnDisk(_version_of(data), "" if fault else text, fault)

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


def _version_of(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()
