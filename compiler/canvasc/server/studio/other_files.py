"""Finds, reads and encodes a canvas's other files: its prompt files and its scenario files.

The page can make a canvas name any path, so being named is not enough. A file is only
edited if its name, and the name behind any link, is that of a prompt or of scenarios.
"""

import codecs
import hashlib
import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...compiler.nodes.field_types import JINJA_SUFFIXES
from ...compiler.user_code.template_files import (
    MissingTemplateFile,
    TemplateFileError,
    TemplateFiles,
    path_of_template,
)
from ...service.files import TEST_SUFFIX, CanvasFile, canvas_beside, read_at_most

_PROMPT_SUFFIXES = (".md", ".markdown", ".txt", ".prompt", *JINJA_SUFFIXES)
_LINE_END = re.compile(r"\r\n?|\n")


class OnDisk(NamedTuple):
    # This is a digest of the content, and is empty if there is no file.
    version: str
    text: str
    # This says why the file cannot be edited. Its text is then withheld.
    fault: str | None = None


class OtherFiles:
    """These are the other files of a canvas, as any of the given texts of it names them.

    A path is normalised, and starts at the canvas's folder. A text's lines end in a line
    feed, and it has no byte order mark, whatever the file has.
    """

    def __init__(self, canvas: Path, *canvas_texts: str) -> None:
        self._file = CanvasFile(canvas)
        self._read_beside = cache(self._file.read_beside)
        self._templates = TemplateFiles(self._read_beside, self._file.list_beside)
        named = (path for text in canvas_texts for path in _prompt_paths(text))
        self.prompts = list(dict.fromkeys(named))
        self.scenarios = list(_scenario_paths(canvas))
        self.paths = dict.fromkeys([*self.prompts, *self.scenarios]).keys()

    def place_of(self, path: str) -> Path:
        return self._file.path.parent / path

    def may_edit(self, path: str) -> bool:
        kind = "scenarios" if path in self.scenarios else "prompt"
        return path in self.paths and kind_of(path) == kind

    def read(self, path: str) -> OnDisk:
        place = self.place_of(path)
        if not self.may_edit(path):
            suffixes = ", ".join(f"`{suffix}`" for suffix in _PROMPT_SUFFIXES)
            return OnDisk("", "", f"A file is edited here if it ends in {suffixes}.")
        try:
            if kind_of(place.resolve().name) != kind_of(path):
                return OnDisk("", "", f"`{path}` is a link to another kind of file.")
            if place.exists() and not place.is_file():
                return OnDisk("", "", f"`{path}` is not a file.")
            # The compiler knows what is a `.env` file, too large, or not text.
            self._templates.read(path, "")
        except MissingTemplateFile:
            return OnDisk("", "")
        except TemplateFileError as error:
            return OnDisk("", "", f"{error.args[0]}.")
        except (OSError, RuntimeError):
            return OnDisk("", "", f"`{path}` cannot be read.")
        data = self.data(path)
        return OnDisk(version_of(data), _LINE_END.sub("\n", _decoded(data)))

    def data(self, path: str) -> bytes | None:
        """Returns the bytes from which `read` has made its text."""
        return self._read_beside(path)

    def encoded(self, path: str, text: str) -> bytes:
        """Returns the text with the encoding and the line ends that the file has now."""
        old = self.data(path)
        return encoded_like(old, _with_line_ends_of(_decoded(old), text))


def version_of(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()


def encoded_like(old: bytes | None, text: str) -> bytes:
    if old and old.startswith(codecs.BOM_UTF16_BE):
        # Python would write this machine's byte order.
        return ("\ufeff" + text).encode("utf-16-be")
    return text.encode(json.detect_encoding(old or b""))


def _decoded(data: bytes | None) -> str:
    return data.decode(json.detect_encoding(data)) if data else ""


def _with_line_ends_of(old: str, text: str) -> str:
    """A line that has not changed keeps its end. The others get the file's commonest."""
    old_ends = _LINE_END.findall(old)
    commonest = Counter(old_ends).most_common(1)[0][0] if old_ends else "\n"
    *lines, last = _LINE_END.split(text)
    ends = [commonest] * len(lines)
    if len(set(old_ends)) > 1:
        matcher = SequenceMatcher(None, _LINE_END.split(old)[:-1], lines)
        for old_start, start, size in matcher.get_matching_blocks():
            ends[start : start + size] = old_ends[old_start : old_start + size]
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + last


def kind_of(path: str) -> str | None:
    """Returns the kind of editable file that has such a name, if there is one."""
    if path.endswith(TEST_SUFFIX):
        return "scenarios"
    return "prompt" if path.lower().endswith(_PROMPT_SUFFIXES) else None


def _members_of(text: str | bytes) -> dict[str, Any]:
    """Returns a JSON object's members, and none for any other text."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _prompt_paths(canvas_text: str) -> Iterator[str]:
    """Yields the path in each `{"file": PATH}` of the nodes, even of a node with errors."""
    values = [_members_of(canvas_text).get("nodes")]
    while values:
        value = values.pop()
        if isinstance(value, list):
            values += value
        elif isinstance(value, dict):
            values += value.values()
            written = value.get("file") if len(value) == 1 else None
            if isinstance(written, str) and (path := path_of_template(written, "")):
                yield path


def _scenario_paths(canvas: Path) -> Iterator[str]:
    """Yields the scenario files in the canvas's folder that test this canvas."""
    for file in sorted(canvas.parent.glob(f"*{TEST_SUFFIX}")):
        try:
            named = (
                _members_of(read_at_most(file)).get("canvas")
                if file.is_file()
                else None
            )
        except OSError:
            continue
        if not (named and isinstance(named, str)):
            named = canvas_beside(file).name
        if posixpath.normpath(named) == canvas.name:
            yield file.name
