"""Finding a JSON path in the text that it was parsed from.

The text may be huge, so it is scanned only as far as the faults in it require.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from .diagnostic import JsonPath, Location
from .suggest import closest

_FILLER = re.compile(r"[ \t\r\n,:]*")
# One character of a JSON string, however it is spelt.
_CHARACTER = r'[^"\\]|(?i:\\ud[89ab]..\\ud[c-f]..)|\\u....|\\.'
# The offsets of characters and the numbers of lines are kept once for so many characters.
_STRIDE = 256
_CHARACTERS = re.compile(f"(?:{_CHARACTER}){{{_STRIDE}}}+", re.DOTALL)
# A longer list or object is marked by its name.
_LONGEST_MARKED = 60
# An object with more fields than this is not searched for a misspelt one.
_MOST_FIELDS = 1_000
_decode_at = json.JSONDecoder().raw_decode

Span = tuple[int, int]


class _Member(NamedTuple):
    # Where its name and its value start. They are the same for an item of a list.
    name: int
    value: int


class Source:
    """A JSON file's text."""

    def __init__(self, text: str) -> None:
        self.text = text
        # By where an object or a list starts: its members so far, and the rest of them.
        self._members: dict[int, dict[str | int, _Member]] = {}
        self._scans: dict[int, Iterator[tuple[str | int, _Member]]] = {}
        # By where a string starts: the offset of every so many of its characters.
        self._strides: dict[int, list[int]] = {}
        self._last_line = (0, -1)

    def span_of(self, location: Location) -> Span:
        """Where the location is, or else the nearest thing around it that was written."""
        if location.path is None:
            return location.span or (0, 0)
        (name, start), is_exact = self._find(location.path)
        if (
            is_exact
            and location.span
            and not location.on_name
            and self.text[start] == '"'
        ):
            first, last = (self._offset_in_string(start, at) for at in location.span)
            return first, last
        if not (is_exact and location.on_name) and (end := self._short_end(start)):
            return start, end
        return name, (name + 1 if name == start else _decode_at(self.text, name)[1])

    def string_at(self, path: JsonPath) -> str | None:
        (_, start), is_exact = self._find(path)
        if not is_exact or self.text[start] in "{[":
            return None
        value, _ = _decode_at(self.text, start)
        return str(value) if isinstance(value, str | int) and value != "" else None

    def line_at(self, offset: int) -> tuple[int, Span]:
        """The number of the line that has this offset, and the line's span."""
        text, (start, end) = self._with_line_feeds, self._last_line
        if not start <= offset <= end:
            start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset)
            end = len(text) if end < 0 else end
            self._last_line = start, end
        stride = start // _STRIDE
        breaks = self._breaks_before[stride] + text.count("\n", stride * _STRIDE, start)
        if self.text.endswith("\r", start, end):
            end -= 1
        return breaks + 1, (start, end)

    @cached_property
    def _with_line_feeds(self) -> str:
        """The text at the same length, with one kind of line break."""
        return self.text.replace("\r\n", " \n").replace("\r", "\n")

    @cached_property
    def _breaks_before(self) -> list[int]:
        text = self._with_line_feeds
        starts = range(0, len(text), _STRIDE)
        return [0, *accumulate(text.count("\n", at, at + _STRIDE) for at in starts)]

    def _find(self, path: JsonPath) -> tuple[_Member, bool]:
        start = self._skip(0)
        member = _Member(start, start)
        for step in path:
            if not (found := self._member(member.value, step)):
                return member, False
            member = found
        return member, True

    def _member(self, start: int, step: str | int) -> _Member | None:
        if self.text[start] != ("[" if isinstance(step, int) else "{"):
            return None
        if start not in self._members:
            self._members[start], self._scans[start] = {}, self._scan(start)
        members = self._members[start]
        while step not in members and (entry := next(self._scans[start], None)):
            members[entry[0]] = entry[1]
        if step in members or isinstance(step, int) or len(members) > _MOST_FIELDS:
            return members.get(step)
        # A field that is misspelt, or in snake_case, is read as the one that was meant.
        return members.get(closest(step, map(str, members)) or "")

    def _scan(self, start: int) -> Iterator[tuple[str | int, _Member]]:
        at, index = self._skip(start + 1), 0
        while self.text[at] not in "}]":
            name, name_at = index, at
            if self.text[start] == "{":
                name, name_end = _decode_at(self.text, at)
                at = self._skip(name_end)
            yield name, _Member(name_at, at)
            at, index = self._skip(_decode_at(self.text, at)[1]), index + 1

    def _short_end(self, start: int) -> int | None:
        """Where the value ends. None for a list or an object that is too long to mark."""
        if self.text[start] not in "{[":
            return _decode_at(self.text, start)[1]
        with suppress(ValueError):
            return start + _decode_at(self.text[start : start + _LONGEST_MARKED])[1]
        return None

    def _offset_in_string(self, start: int, index: int) -> int:
        """Of a character of the string at `start`, or else of its closing quote."""
        strides = self._strides.setdefault(start, [start + 1])
        while len(strides) <= index // _STRIDE and (
            stride := _CHARACTERS.match(self.text, strides[-1])
        ):
            strides.append(stride.end())
        passed = min(index // _STRIDE, len(strides) - 1)
        rest = f"(?:{_CHARACTER}){{,{min(index - passed * _STRIDE, _STRIDE)}}}+"
        found = re.compile(rest, re.DOTALL).match(self.text, strides[passed])
        assert found
        return found.end()

    def _skip(self, at: int) -> int:
        filler = _FILLER.match(self.text, at)
        assert filler
        return filler.end()
