"""Stores the large values in a run's records once, and a changed value as its changes.

A record, such as a step's outcome, is stored as JSON text. Each large value in it moves
to a row of the table `texts`, and leaves a reference behind. That row holds either the
whole value, or the edits that make it from an earlier row. So a list that grows by an
item a step takes the room of its items, and not of all its versions.

Everything here compares and edits JSON text, never the values themselves. What is read
back is therefore the same text, with its key order, and with `1` apart from `true`.
"""

import json
import sqlite3
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple
from zlib import crc32

# A value whose JSON is shorter than this stays in its record.
_LARGE = 1000
# An object is taken apart into its members, unless it is wider or lies deeper than this.
_MOST_MEMBERS, _DEEPEST = 1000, 8
# So is a list this short, such as a message's parts, whose text the state often has too.
_MOST_ITEMS = 4
# A value of one of these types is likely to be large if it has this length.
_LONG: dict[type, int] = {str: _LARGE, list: 20, dict: 20}
# A reference is a row's id between two of these. JSON has no control characters.
_MARK = "\x1f"
# So many characters are enough to recognize a text, or a place in one.
_SAMPLE = 64
_MOST_SPLITS = 100
# A text is stored whole again if its chain of edits would be slower to read than so many
# times its length, as in Mercurial. Each row of the chain counts as some characters.
_SLOWEST_READ, _COST_OF_ROW = 3, 100
_VERSIONS_KEPT, _LOOKUPS_KEPT, _READS_KEPT = 4, 4096, 32


def _as_data(message: Any) -> Any:
    """A message may be any object that can give itself as JSON data, as pydantic's can."""
    return message.model_dump(mode="json", exclude_none=True)


to_json = json.JSONEncoder(separators=(",", ":"), default=_as_data).encode

# Replaces the characters from a start to an end with a text.
Edit = tuple[int, int, str]


class _Text(NamedTuple):
    id: int
    # The JSON text of the key that its value was first stored under.
    name: str
    text: str
    # Reading it from the store takes about as long as reading so many characters.
    cost: int


class Texts:
    """Packs and unpacks the records of one run.

    It builds only on the texts that it has itself written or read, and on those of
    `shared`. Texts that later turns may need are written without a `shared`, so they
    never build on the texts of steps, which are deleted with their run.
    """

    def __init__(
        self, database: sqlite3.Connection, run: int, shared: "Texts | None" = None
    ) -> None:
        self._database, self._run, self._shared = database, run, shared
        # The latest texts, both by the name of their value and by their beginning.
        self._recent: dict[tuple[str, str], deque[_Text]] = {}
        self._read: dict[int, _Text] = {}

    def pack(self, record: Mapping[str, Any], itemized: Collection[str] = ()) -> str:
        """Returns the text to store. The lists in `itemized` are packed item by item."""
        if not _can_take_apart(record):
            return self._kept(to_json(record), "")
        # Most records are small, and are quickest to write in one piece.
        if not _has_long_value(record) and len(text := to_json(record)) < _LARGE:
            return text
        members = []
        for key, value in record.items():
            name = to_json(key)
            if key in itemized:
                items = ",".join(self._packed_item(item, name) for item in value)
                members.append(f"{name}:{self._kept(f'[{items}]', name)}")
            else:
                members.append(f"{name}:{self._packed(value, name, 1)}")
        return "{" + ",".join(members) + "}"

    def unpack(self, packed: str) -> Any:
        """Returns the record. It raises ValueError if a text is damaged or missing."""
        return json.loads(self._expanded(packed))

    def reuse_reads_of(self, other: "Texts") -> None:
        """Takes over the texts that another has read, so that they are not read again."""
        self._read |= other._read

    def _packed_item(self, item: Any, name: str) -> str:
        if hasattr(item, "model_dump"):
            item = _as_data(item)
        text = to_json(item)
        return text if len(text) < _LARGE else self._packed(item, name, 2)

    def _packed(self, value: Any, name: str, depth: int) -> str:
        if depth <= _DEEPEST and type(value) is list and len(value) <= _MOST_ITEMS:
            items = ",".join(self._packed(item, name, depth + 1) for item in value)
            return self._kept(f"[{items}]", name)
        if depth > _DEEPEST or not _can_take_apart(value):
            return self._kept(to_json(value), name)
        members = []
        for key, member in value.items():
            own_name = to_json(key)
            members.append(f"{own_name}:{self._packed(member, own_name, depth + 1)}")
        return self._kept("{" + ",".join(members) + "}", name)

    def _kept(self, text: str, name: str) -> str:
        """Returns a short text as it is, and a reference for a large one."""
        if len(text) < _LARGE:
            return text
        base = self._closest(text, name)
        if base and base.text == text:
            kept = base
        else:
            kept = self._insert(text, name, base)
        self._remember(kept, name)
        return f"{_MARK}{kept.id}{_MARK}"

    def _insert(self, text: str, name: str, base: _Text | None) -> _Text:
        base_id, content, cost = None, text, len(text)
        if base:
            edits = to_json(edits_between(base.text, text))
            chain = base.cost + len(edits) + _COST_OF_ROW
            if len(edits) < len(text) * 0.75 and chain < len(text) * _SLOWEST_READ:
                base_id, content, cost = base.id, edits, chain
        is_shared, checksum = self._shared is None, crc32(text.encode())
        cursor = self._database.execute(
            "INSERT INTO texts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (self._run, is_shared, name, cost, checksum, base_id, content),
        )
        assert cursor.lastrowid
        return _Text(cursor.lastrowid, name, text, cost)

    def _closest(self, text: str, name: str) -> _Text | None:
        """Returns the recent text that has the most in common with this one's ends."""
        candidates = {known.id: known for known in self._candidates(text, name)}
        for known in candidates.values():
            if known.text == text:
                return known
        return max(
            candidates.values(),
            key=lambda known: sum(_common_ends(known.text, text)),
            default=None,
        )

    def _candidates(self, text: str, name: str) -> Iterator[_Text]:
        for lookup in _lookups(text, name):
            yield from self._recent.get(lookup, ())
        if self._shared:
            yield from self._shared._candidates(text, name)

    def _remember(self, known: _Text, name: str) -> None:
        for lookup in _lookups(known.text, name):
            versions = self._recent.pop(lookup, None) or deque(maxlen=_VERSIONS_KEPT)
            if known not in versions:
                versions.appendleft(known)
            _keep(self._recent, lookup, versions, _LOOKUPS_KEPT)

    def _expanded(self, packed: str) -> str:
        pieces = packed.split(_MARK)
        for index in range(1, len(pieces), 2):
            id_ = int(pieces[index])
            known = self._read.pop(id_) if id_ in self._read else self._load(id_)
            _keep(self._read, id_, known, _READS_KEPT)
            self._remember(known, known.name)
            pieces[index] = self._expanded(known.text)
        return "".join(pieces)

    def _load(self, id_: int) -> _Text:
        """Reads a text, by making the edits since a whole text or one that has been read."""
        name, cost, checksum, base, content = self._row(id_)
        pending: list[str] = []
        later = id_
        while base is not None:
            if base >= later:
                raise ValueError(f"the text {later} builds on a later one")
            pending.append(content)
            if base in self._read:
                content = self._read[base].text
                break
            later = base
            *_, base, content = self._row(later)
        # The text is ASCII, and editing its bytes in place makes an append cheap.
        data = bytearray(content.encode())
        for edits in json.loads(f"[{','.join(reversed(pending))}]"):
            for start, end, inserted in edits:
                data[start:end] = inserted.encode()
        if crc32(data) != checksum:
            raise ValueError("its checksum is wrong")
        return _Text(id_, name, data.decode(), cost)

    def _row(self, id_: int) -> tuple[str, int, int, int | None, str]:
        query = "SELECT name, cost, checksum, base, content FROM texts WHERE id = ?"
        if row := self._database.execute(query, (id_,)).fetchone():
            return tuple(row)
        raise ValueError(f"the text {id_} is missing")


def edits_between(old: str, new: str) -> list[Edit]:
    """Returns edits that turn `old` into `new`, the last in the text first.

    It strips what the two have in common at their ends, splits what is left at a place
    that both have, and does the same on each side. The result need not be the shortest.
    """
    edits: list[Edit] = []
    pending, splits = [(0, old, new)], 0
    while pending:
        offset, old, new = pending.pop()
        head, tail = _common_ends(old, new)
        offset += head
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        if splits < _MOST_SPLITS and (place := _common_place(old, new)):
            in_old, in_new = place
            pending.append((offset, old[:in_old], new[:in_new]))
            pending.append((offset + in_old, old[in_old:], new[in_new:]))
            splits += 1
        elif old or new:
            edits.append((offset, offset + len(old), new))
    return edits


def _common_place(old: str, new: str) -> tuple[int, int] | None:
    """Returns where a sample from inside `old` is in each, if `new` has it."""
    if min(len(old), len(new)) < 4 * _SAMPLE:
        return None
    for quarters in (2, 1, 3):
        in_old = len(old) * quarters // 4
        sample = old[in_old : in_old + _SAMPLE]
        # In a text that repeats itself, the nearest match is the likeliest.
        matches = (new.find(sample, in_old), new.rfind(sample, 0, in_old + _SAMPLE))
        if found := [match for match in matches if match >= 0]:
            return in_old, min(found, key=lambda match: abs(match - in_old))
    return None


def _common_ends(old: str, new: str) -> tuple[int, int]:
    """Returns the lengths of the common beginning and end, which do not overlap."""
    shorter = min(len(old), len(new))
    # Both are binary searches, because comparing slices is far quicker than a loop.
    head, most = 0, shorter
    while head < most:
        middle = (head + most + 1) // 2
        if new.startswith(old[head:middle], head):
            head = middle
        else:
            most = middle - 1
    tail, most = 0, shorter - head
    while tail < most:
        middle = (tail + most + 1) // 2
        if new.endswith(old[len(old) - middle : len(old) - tail], 0, len(new) - tail):
            tail = middle
        else:
            most = middle - 1
    return head, tail


def _can_take_apart(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and len(value) <= _MOST_MEMBERS
        and all(type(key) is str for key in value)
    )


def _has_long_value(record: Mapping[str, Any]) -> bool:
    """Looks where a record has its state, to spare a large value a second encoding."""
    for member in record.values():
        if type(member) is dict:
            for value in member.values():
                if type(value) in _LONG and len(value) >= _LONG[type(value)]:
                    return True
    return False


def _lookups(text: str, name: str) -> tuple[tuple[str, str], ...]:
    return ("name", name), ("beginning", text[:_SAMPLE])


def _keep(cache: dict[Any, Any], key: Any, value: Any, most: int) -> None:
    """Adds an entry, and drops the oldest if there are then too many."""
    cache[key] = value
    if len(cache) > most:
        del cache[next(iter(cache))]
