"""Fills in templates and formats them with black, one statement at a time.

Black is slow, and its cost grows faster than a module's length. So it sees only the
statements that are not yet in its form, and a rebuild formats only what has changed.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from .black_form import is_in_black_form
from .literals import WIDTH

_INDENT = "    "


def filled(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


@lru_cache(maxsize=1 << 15)
def statement(template: str, **values: Any) -> str:
    """Returns the filled and formatted template. All values must be hashable."""
    return formatted(filled(template, **values))


def formatted(code: str) -> str:
    if is_in_black_form(code):
        return code
    # Importing black takes a quarter of a small build.
    from black import format_str
    from black.mode import Mode, TargetVersion

    # With the version given, black does not try several grammars to find it.
    return format_str(code, mode=Mode(target_versions={TargetVersion.PY311}))


def assignment(code: str, comment: str = "", calls: tuple[str, ...] = ()) -> str:
    """Returns an assignment, with the comment above it and the calls that follow it."""
    return statement("constructor.py", assignment=code, comment=comment, calls=calls)


# The next three functions break lines where black would, so that it need not see them.


def long_call(callee: str, arguments: Iterable[str]) -> str:
    """Returns a call with a line for each argument."""
    lines = "".join(f"{_INDENT}{argument},\n" for argument in arguments)
    return f"{callee}(\n{lines})"


def short_call(callee: str, arguments: Sequence[str]) -> str:
    """Returns a call on one line if it fits, and otherwise as `long_call` does."""
    joined = ", ".join(arguments)
    if "\n" in joined or len(_INDENT + joined) > WIDTH:
        return long_call(callee, arguments)
    if len(line := f"{callee}({joined})") <= WIDTH:
        return line
    return f"{callee}(\n{_INDENT}{joined}\n)"


def bracketed(opening: str, items: Iterable[str], closing: str, depth: int = 1) -> str:
    """Returns one argument of a call, with a line for each item if they do not fit on one.

    With a greater `depth`, it returns an item that is inside so many brackets.
    """
    items, indent = list(items), _INDENT * depth
    line = f"{opening}{', '.join(items)}{closing}"
    if len(f"{indent}{line},") <= WIDTH:
        return line
    lines = "".join(f"{indent}{_INDENT}{item},\n" for item in items)
    return f"{opening}\n{lines}{indent}{closing}"


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("canvasc_templates", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
