"""Lists the functions and the methods that an expression may call."""

from typing import NamedTuple

from ..limits import MAX_EXPRESSION_LENGTH

_ANY_NUMBER = MAX_EXPRESSION_LENGTH


class Signature(NamedTuple):
    """A call has from `fewest` to `most` arguments, and perhaps this one keyword."""

    fewest: int
    most: int
    # A hint shows how it is called.
    usage: str
    keyword: str | None = None


FUNCTIONS = {
    "len": Signature(1, 1, "`len(x)`"),
    "int": Signature(1, 1, "`int(x)`"),
    "float": Signature(1, 1, "`float(x)`"),
    "str": Signature(1, 1, "`str(x)`"),
    "round": Signature(1, 2, "`round(x)` or `round(x, digits)`"),
    "min": Signature(1, _ANY_NUMBER, "`min(a, b)` or `min(xs, default=0)`", "default"),
    "max": Signature(1, _ANY_NUMBER, "`max(a, b)` or `max(xs, default=0)`", "default"),
    "sum": Signature(1, 2, "`sum(xs)`"),
    "sorted": Signature(1, 1, "`sorted(xs)` or `sorted(xs, reverse=True)`", "reverse"),
    "any": Signature(1, 1, "`any(x > 0 for x in xs)`"),
    "all": Signature(1, 1, "`all(x > 0 for x in xs)`"),
    "from_json": Signature(1, 1, "`from_json(text)`"),
    "first": Signature(
        2, _ANY_NUMBER, "`first(a, b)`, or for a list's first item `xs[0]`"
    ),
    "required": Signature(1, 1, "`required(key)`"),
    "exact": Signature(1, 1, "`exact(x)`"),
}
METHODS = {
    "lower": Signature(0, 0, "`.lower()`"),
    "upper": Signature(0, 0, "`.upper()`"),
    "strip": Signature(0, 1, "`.strip()`"),
    "startswith": Signature(1, 1, "`.startswith('a')`"),
    "endswith": Signature(1, 1, "`.endswith('z')`"),
    "split": Signature(0, 2, "`.split()` or `.split(',')`", "maxsplit"),
    "join": Signature(1, 1, "`', '.join(xs)`"),
    "replace": Signature(2, 3, "`.replace('old', 'new')`"),
}

# People call these out of habit from other languages.
CALL_HINTS = {
    "includes": "write `x in y` for `y.includes(x)`",
    "contains": "write `x in y` for `y.contains(x)`",
    "indexOf": "write `x in y` to test whether y has x",
    "toLowerCase": "write `.lower()`",
    "toUpperCase": "write `.upper()`",
    "trim": "write `.strip()`",
    "startsWith": "write `.startswith(...)`",
    "endsWith": "write `.endswith(...)`",
    "parseInt": "write `int(...)`",
    "parseFloat": "write `float(...)`",
    "Number": "write `float(...)`",
    "String": "write `str(...)`",
    "get": "write `state.get('key')` for a key, and `a.b` for a field",
    "loads": "write `from_json(...)`",
    "parse": "write `from_json(...)`",
    "coalesce": "write `first(...)`",
    "replaceAll": "write `.replace(...)`",
    "splitlines": "write `.split('\\n')`",
    "append": "write `xs + [x]`",
    "map": "write `[x.name for x in xs]`",
    "filter": "write `[x for x in xs if x > 0]`",
}
