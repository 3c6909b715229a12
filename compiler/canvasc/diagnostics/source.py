"""Finding a JSON path in the text that it was parsed from."""

import json
import re
from bisect import bisect
from functools import cached_property
from typing import NamedTuple

from .diagnostic import JsonPath, Spot
from .suggest import closest

_FILLER = re.compile(r"[ \t\r\n,:]*")
# One character of a JSON string, however it is spelt.
_CHARACTER = re.compile(r"(?i:\\ud[89ab]..\\ud[c-f]..)|\\u....|\\.|.", re.DOTALL)
_decode_at = json.JSONDecoder().raw_decode

Span = tuple[int, int]


class _Member(NamedTuple):
    name: Span
    value: Span


class Source:
    """A canvas's text. Each object is scanned once, and only if a fault is in it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._members: dict[int, dict[str | int, _Member]] = {}
        self._characters: dict[int, list[int]] = {}

    def span_of(self, spot: Spot) -> Span:
        """Where the spot is, or else the nearest thing around it that was written."""
        if spot.path is None:
            return spot.span or (0, 0)
        member, is_exact = self._find(spot.path)
        start, end = member.value
        if is_exact and spot.on_name:
            return member.name
        if self.text[start] in "{[" and end - start > 60:
            return member.name
        if is_exact and spot.span and self.text[start] == '"':
            offsets = self._character_offsets(start, end)
            first, last = (offsets[min(at, len(offsets) - 1)] for at in spot.span)
            return first, last
        return start, end

    def string_at(self, path: JsonPath) -> str | None:
        member, is_exact = self._find(path)
        value = json.loads(self.text[slice(*member.value)]) if is_exact else None
        return str(value) if isinstance(value, str | int) and value != "" else None

    def line_at(self, offset: int) -> tuple[int, Span]:
        """The number of the line that has this offset, and the line's span."""
        number = bisect(self._lines, offset, key=lambda line: line[0])
        return number, self._lines[number - 1]

    @cached_property
    def _lines(self) -> list[Span]:
        breaks = [match.span() for match in re.finditer(r"\r\n?|\n", self.text)]
        starts = [0, *(end for _, end in breaks)]
        ends = [*(start for start, _ in breaks), len(self.text)]
        return list(zip(starts, ends, strict=True))

    def _find(self, path: JsonPath) -> tuple[_Member, bool]:
        start = self._skip(0)
        member = _Member((start, start + 1), (start, len(self.text)))
        for step in path:
            members = self._members_at(member.value[0])
            found = members.get(step) or members.get(_any_spelling(step))
            if not found and isinstance(step, str):
                # A misspelt field is read as the one that was meant.
                found = members.get(closest(step, map(str, members)) or "")
            if not found:
                return member, False
            member = found
        return member, True

    def _members_at(self, start: int) -> dict[str | int, _Member]:
        if start not in self._members:
            self._members[start] = self._scan(start)
        return self._members[start]

    def _scan(self, start: int) -> dict[str | int, _Member]:
        members: dict[str | int, _Member] = {}
        if self.text[start] not in "{[":
            return members
        at = self._skip(start + 1)
        while self.text[at] not in "}]":
            name, name_span = len(members), (at, at + 1)
            if self.text[start] == "{":
                name, name_end = _decode_at(self.text, at)
                name_span, at = (at, name_end), self._skip(name_end)
            _, end = _decode_at(self.text, at)
            members[name] = _Member(name_span, (at, end))
            members.setdefault(_any_spelling(name), members[name])
            at = self._skip(end)
        return members

    def _character_offsets(self, start: int, end: int) -> list[int]:
        if start not in self._characters:
            characters = _CHARACTER.finditer(self.text, start + 1, end)
            self._characters[start] = [match.start() for match in characters]
        return self._characters[start]

    def _skip(self, at: int) -> int:
        filler = _FILLER.match(self.text, at)
        assert filler
        return filler.end()


def _any_spelling(step: str | int) -> str | int:
    """Paths use the format's names, and the file may have them in snake_case."""
    return step.replace("_", "").lower() if isinstance(step, str) else step
