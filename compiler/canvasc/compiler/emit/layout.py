"""Filling in a template and formatting it with black, one statement at a time.

Black is most of a build's time, and its cost grows faster than a module's length. By
statement it grows in step, and a rebuild formats only what has changed.
"""

from functools import cache, lru_cache
from typing import Any

from black import format_str
from black.mode import Mode, TargetVersion
from jinja2 import Environment, PackageLoader, StrictUndefined

# With the version given, black does not try several grammars to find it.
_MODE = Mode(target_versions={TargetVersion.PY311})


def filled(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


@lru_cache(maxsize=1 << 15)
def statement(template: str, **values: Any) -> str:
    """All values must be hashable."""
    return formatted(filled(template, **values))


def formatted(code: str) -> str:
    return format_str(code, mode=_MODE)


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
