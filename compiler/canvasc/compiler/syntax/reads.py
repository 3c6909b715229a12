"""Finds the keys that an expression reads, and what a test proves about them."""

from collections.abc import Iterator
from typing import NamedTuple

from ..diagnostics import JsonPath, Location
from ..ir.expressions import (
    Constant,
    Expression,
    HasKey,
    Item,
    Key,
    Operation,
    parts_of,
)


class Read(NamedTuple):
    """A read is one use of a key of the state in a template or an expression."""

    key: str
    location: Location
    # These fields are read from the key's value, outermost first. None is any index.
    fields: tuple[str | None, ...] = ()
    optional: bool = False
    # Hints suggest this spelling, which would make the read optional.
    as_optional: str = ""


def reads_in(
    expression: Expression, path: JsonPath, known_set: frozenset[str] = frozenset()
) -> Iterator[Read]:
    """Yields the expression's reads. One is optional if an earlier operand tests its key."""
    start, fields = expression, list[str | None]()
    while isinstance(start, Item):
        name = start.index.value if isinstance(start.index, Constant) else None
        fields.insert(0, name if isinstance(name, str) else None)
        yield from reads_in(start.index, path, known_set)
        start = start.base
    if isinstance(start, Key | HasKey):
        optional = isinstance(start, HasKey) or bool(start.default)
        location = Location(path, expression.span)
        spelling = f"state.get({start.name!r})"
        optional = optional or start.name in known_set
        yield Read(start.name, location, tuple(fields), optional, spelling)
    for part in parts_of(start):
        yield from reads_in(part, path, known_set)
        if isinstance(start, Operation) and start.operator in ("and", "or"):
            known_set |= keys_proved_set(part, start.operator == "and")


def keys_proved_set(test: Expression, outcome: bool) -> frozenset[str]:
    """Returns the keys that must be set for the test to have this outcome."""
    match test:
        case HasKey(name) if outcome:
            return frozenset([name])
        case Key(name, None) if outcome:
            return frozenset([name])
        case Key(name, Constant(default)) if bool(default) != outcome:
            return frozenset([name])
        case Operation("not", (operand,)):
            return keys_proved_set(operand, not outcome)
        case Operation("and" | "or" as operator, operands):
            proved = [keys_proved_set(operand, outcome) for operand in operands]
            return _combine_proofs(proved, operator, outcome)
        case Operation(
            "==" | "!=" | "is" | "is not" as operator,
            (Key(name, Constant() | None as fallback), Constant(value)),
        ):
            if_unset = fallback.value if fallback else None
            outcome_if_unset = (if_unset == value) == (operator in ("==", "is"))
            return frozenset([name] if outcome != outcome_if_unset else [])
    return frozenset()


def keys_proved_empty(test: Expression, outcome: bool) -> frozenset[str]:
    """Returns the keys that cannot hold any text if the test has this outcome."""
    match test:
        case HasKey(name) | Key(name) if not outcome:
            return frozenset([name])
        case Operation("not", (operand,)):
            return keys_proved_empty(operand, not outcome)
        case Operation("and" | "or" as operator, operands):
            proved = [keys_proved_empty(operand, outcome) for operand in operands]
            return _combine_proofs(proved, operator, outcome)
        case Operation(
            "==" | "!=" | "is" | "is not" as operator, (Key(name), Constant(None | ""))
        ):
            return frozenset([name] if outcome == (operator in ("==", "is")) else [])
    return frozenset()


def _combine_proofs(
    proved: list[frozenset[str]], operator: str, outcome: bool
) -> frozenset[str]:
    """Returns what an `and` or an `or` proves, given what each operand would prove."""
    if outcome == (operator == "and"):
        # Every operand of a true `and`, or of a false `or`, had this outcome.
        return frozenset.union(*proved)
    return frozenset.intersection(*proved)
