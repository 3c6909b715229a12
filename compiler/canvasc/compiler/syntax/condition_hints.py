"""The Python spelling for what people write in a condition out of other habits."""

import re

_STRING = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
_HABITS = {
    "===": "write `==` for `===`",
    "!==": "write `!=` for `!==`",
    "&&": "write `and` for `&&`",
    r"\|\|": "write `or` for `||`",
    "!(?!=)": "write `not` for `!`",
    r"\.includes\(": "write `x in y` for `y.includes(x)`",
    r"(?<![=!<>])=(?![=<>])": "write `==` to compare",
    "<>": "write `!=` for `<>`",
    "=>|=<": "write `>=` or `<=`",
    r"\b(?:AND|OR|NOT)\b": "write `and`, `or` and `not` in lower case",
    r"\bcontains\b": "write `x in y` for `y contains x`",
    "[“”‘’]": "write straight quotes, ' or \"",
    r"\b(?:user|app|temp):\w+": "write a prefixed key as `state['user:key']`",
    r"\$?\{+[\w. ]+\??\}+": "name a key without braces: they are for templates",
    r"\b(?:class|from|pass|continue|break|return|global|import|with|as)\b": (
        "this word is Python's own: write a key or field in quotes, `state['class']`"
    ),
}
_CALLS = {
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
}


def syntax_hint(text: str) -> tuple[tuple[int, int], str] | None:
    """The first habit in the text, and the hints for all of them."""
    code = _STRING.sub(lambda string: "0" * len(string[0]), text)
    found = sorted(
        (match.span(), hint)
        for pattern, hint in _HABITS.items()
        if (match := re.search(pattern, code))
    )
    return (found[0][0], "; ".join(hint for _, hint in found)) if found else None


def call_hint(name: str) -> str | None:
    return _CALLS.get(name)
