"""Finds the keys that an expression reads, and what a test proves about them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..diagnostics import JsonPath, Location
from ..ir.expressions import (
    Comprehension,
    Conditional,
    Constant,
    Expression,
    FunctionCall,
    HasKey,
    Item,
    Key,
    LoopVariable,
    Operation,
    Slice,
    field_name,
    list_argument,
    parts_of,
    split_items,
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
    # The read happens only if none of these keys is set, as for `b` in `first(a, b)`.
    alternatives: frozenset[str] = frozenset()
    # The read happens only if these keys are empty, which may rule a failure out.
    empty_keys: frozenset[str] = frozenset()
    # Such a read only tells a mock of more fields, as `row.id` does in a comprehension.
    is_indirect: bool = False
    # A Jinja template computes with the value, and has not tested it before.
    needs_value: bool = False
    # A Jinja template does not name the key here, but a variable or a field of it.
    is_through_variable: bool = False

    @property
    def needed(self) -> str:
        """Returns the key that has to be set, or a name for "it or an alternative"."""
        return "\0".join(sorted({self.key, *self.alternatives}))


class _Path(NamedTuple):
    """A path is a key, and the fields that lead from it to a value."""

    key: str
    fields: tuple[str | None, ...] = ()

    def child(self, field: str | None) -> "_Path":
        return _Path(self.key, (*self.fields, field))


class _Facts(NamedTuple):
    """This is what holds wherever a part of an expression is evaluated."""

    set_keys: frozenset[str] = frozenset()
    unset_keys: frozenset[str] = frozenset()
    empty_keys: frozenset[str] = frozenset()
    # Each variable of a comprehension is here, with the part of a key that it stands for.
    variables: Mapping[str, _Path | None] = {}

    def after(self, test: Expression, outcome: bool) -> "_Facts":
        return self._replace(
            set_keys=self.set_keys | keys_proved_set(test, outcome),
            unset_keys=self.unset_keys | _keys_proved_unset(test, outcome),
            empty_keys=self.empty_keys | keys_proved_empty(test, outcome),
        )

    def path_of(self, expression: Expression) -> _Path | None:
        match expression:
            case Key(name):
                return _Path(name)
            case LoopVariable(name):
                return self.variables[name]
            case Item(base, index) if owner := self.path_of(base):
                return owner.child(field_name(index))
            case Slice(base) | FunctionCall("exact" | "required" | "sorted", (base,)):
                return self.path_of(base)
        return None


def reads_in(expression: Expression, path: JsonPath) -> Iterator[Read]:
    """Yields the expression's reads. One is optional if a test before it proves its key."""
    return _ReadFinder(path).visit(expression, _Facts())


class _ReadFinder:
    def __init__(self, path: JsonPath) -> None:
        self._path = path

    def visit(self, expression: Expression, facts: _Facts) -> Iterator[Read]:
        start, indexes = split_items(expression)
        for index in reversed(indexes):
            yield from self.visit(index, facts)
        if isinstance(start, Key | HasKey):
            yield self._read(start, indexes, expression, facts)
        elif indexes:
            yield from self._indirect(facts.path_of(expression), expression)
        match start:
            case Operation("and" | "or" as operator, operands):
                for operand in operands:
                    yield from self.visit(operand, facts)
                    facts = facts.after(operand, operator == "and")
            case Conditional(test, then, otherwise):
                yield from self.visit(test, facts)
                yield from self.visit(then, facts.after(test, True))
                yield from self.visit(otherwise, facts.after(test, False))
            case Comprehension():
                yield from self._comprehension(start, facts)
            case FunctionCall("required", (Key(name) as key,)):
                allowed = facts._replace(set_keys=facts.set_keys | {name})
                yield from self.visit(key, allowed)
            case FunctionCall("first", arguments):
                yield from self._first(arguments, facts)
            case _:
                for part in parts_of(start):
                    yield from self.visit(part, facts)
        if isinstance(start, FunctionCall) and (items := list_argument(start)):
            whole = facts.path_of(items)
            yield from self._indirect(whole and whole.child(None), items)

    def _read(
        self,
        key: Key | HasKey,
        indexes: tuple[Expression, ...],
        whole: Expression,
        facts: _Facts,
    ) -> Read:
        is_optional = isinstance(key, HasKey) or bool(key.default)
        return Read(
            key.name,
            Location(self._path, whole.span),
            tuple(map(field_name, indexes)),
            is_optional or key.name in facts.set_keys,
            f"state.get({key.name!r})",
            alternatives=facts.unset_keys,
            empty_keys=facts.empty_keys,
        )

    def _indirect(self, path: _Path | None, at: Expression) -> Iterator[Read]:
        if path:
            location = Location(self._path, at.span)
            yield Read(path.key, location, path.fields, optional=True, is_indirect=True)

    def _comprehension(self, whole: Comprehension, facts: _Facts) -> Iterator[Read]:
        for names, items, tests in whole.clauses:
            yield from self.visit(items, facts)
            path = facts.path_of(items)
            path = path and path.child(None)
            yield from self._indirect(path, items)
            if path and len(names) > 1:
                path = path.child(None)
            variables = {**facts.variables, **dict.fromkeys(names, path)}
            facts = facts._replace(variables=variables)
            for test in tests:
                yield from self.visit(test, facts)
                facts = facts.after(test, True)
        yield from self.visit(whole.element, facts)

    def _first(
        self, arguments: tuple[Expression, ...], facts: _Facts
    ) -> Iterator[Read]:
        """A key before the last argument may be unset, and the last is read only then."""
        passed_over: set[str] = set()
        for argument in arguments[:-1]:
            keys = _keys_looked_up(argument)
            passed_over |= keys
            allowed = facts._replace(set_keys=facts.set_keys | keys)
            yield from self.visit(argument, allowed)
        unset_keys = facts.unset_keys | passed_over
        yield from self.visit(arguments[-1], facts._replace(unset_keys=unset_keys))


def _keys_looked_up(argument: Expression) -> set[str]:
    """Returns the keys whose absence only makes `first` pass over this argument."""
    match split_items(argument)[0]:
        case Key(name):
            return {name}
        case FunctionCall("exact" | "first", inner):
            return {key for part in inner for key in _keys_looked_up(part)}
    return set()


def _keys_proved_unset(test: Expression, outcome: bool) -> frozenset[str]:
    match test:
        case HasKey(name) if not outcome:
            return frozenset([name])
        case Operation("not", (operand,)):
            return _keys_proved_unset(operand, not outcome)
    return frozenset()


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
