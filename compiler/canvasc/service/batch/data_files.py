"""Tracks the data files that a batch has read, as the results that it keeps depend on them."""

import json
import os
from collections import Counter, defaultdict
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path

from .file_access import Access
from .rows import Request
from .spool import Line

# A file counts for a scope: one line, which is known by its key, or the whole batch.
WHOLE_BATCH = ""
_ABSENT = "absent"


class DataFiles:
    """Remembers each file's digest between starts, in a log of `[scope, file, digest]`.

    An entry with no file says that the scope has begun afresh. One with no digest says
    that the batch writes the file. Such a file is an effect, as a ledger is, and its
    change is no reason to run anything again.
    """

    def __init__(self, log: Path, package: Path) -> None:
        self._log, self._package = log, package
        self._digests: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._written: set[str] = set()
        self._read_now: set[str] = set()
        self.fresh_starts: Counter[str] = Counter()
        log.parent.mkdir(mode=0o700, exist_ok=True)
        log.touch(mode=0o600)
        for entry in log.read_bytes().splitlines():
            # A kill may have cut an entry short.
            with suppress(ValueError):
                self._apply(*json.loads(entry))

    def start_afresh_if_changed(self, scope: str) -> str | None:
        """Returns a file that has changed since it was read for this scope, if any has."""
        for name, digest in self._digests.get(scope, {}).items():
            if name in self._written:
                continue
            now = _digest_of(self._package / name)
            # A line's own file may be cleared away once that line has been dealt with.
            if now != digest and (scope == WHOLE_BATCH or now != _ABSENT):
                self._record(scope, None, None)
                return name
        return None

    def note(self, access: Access, line: Line | None = None) -> None:
        """Records a read or a write, made for a line or while the package was imported."""
        path, name = access.path, self._name_of(access.path)
        if name in self._written:
            return
        if access.is_write:
            self._record(WHOLE_BATCH, name, None)
            if (folder := self._name_of(path.parent)) not in self._written:
                self._record(WHOLE_BATCH, folder, None)
            return
        # Any other file may have been read once, and kept in memory for all the lines.
        scope = line.key if line and _is_named_by(line, path) else WHOLE_BATCH
        self._read_now.add(name)
        if name not in self._digests[scope]:
            self._record(scope, name, _digest_of(path))

    def note_own_changes(self) -> None:
        """Takes what has changed during the batch as written by it.

        It is called as the batch ends, since a program that a step starts writes unseen.
        """
        for digests in list(self._digests.values()):
            for name, digest in list(digests.items()):
                if (
                    name in self._read_now
                    and _digest_of(self._package / name) != digest
                ):
                    self._record(WHOLE_BATCH, name, None)

    def _name_of(self, path: Path) -> str:
        """Names a package's files from its folder, which is a new one at each start."""
        is_inside = path.is_relative_to(self._package)
        return str(path.relative_to(self._package) if is_inside else path)

    def _record(self, scope: str, name: str | None, digest: str | None) -> None:
        self._apply(scope, name, digest)
        with self._log.open("a") as log:
            log.write("\n" + json.dumps([scope, name, digest]))

    def _apply(self, scope: str, name: str | None, digest: str | None) -> None:
        if name is None:
            self.fresh_starts[scope] += 1
            self._digests.pop(scope, None)
        elif digest is None:
            self._written.add(name)
        else:
            self._digests[scope][name] = digest


def _is_named_by(line: Line, path: Path) -> bool:
    assert isinstance(line.request, Request)
    texts = [
        line.request.message,
        *line.request.files,
        *map(str, line.request.inputs.values()),
    ]
    return any(path.name in text or path.stem == text for text in texts)


def _digest_of(path: Path) -> str:
    with suppress(OSError):
        # A pipe can be read only once, and that is for the step to do.
        if path.is_file():
            with path.open("rb") as file:
                return file_digest(file, "sha256").hexdigest()
        if path.is_dir():
            names = sorted(n for n in os.listdir(path) if not n.startswith((".", "__")))
            return sha256(repr(names).encode()).hexdigest()
    return _ABSENT
