"""Gives a step's function `read_file` and `save_file`, if it has parameters of those names.

They are parameters, and not imports, so that the user's module needs nothing of ours and
can be tested with two plain functions.
"""

import asyncio
import inspect
import threading
from collections.abc import Callable, Container, Coroutine
from typing import Any

from google.adk.agents import InvocationContext

from ..core.errors import Unusable
from ..core.state import as_text
from .objects import FILE_PARAMETERS, File, is_file
from .storage import read_bytes, save_bytes


def file_parameters_of(
    function: Callable[..., Any], taken: Container[str] = ()
) -> list[str]:
    """Lists those that the function asks for. The canvas fills the ones in `taken` itself."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        # Some built-in functions do not tell their parameters.
        return []
    return [n for n in FILE_PARAMETERS if n in parameters and n not in taken]


def file_functions(names: list[str], ctx: InvocationContext) -> dict[str, Any]:
    """Returns the functions for these parameters. It is called on the run's event loop."""
    loop, loop_thread = asyncio.get_running_loop(), threading.get_ident()

    def on_loop(work: Coroutine[Any, Any, Any]) -> Any:
        """An async function awaits the work. A plain one has a thread, and blocks."""
        if threading.get_ident() == loop_thread:
            return work
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    def read_file(file: File) -> Any:
        if not is_file(file):
            raise Unusable(f"`read_file` takes one file, not {as_text(file)[:80]!r}")
        return on_loop(read_bytes(ctx, file))

    def save_file(data: bytes | str, name: str, mime_type: str | None = None) -> Any:
        if not isinstance(data, bytes | bytearray | str):
            kind = type(data).__name__
            raise Unusable(f"`save_file` takes bytes or text, and was given {kind}")
        content = data.encode() if isinstance(data, str) else bytes(data)
        return on_loop(save_bytes(ctx, content, str(name), mime_type))

    functions = {"read_file": read_file, "save_file": save_file}
    return {name: functions[name] for name in names}
