"""Fills in templates and formats them with black, one statement at a time.

Black is most of a build's time, and its cost grows faster than a module's length. By
statement it grows in step, and a rebuild formats only what has changed.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from black import format_str
from black.mode import Mode, TargetVersion
from jinja2 import Environment, PackageLoader, StrictUndefined

from .literals import WIDTH

# With the version given, black does not try several grammars to find it.
_MODE = Mode(target_versions={TargetVersion.PY311})
_INDENT = "    "


def filled(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


@lru_cache(maxsize=1 << 15)
def statement(template: str, **values: Any) -> str:
    """Returns the filled and formatted template. All values must be hashable."""
    return formatted(filled(template, **values))


def formatted(code: str) -> str:
    return format_str(code, mode=_MODE)


def assignment(code: str, comment: str = "", calls: tuple[str, ...] = ()) -> str:
    """Returns an assignment, with the comment above it and the calls that follow it."""
    return statement("constructor.py", assignment=code, comment=comment, calls=calls)


# Black formats twice whatever it changes. So the next three functions break lines where
# black would have to, which halves its work.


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


def bracketed(opening: str, items: Iterable[str], closing: str) -> str:
    """Returns one argument of a call, with a line for each item if they do not fit on one."""
    items = list(items)
    line = f"{opening}{', '.join(items)}{closing}"
    if len(f"{_INDENT}{line},") <= WIDTH:
        return line
    lines = "".join(f"{_INDENT}{_INDENT}{item},\n" for item in items)
    return f"{opening}\n{lines}{_INDENT}{closing}"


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
