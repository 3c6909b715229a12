"""Turns changes at JSON paths into edits of the files' own text."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..canvas import json_text
from ..diagnostics import Location
from ..diagnostics.source import Source, Span
from ..user_code.data_files import ReadFile


class TextEdit(NamedTuple):
    """An edit replaces a range of a file's characters."""

    start: int
    end: int
    text: str


class Change(NamedTuple):
    """A change puts `new` where a JSON file, or a template file that it names, has `old`."""

    file: str
    location: Location
    old: str
    new: str


def apply_edits(text: str, edits: Iterable[TextEdit]) -> str:
    pieces, done = [], 0
    for edit in sorted(edits):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, text[done:]])


class Texts:
    """This has the files' texts with their own line breaks, by their paths from the canvas."""

    def __init__(self, read_file: ReadFile) -> None:
        self._read_file = read_file
        self._sources: dict[str, Source] = {}

    def __getitem__(self, path: str) -> Source:
        if path not in self._sources:
            text = json_text.decode(self._read_file(path) or b"", [])
            self._sources[path] = Source(text)
        return self._sources[path]

    def edits_for(self, changes: Iterable[Change]) -> dict[str, list[TextEdit]]:
        """Returns each file's edits. Two nodes that share a template file give it one."""
        edits: dict[str, set[TextEdit]] = defaultdict(set)
        for change in changes:
            if (file := change.location.file) and (span := change.location.span):
                start, end = _with_carriage_returns(span, self[file.path].text)
                edits[file.path].add(TextEdit(start, end, change.new))
            elif edit := _edit_in_json(change, self[change.file]):
                edits[change.file].add(edit)
        return {path: sorted(found) for path, found in edits.items()}


def _with_carriage_returns(span: Span, text: str) -> Span:
    """A template is parsed with one character for each line break, and its file may have two."""
    start, end = span
    for line_break in re.finditer("\r\n", text):
        if line_break.start() >= start:
            break
        start, end = start + 1, end + 1
    return start, end


def _edit_in_json(change: Change, source: Source) -> TextEdit | None:
    location, quoted = change.location, json.dumps(change.new, ensure_ascii=False)
    path = location.path
    assert path
    # A single string may stand for a list of one.
    if path[-1] == 0 and source.string_at(path[:-1]):
        location = location._replace(path=path[:-1])
    start, end = source.span_of(location)
    written = source.text[start:end]
    if location.span and _spells(f'"{written}"', change.old):
        return TextEdit(start, end, quoted[1:-1])
    if _spells(written, change.old):
        return TextEdit(start, end, quoted)
    # The field is left out, and `old` is its default.
    if opening := source.object_at(path[:-1]):
        return TextEdit(
            opening, opening, _first_member(source, opening, path[-1], quoted)
        )
    return None


def _spells(written: str, name: str) -> bool:
    """Says whether this JSON is the name. An id may be written as a number."""
    try:
        return str(json.loads(written)) == name
    except ValueError:
        return False


def _first_member(source: Source, opening: int, name: str | int, value: str) -> str:
    """Returns the text that adds a member after an object's brace, laid out as the next is."""
    rest = source.text[opening:]
    space = rest[: len(rest) - len(rest.lstrip())]
    if rest.lstrip().startswith("}"):
        return f'"{name}": {value}'
    return f'{space}"{name}": {value},{"" if space else " "}'
