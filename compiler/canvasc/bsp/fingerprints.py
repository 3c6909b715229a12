"""Fingerprints tell whether a node is the same one that a stored run has finished.

Code is known by its source: a function's own, and that of what it uses in its file and
in the user's other files. So mending one step leaves the others in its file unchanged,
and comments, docstrings, layout and line numbers do not count.
"""

import dis
import hashlib
import sys
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

from .sources import Sources

# Upgrading these is not a change to the workflow.
_FRAMEWORKS = ("google", "pydantic", "litellm", "canvasc", *sys.stdlib_module_names)
_DEEPEST = 12
# A step that is given this in place of its fingerprint counts as unchanged.
UNKNOWN = "unknown"


def differ(stored: str, current: str) -> bool:
    return stored not in (current, UNKNOWN)


class Fingerprints:
    """Takes fingerprints, and remembers those of functions and classes."""

    def __init__(self) -> None:
        self._sources = Sources()
        self._code: dict[object, str] = {}

    def of(self, identity: object) -> str:
        """Returns a hash of the value. A `fingerprint_version` above 1 is put before it."""
        text = repr(self._described(identity, 0))
        digest = hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
        version = getattr(identity, "fingerprint_version", 1)
        return digest if version == 1 else f"{version}:{digest}"

    def _described(self, value: Any, depth: int) -> Any:
        """Returns plain data whose `repr` is the same in every process."""
        if value is None or isinstance(value, str | int | float | bytes | Enum):
            return value
        if depth > _DEEPEST:
            return None
        if isinstance(value, FunctionType | type):
            if value not in self._code:
                # A function may be in its own closure.
                self._code[value] = ""
                self._code[value] = self.of(self._source_of(value))
            return self._code[value]
        inner = partial(self._described, depth=depth + 1)
        match value:
            case list() | tuple():
                return list(map(inner, value))
            case Mapping():
                return [(inner(key), inner(item)) for key, item in value.items()]
            case set() | frozenset():
                return sorted(repr(inner(item)) for item in value)
            case MethodType():
                return inner((value.__func__, value.__self__))
            case partial():
                return inner((value.func, value.args, value.keywords))
            case CodeType():
                return inner((value.co_code, value.co_consts, value.co_names))
        # Other objects are known by their class, unless they say what else matters.
        essence = getattr(
            value, "canvasc_identity", getattr(value, "__wrapped__", None)
        )
        return inner((type(value), essence))

    def _source_of(self, code: FunctionType | type) -> object:
        module, name = code.__module__ or "", code.__qualname__
        if module.partition(".")[0] in _FRAMEWORKS or "._shim." in module:
            return name
        if isinstance(code, type):
            return name, self._sources.of(module, name, None)
        compiled = code.__code__
        # `functools.wraps` gives a wrapper the names of what it wraps.
        home = code.__globals__.get("__name__", module)
        source = self._sources.of(home, compiled.co_qualname, compiled.co_firstlineno)
        # What is typed at a prompt has no file.
        return name, source or compiled, _captured_by(code)


def _captured_by(function: FunctionType) -> list[object]:
    """Returns the code and the constants in its closure, but nothing that it reassigns."""
    code, captured = function.__code__, list(function.__defaults__ or ())
    assigned = {
        instruction.argval
        for instruction in dis.get_instructions(code)
        if instruction.opname == "STORE_DEREF"
    }
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if name not in assigned:
            # A cell is empty until its variable has been given a value.
            with suppress(ValueError):
                captured.append(cell.cell_contents)
    kinds = (str, int, float, tuple, FunctionType)
    return [value for value in captured if isinstance(value, kinds)]
