"""Makes the placeholder replies of `--mock`, which fit their schema and the conditions.

The compiler derives constraints from a canvas's conditions, so that loops end and
switches match, and lists them in the manifest by priority. Of the candidate values for a
field, the one that satisfies the earliest constraints is taken.
"""

import json
import math
import operator
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from rstr.xeger import Xeger

from ...compiler.dataflow.mock_constraints import FROM_JSON
from ...shim.core.loose import as_case

# A constraint is the path to a value (None is any index), a test, and its operand.
MockConstraint = tuple[Sequence[str | None], str, Any]

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BOUNDS = {
    "minimum": ">=",
    "maximum": "<=",
    "exclusiveMinimum": ">",
    "exclusiveMaximum": "<",
    "minLength": "len>=",
    "maxLength": "len<=",
    "minItems": "len>=",
    "maxItems": "len<=",
    "multipleOf": "multiple",
    "pattern": "matches",
}
_TYPES_OF_VALUES = {str: "string", int: "number", float: "number", bool: "boolean"}
# Of several types that are asked for, the first is taken. "sized" is a text or a list.
_TYPES_BY_PRIORITY = ("object", "array", "string", "number", "sized", "null", "boolean")
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00",
    "email": "mock@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def placeholder(
    schema: Mapping[str, Any], constraints: Sequence[MockConstraint], text: str
) -> Any:
    """Returns a value that fits the JSON Schema. `text` is used where any text will do."""
    return _Filler(schema.get("$defs", {})).fill(schema, constraints, text, 0)


class _Filler:
    def __init__(self, definitions: Mapping[str, Any]) -> None:
        self._definitions = definitions

    def fill(
        self,
        schema: Mapping[str, Any],
        constraints: Sequence[MockConstraint],
        text: str,
        depth: int,
    ) -> Any:
        if "$ref" in schema:
            schema = self._definitions[schema["$ref"].rpartition("/")[2]]
        tests = [
            (test, schema[name]) for name, test in _BOUNDS.items() if name in schema
        ]
        tests += [
            (test, other)
            for fields, test, other in constraints
            if not fields and test != "type"
        ]
        candidates = self._candidates(schema, constraints, tests, text, depth)
        return max(
            candidates, key=lambda value: [_score(value, *test) for test in tests]
        )

    def _candidates(
        self,
        schema: Mapping[str, Any],
        constraints: Sequence[MockConstraint],
        tests: list[tuple[str, Any]],
        text: str,
        depth: int,
    ) -> Iterator[Any]:
        kind = schema.get("type") or _implied_type(constraints)
        # A hand-written schema may contain itself, and has to end somewhere.
        is_deep = depth > 8
        if "const" in schema or "enum" in schema:
            yield from schema.get("enum") or [schema["const"]]
        elif options := schema.get("anyOf"):
            if is_deep and {"type": "null"} in options:
                options = [{"type": "null"}]
            yield from (
                self.fill(option, constraints, text, depth) for option in options
            )
        elif kind == "object":
            extra = schema.get("additionalProperties")
            named = {}
            if extra is not False:
                named = {
                    path[0]: extra
                    for path, _, _ in constraints
                    if path and path[0] and path[0] != FROM_JSON
                }
            # Without a field, `for name, value in x.items()` would have nothing to show.
            if not (named or schema):
                named = {"key": None}
            yield {
                name: self.fill(
                    _as_schema(field),
                    constraints_under(name, constraints),
                    f"mock {name}",
                    depth + 1,
                )
                for name, field in (named | schema.get("properties", {})).items()
            }
        elif kind == "array":
            least = schema.get("minItems", 0)
            if is_deep and not least:
                yield []
                return
            wanted = [((), "==", other) for test, other in tests if test == "has"]
            inner = [*constraints_under(None, constraints), *wanted[:1]]
            item = self.fill(_as_schema(schema.get("items")), inner, text, depth + 1)
            yield from ([item] * length for length in (1, *_lengths(tests), 0))
        elif kind in ("integer", "number"):
            for number in _numbers(tests):
                if number == int(number):
                    yield int(number)
                elif kind == "number":
                    yield number
        elif kind == "boolean":
            yield from (True, False)
        elif kind == "null":
            yield None
        elif on_data := constraints_under(FROM_JSON, constraints):
            yield json.dumps(self.fill({}, on_data, text, depth + 1))
        else:
            yield from _texts(_FORMATS.get(schema.get("format", ""), text), tests)


def _implied_type(constraints: Sequence[MockConstraint]) -> str:
    """Returns the type for a value that has no schema, by what is asked of it."""
    types: set[str | None] = set()
    for fields, test, other in constraints:
        if fields and fields[0] == FROM_JSON:
            types.add("string")
        elif fields:
            types.add("object" if fields[0] else "array")
        elif test == "type":
            types.add(other)
        elif test.startswith("len"):
            types.add("sized")
        elif test in ("true", "not true"):
            types.add("boolean")
        elif (test, other) == ("==", None):
            types.add("null")
        elif test in _ORDER or test == "number":
            types.add("string" if isinstance(other, str) else "number")
        elif test in ("==", "!=", "in", "not in"):
            values = other if isinstance(other, list) else [other]
            types.update(_TYPES_OF_VALUES.get(type(value)) for value in values)
    found = next((type_ for type_ in _TYPES_BY_PRIORITY if type_ in types), "string")
    return "array" if found == "sized" else found


def _as_schema(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def constraints_under(
    name: str | None, constraints: Sequence[MockConstraint]
) -> list[MockConstraint]:
    """Returns the constraints on one field, or for None on an array's items."""
    return [
        (at[1:], test, other) for at, test, other in constraints if at and at[0] == name
    ]


def _texts(text: str, tests: list[tuple[str, Any]]) -> Iterator[str]:
    yield text
    for test, other in tests:
        if test == "matches":
            writer = Xeger(random.Random(0))
            yield from (writer.xeger(other) for _ in range(200))
        elif test == "in":
            yield from map(str, other)
        elif isinstance(other, str | bool):
            yield other if isinstance(other, str) else as_case(other)
    yield " ".join(str(other) for test, other in tests if test == "has") or text
    yield from (as_case(number) for number in _numbers(tests))
    yield from (text.ljust(length, ".")[:length] for length in _lengths(tests))


def _numbers(tests: list[tuple[str, Any]]) -> list[float]:
    """Returns candidates at, beside and between the numbers that the tests mention."""
    bounds = [other for _, other in tests if type(other) in (int, float)][:12]
    bounds += [
        n
        for test, some in tests
        if test == "in"
        for n in some
        if type(n) in (int, float)
    ]
    near = [1, *(bound + step for bound in bounds for step in (0, 1, -1)), 0, 100]
    near += [(low + high) / 2 for low, high in combinations(bounds[:12], 2)]
    steps = [other for test, other in tests if test == "multiple"]
    return near + [
        (n // step + k) * step for step in steps for n in near for k in (0, 1)
    ]


def _lengths(tests: list[tuple[str, Any]]) -> list[int]:
    bounds = (
        o for test, o in tests if test.startswith("len") and isinstance(o, int | float)
    )
    return [
        int(m) + step for m in bounds for step in (0, 1, -1) if 0 <= m + step <= 100_000
    ]


def _score(value: Any, test: str, other: Any) -> float:
    """Scores a value: 0 if it passes, and for a number that fails, less the farther it is."""
    if _passes(value, test, other):
        return 0
    if test in _ORDER and type(value) in (int, float) and type(other) in (int, float):
        return -1 - abs(float(value - other))
    return -math.inf


def _passes(value: Any, test: str, other: Any) -> bool:
    if test.startswith("len"):
        return isinstance(value, str | list) and _passes(len(value), test[3:], other)
    if test.startswith("not "):
        return not _passes(value, test[4:], other)
    match test:
        case "==" | "!=":
            return (as_case(value) == as_case(other)) == (test == "==")
        case "in":
            return as_case(value) in map(as_case, other)
        case "has":
            if isinstance(value, str):
                return str(other) in value
            return isinstance(value, list) and _passes(other, "in", value)
        case "true":
            return bool(value)
        case "matches":
            return isinstance(value, str) and bool(re.search(other, value))
    try:
        number = float(value)
        if test == "multiple":
            return math.isclose(number / other, round(number / other))
        return test == "number" or bool(_ORDER[test](number, other))
    except (TypeError, ValueError):
        return False
