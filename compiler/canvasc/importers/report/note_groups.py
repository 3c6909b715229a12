"""Groups the notes of an import, so that each thing is said once and the urgent ones first."""

from collections.abc import Iterable
from typing import get_args

from ..result import ImportNote, NoteKind

_MOST_OWNERS = 4


def summary_of(notes: Iterable[ImportNote]) -> list[ImportNote]:
    """Merges the notes that say the same of several nodes. Each keeps its first place."""
    groups: dict[tuple[NoteKind, str], list[ImportNote]] = {}
    for note in notes:
        text = note.text.removeprefix(f"`{note.owner}`: ")
        groups.setdefault((note.kind, text), []).append(note)
    merged = [_merged(group, text) for (_, text), group in groups.items()]
    return sorted(merged, key=lambda note: get_args(NoteKind).index(note.kind))


def _merged(group: list[ImportNote], text: str) -> ImportNote:
    first, *others = group
    owners = list(dict.fromkeys(f"`{note.owner}`" for note in group if note.owner))
    if not others:
        return first
    if not owners:
        places = ", ".join(note.place for note in others)
        return first._replace(text=f"{text} (also at {places})")
    named = ", ".join(owners[:_MOST_OWNERS])
    if len(owners) > _MOST_OWNERS:
        named += f" and {len(owners) - _MOST_OWNERS} more"
    return first._replace(text=f"{named}: {text}")
