"""Keeps Python from compiling a file of the project that is over the limits."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path

from ...compiler.limits import exceeded_python_limit
from ..result import CannotImport
from .source_code import source_of


class _Guard:
    """An import finder that finds nothing itself, but looks at what would be found."""

    def __init__(self, is_own: Callable[[str | None], bool]) -> None:
        self._is_own = is_own
        self.refusal: CannotImport | None = None

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> None:
        spec = PathFinder.find_spec(name, path)
        if not (spec and spec.origin and self._is_own(spec.origin)):
            return
        if excess := exceeded_python_limit(source_of(Path(spec.origin))):
            message = f"{os.path.relpath(spec.origin)}: the file is over {excess}"
            self.refusal = CannotImport(message, "split it")
            raise self.refusal


@contextmanager
def refusing_huge_files(is_own: Callable[[str | None], bool]) -> Iterator[None]:
    """Raises CannotImport, even if the project catches the failure of its own import."""
    sys.meta_path.insert(0, guard := _Guard(is_own))
    try:
        yield
    finally:
        sys.meta_path.remove(guard)
    if guard.refusal:
        raise guard.refusal
