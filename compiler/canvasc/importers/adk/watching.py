"""Where a project makes its nodes and reads its variables, seen while it is imported."""

import ast
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple
from unittest.mock import patch

from google.adk.workflow import BaseNode

from .source_code import place_of, tree_of


class Seen(NamedTuple):
    # By a node's name, the file and the call that made it.
    calls: dict[str, tuple[str, ast.Call]]
    # By a variable's name, the place that read it.
    variables: dict[str, str]


@contextmanager
def watching(is_own: Callable[[str], bool]) -> Iterator[Seen]:
    seen, environ = Seen({}, {}), type(os.environ)
    make, look_up = BaseNode.__init__, environ.__getitem__

    @wraps(make)
    def making(node: BaseNode, /, **fields: Any) -> None:
        make(node, **fields)
        frame = _caller(
            lambda f: f.f_code.co_name == "__init__" or not is_own(f.f_code.co_filename)
        )
        if frame and (call := _call_at(frame)):
            file = os.path.relpath(frame.f_code.co_filename)
            seen.calls.setdefault(node.name, (file, call))

    def looking_up(variables: Any, name: str) -> Any:
        frame = _caller(
            lambda f: f.f_globals.get("__name__") in ("os", "collections.abc")
        )
        # `dict(os.environ)` reads them all, and means none.
        if (
            frame
            and is_own(frame.f_code.co_filename)
            and name
            in (file := Path(frame.f_code.co_filename)).read_text("utf-8", "replace")
        ):
            seen.variables.setdefault(name, place_of(file, frame.f_lineno))
        return look_up(variables, name)

    with (
        patch.object(BaseNode, "__init__", making),
        patch.object(environ, "__getitem__", looking_up),
    ):
        yield seen


def _caller(is_passed_over: Callable[[FrameType], bool]) -> FrameType | None:
    frame: FrameType | None = sys._getframe(2)
    while frame and is_passed_over(frame):
        frame = frame.f_back
    return frame


def _call_at(frame: FrameType) -> ast.Call | None:
    at = inspect.getframeinfo(frame, 0).positions
    for node in ast.walk(tree_of(Path(frame.f_code.co_filename))):
        if (
            at
            and isinstance(node, ast.Call)
            and (node.end_lineno, node.end_col_offset)
            == (at.end_lineno, at.end_col_offset)
        ):
            return node
    return None
