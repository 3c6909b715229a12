"""Telling whether a node is the same one that a stored run finished.

Code is known by its source: a function's own, and that of what it uses in its file and
in the user's other files. So mending one step leaves the others in its file unchanged,
and comments, layout and line numbers do not count.
"""

import hashlib
import sys
from collections.abc import Mapping
from enum import Enum
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

from .sources import Sources

# Upgrading these is not a change to the workflow.
_FRAMEWORKS = ("google", "pydantic", "litellm", "canvasc", *sys.stdlib_module_names)
_DEEPEST = 12


class Fingerprints:
    def __init__(self) -> None:
        self._sources = Sources()
        self._code: dict[object, str] = {}

    def of(self, identity: object) -> str:
        text = repr(self._described(identity, 0))
        return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()

    def _described(self, value: Any, depth: int) -> Any:
        if value is None or isinstance(value, str | int | float | bytes | Enum):
            return value
        if depth > _DEEPEST:
            return None
        if isinstance(value, FunctionType | type):
            if value not in self._code:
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
        return inner((type(value), getattr(value, "canvasc_identity", None)))

    def _source_of(self, code: FunctionType | type) -> object:
        module, name = code.__module__ or "", code.__qualname__
        if module.partition(".")[0] in _FRAMEWORKS or "._shim." in module:
            return name
        source = self._sources.of(module, name.partition(".")[0])
        # A lambda has no name to find it by, and what is typed at a prompt has no file.
        return name, source or getattr(code, "__code__", None)
