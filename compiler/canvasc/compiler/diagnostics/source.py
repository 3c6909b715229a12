"""Finds where a JSON path is in the text that it was parsed from.

The text may be huge, so it is scanned only as far as its diagnostics require.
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
# This matches one character of a JSON string, whether it is escaped or not.
_CHARACTER = r'[^"\\]|(?i:\\ud[89ab]..\\ud[c-f]..)|\\u....|\\.'
# Offsets and line numbers are remembered at intervals of this many characters.
_STRIDE = 256
_CHARACTERS = re.compile(f"(?:{_CHARACTER}){{{_STRIDE}}}+", re.DOTALL)
# A longer list or object is marked by its name.
_LONGEST_MARKED = 60
# An object with more fields than this is not searched for a misspelt one.
_MAX_FIELDS_SEARCHED = 1_000
_decode_at = json.JSONDecoder().raw_decode

Span = tuple[int, int]


class _Member(NamedTuple):
    """A member is a field of an object, or an item of a list."""

    # These are the offsets of its name and its value, which are equal for a list's item.
    name: int
    value: int


class Source:
    """A source is the text of a JSON file, with an index of it that is built on demand."""

    def __init__(self, text: str) -> None:
        self.text = text
        # These hold the members found so far and the scan for the rest, by the offset at
        # which their object or list starts.
        self._members: dict[int, dict[str | int, _Member]] = {}
        self._scans: dict[int, Iterator[tuple[str | int, _Member]]] = {}
        # This holds the offset of every `_STRIDE`th character, by its string's offset.
        self._strides: dict[int, list[int]] = {}
        self._last_line = (0, -1)

    def span_of(self, location: Location) -> Span:
        """Returns the characters to mark. For a missing field, they are its parent's."""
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
        if name == start:
            # The value has no name, so its first character is marked.
            return start, start + 1
        return name, _decode_at(self.text, name)[1]

    def extent_of(self, path: JsonPath) -> Span:
        """Returns where the value at this path begins and ends."""
        (_, start), _ = self._find(path)
        return start, _decode_at(self.text, start)[1]

    def string_at(self, path: JsonPath) -> str | None:
        """Returns the string or the whole number at this path as text, if there is one."""
        (_, start), is_exact = self._find(path)
        if not is_exact or self.text[start] in "{[":
            return None
        value, _ = _decode_at(self.text, start)
        return str(value) if isinstance(value, str | int) and value != "" else None

    def object_at(self, path: JsonPath) -> int | None:
        """Returns the offset after the opening brace of the object at this path, if any."""
        (_, start), is_exact = self._find(path)
        return start + 1 if is_exact and self.text[start] == "{" else None

    def line_at(self, offset: int) -> tuple[int, Span]:
        """Returns the number and the span of the line that has this offset."""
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
        """This is the text with every line break as a line feed. Its length is unchanged."""
        return self.text.replace("\r\n", " \n").replace("\r", "\n")

    @cached_property
    def _breaks_before(self) -> list[int]:
        """This has the number of line breaks before each multiple of `_STRIDE`."""
        text = self._with_line_feeds
        starts = range(0, len(text), _STRIDE)
        return [0, *accumulate(text.count("\n", at, at + _STRIDE) for at in starts)]

    def _find(self, path: JsonPath) -> tuple[_Member, bool]:
        """Returns the deepest member on this path, and whether the whole path was found."""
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
        if (
            step in members
            or isinstance(step, int)
            or len(members) > _MAX_FIELDS_SEARCHED
        ):
            return members.get(step)
        # The path has the field's correct name, but the file may have a typo or snake_case.
        return members.get(closest(step, map(str, members)) or "")

    def _scan(self, start: int) -> Iterator[tuple[str | int, _Member]]:
        """Yields each member of the object or list at `start`, with its name or index."""
        at, index = self._skip(start + 1), 0
        while self.text[at] not in "}]":
            name, name_at = index, at
            if self.text[start] == "{":
                name, name_end = _decode_at(self.text, at)
                at = self._skip(name_end)
            yield name, _Member(name_at, at)
            at, index = self._skip(_decode_at(self.text, at)[1]), index + 1

    def _short_end(self, start: int) -> int | None:
        """Returns where a value ends, or None for a list or an object too long to mark."""
        if self.text[start] not in "{[":
            return _decode_at(self.text, start)[1]
        with suppress(ValueError):
            return start + _decode_at(self.text[start : start + _LONGEST_MARKED])[1]
        return None

    def _offset_in_string(self, start: int, index: int) -> int:
        """Returns the offset in the file of character `index` of the string at `start`.

        Escapes make the two differ. An index past the end gives the closing quote.
        """
        strides = self._strides.setdefault(start, [start + 1])
        while len(strides) <= index // _STRIDE:
            stride = _CHARACTERS.match(self.text, strides[-1])
            if not stride:
                break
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
