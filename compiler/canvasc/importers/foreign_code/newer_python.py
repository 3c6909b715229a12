"""Rewrites the f-strings that only Python 3.12 and later can read, so that 3.11 runs them too.

Since 3.12 a field may hold the string's own quotes, a backslash or a line break. Black's parser
reads those on any version of Python.
"""

from typing import Any

from ...compiler.emit import literals
from ..steps.python_source import Source


def with_older_f_strings(code: str) -> str:
    """Returns the code with `str.format` for each such string, or as it is if it has a fault."""
    # Loading black is slow, and hardly any code gets here.
    from black.parsing import InvalidInput, lib2to3_parse

    try:
        tree = lib2to3_parse(code)
    except InvalidInput:
        return code
    return _rewritten(tree)


def _kind(node: Any) -> str:
    from blib2to3.pytree import type_repr  # type: ignore[import-untyped]

    return str(type_repr(node.type))


def _rewritten(node: Any) -> str:
    # Strings that stand side by side are one string.
    is_run = _kind(node) == "atom" and "fstring" in map(_kind, node.children)
    is_run = is_run and str(node.children[0]).strip()[-1:] in ("'", '"')
    if (is_run or _kind(node) == "fstring") and not _is_readable(str(node)):
        parts = node.children if is_run else [node]
        return f"{node.prefix}({' + '.join(map(_as_format_call, parts))})"
    if not node.children:
        return str(node)
    return "".join(map(_rewritten, node.children))


def _is_readable(expression: str) -> bool:
    try:
        Source(f"({expression}\n)")
    except SyntaxError:
        return False
    return True


def _as_format_call(string: Any) -> str:
    if _kind(string) != "fstring":
        return str(string).removeprefix(string.prefix)
    values: list[str] = []
    start, *parts = string.children
    opening = start.value.replace("f", "").replace("F", "")
    text = "".join(_without_values(part, values) for part in parts)
    return f"{opening}{text}.format({', '.join(values)})"


def _without_values(part: Any, values: list[str]) -> str:
    """Returns a part of an f-string with empty fields, and adds what they held to `values`."""
    if not part.children:
        return str(part.value)
    if _kind(part) != "fstring_replacement_field":
        return "".join(_without_values(child, values) for child in part.children)
    _, value, *rest = part.children
    values.append(f"({_rewritten(value).strip()})")
    shown = ""
    if str(rest[0]).strip() == "=":
        # `{x=}` shows the expression as it is written, and then the `repr` of its value.
        written = f"{value}{rest.pop(0)}{rest[0].prefix}"
        values.insert(-1, literals.string(written))
        shown = "{}"
        if len(rest) == 1:
            return "{}{!r}"
    return shown + "{" + "".join(_without_values(child, values) for child in rest)
