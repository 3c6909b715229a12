"""Gathering the wishes of a canvas's conditions, the most pressing first."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..analysis import Analysis
from ..flow.wishes import Wish, numbers_needed, wish_about, wishes_for
from ..structure.outline import Break, Choice, Leaf, Place, exit_scope, places_in
from ..syntax.conditions import Condition
from ..syntax.templates import Slot, Template
from .judges import leaves_loop

# Lest the run fail; so that it ends; and for the rest.
_NEEDED, _ENDS_LOOP, _WELCOME = range(3)


def lower_wishes(analysis: Analysis) -> dict[str, list[Any]]:
    """For each key that a model writes: `[fields, test, other side]`."""
    if not analysis.meanings:
        return {}
    ranked = [
        (_NEEDED, w)
        for m in analysis.meanings.values()
        for w in numbers_needed(m.expression)
    ]
    for place in analysis.places:
        ranked += _wishes_of(place, analysis)
    written, copies = set(), {}
    for node, contents in analysis.contents.items():
        if node.type == "llm" and contents.output_key:
            written.add(contents.output_key.name)
        for key, value in contents.assignments.items():
            match value:
                case Template(parts=("", Slot(read=read), "")) if read:
                    copies[key] = read
    by_key: dict[str, dict[str, Any]] = defaultdict(dict)
    for _, (key, fields, test, other) in sorted(ranked, key=lambda entry: entry[0]):
        if source := copies.get(key):
            key, fields = source.key, source.fields
        if key in written and len(by_key[key]) < 20:
            by_key[key][repr((fields, test, other))] = [fields, test, other]
    return {key: list(by_key[key].values()) for key in sorted(by_key)}


def _wishes_of(place: Place, analysis: Analysis) -> Iterator[tuple[int, Wish]]:
    if isinstance(place, Choice):
        yield from _wishes_of_choice(place)
    elif not isinstance(place, Break) and place.node:
        # An exit that leaves no loop would only cut the rehearsal short.
        goes_on = isinstance(place, Leaf) and not place.in_loop and exit_scope(place)
        for field, condition in analysis.contents[place.node].conditions.items():
            outcome = field != "while" and not goes_on
            yield from _ranked(_WELCOME if goes_on else _ENDS_LOOP, condition, outcome)


def _wishes_of_choice(choice: Choice) -> Iterator[tuple[int, Wish]]:
    inside = places_in(choice)
    in_loop = any(
        isinstance(p, Break) or (isinstance(p, Leaf) and p.in_loop) for p in inside
    )
    exits = [
        i
        for i, (_, body) in enumerate(choice.arms)
        if body and in_loop and leaves_loop(body)
    ]
    rank, taken = (_ENDS_LOOP, exits[0]) if exits else (_WELCOME, 0)
    subject = choice.branching.subject
    if subject and subject.expression and choice.arms:
        cases = [branch.label.name for branch, _ in choice.arms if branch.label]
        if len(cases) == len(choice.arms):
            yield from (
                (_NEEDED, w) for w in wish_about(subject.expression, "in", cases)
            )
        test, other = ("==", cases[taken]) if cases[taken:] else ("not in", cases)
        yield from ((rank, w) for w in wish_about(subject.expression, test, other))
    for index, (branch, _) in enumerate(choice.arms[: taken + 1]):
        if branch.test:
            yield from _ranked(rank, branch.test, index == taken)


def _ranked(rank: int, test: Condition, outcome: bool) -> Iterator[tuple[int, Wish]]:
    wishes = wishes_for(test.expression, outcome) if test.expression else ()
    return ((rank, wish) for wish in wishes)
