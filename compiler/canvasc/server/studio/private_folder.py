"""The folder in the store where the studio keeps its addresses and the page's drafts.

A token lets its holder run code as the owner, so nothing here is read or written unless
the folder is this user's alone.
"""

import hashlib
import os
import stat
from pathlib import Path

from ...service.files import replace_file
from .documents import Refused


def key_of(canvas: Path) -> str:
    """Returns a name for a canvas file that is the same however its path is spelt."""
    return hashlib.sha256(os.fsencode(os.path.realpath(canvas))).hexdigest()[:24]


class PrivateFolder:
    """Its methods raise `Refused` or `OSError` if the folder cannot be used."""

    def __init__(self, store: Path) -> None:
        # No glob in a canvas's `files` copies a hidden folder into a package.
        self._path = store.absolute() / ".studio"

    def prepared(self) -> Path:
        """Returns the folder, having made it if it is missing."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path.mkdir(mode=0o700, exist_ok=True)
        status = self._path.lstat()
        if self._path.is_symlink() or not _is_ours(status):
            raise Refused(f"{self._path} is not a folder of this user's own")
        if _is_open_to_others(status):
            # Others may have read a token here, or have put one here.
            self._path.chmod(0o700)
            for address in self._path.glob("*.address"):
                address.unlink()
        if not (ignored := self._path / ".gitignore").exists():
            ignored.write_text("*\n")
        return self._path

    def names(self, pattern: str) -> list[str]:
        return [file.name for file in self.prepared().glob(pattern)]

    def read(self, name: str) -> str:
        """Returns the file's text, which is empty if there is no such file."""
        try:
            return (self.prepared() / name).read_text("utf-8", "replace")
        except FileNotFoundError:
            return ""

    def write(self, name: str, text: str) -> None:
        """Writes a file for the owner alone, or removes it if the text is empty."""
        file = self.prepared() / name
        if not text:
            file.unlink(missing_ok=True)
        elif text != self.read(name):
            file.touch(0o600)
            replace_file(file, text)


def _is_ours(status: os.stat_result) -> bool:
    return os.name != "posix" or status.st_uid == os.getuid()


def _is_open_to_others(status: os.stat_result) -> bool:
    return os.name == "posix" and bool(status.st_mode & (stat.S_IRWXG | stat.S_IRWXO))
