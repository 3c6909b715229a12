"""Collects pieces of Python from several sources in one module, in which no two names clash."""

import ast
import builtins
import importlib
import inspect
import keyword
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ...compiler.emit import literals
from ...compiler.lower.names import Scope, identifier, snake_case
from ..result import Json
from .python_source import Source, module_names, name_bound_by, variables_in

_RESERVED = frozenset([*keyword.kwlist, *vars(builtins)])
_SIMPLE_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "None",
}


class Import(NamedTuple):
    """This is `from module import member`, or `import module` if there is no member."""

    module: str
    member: str = ""
    alias: str = ""

    @property
    def name(self) -> str:
        """Returns the name that the import binds."""
        return self.alias or self.member or self.module.partition(".")[0]

    @property
    def value(self) -> tuple[str, str]:
        """Says what that name stands for. `import a.b` and `import a.c` bind the same `a`."""
        return self.module if self.alias or self.member else self.name, self.member


def imports_in(statement: ast.Import | ast.ImportFrom) -> Iterator[Import]:
    for alias in statement.names:
        if isinstance(statement, ast.Import):
            yield Import(alias.name, alias=alias.asname or "")
        else:
            yield Import(statement.module or "", alias.name, alias.asname or "")


class PythonModule:
    """A module under construction."""

    def __init__(self) -> None:
        self._names = Scope(_RESERVED, "_")
        self._imports: set[Import] = set()
        self._imported: dict[str, tuple[str, str]] = {}
        self._copies: dict[tuple[str, str], str] = {}
        self._helpers: list[str] = []
        self._pieces: list[str] = []

    @property
    def is_empty(self) -> bool:
        return not (self._helpers or self._pieces)

    def is_free(self, name: str) -> bool:
        return name not in self._names and name not in _RESERVED

    def claim(self, wanted: str, avoiding: Iterable[str] = ()) -> str:
        """Returns an unused name, which is `wanted` or that with a number."""
        avoided = set(avoiding)
        name = self._names.claim(wanted)
        while name in avoided:
            name = self._names.claim(wanted)
        return name

    def function_name(self, title: str, avoiding: Iterable[str] = ()) -> str:
        """Returns an unused name that reads like the title, and hides no standard module."""
        name = snake_case(identifier(title, "step", start="step_"))
        if name in _RESERVED or name in sys.stdlib_module_names:
            name += "_step"
        return self.claim(name, avoiding)

    def accepts(self, wanted: Import) -> bool:
        """Says whether the import can keep its name."""
        known = self._imported.get(wanted.name)
        return self.is_free(wanted.name) or known == wanted.value

    def add_import(self, wanted: Import) -> str:
        """Adds an import, and returns its name, which is an alias if its own is taken."""
        if not self.accepts(wanted):
            same = (n for n, value in self._imported.items() if value == wanted.value)
            wanted = wanted._replace(alias=next(same, "") or self.claim(wanted.name))
        elif self.is_free(wanted.name):
            self.claim(wanted.name)
        self._imported[wanted.name] = wanted.value
        self._imports.add(wanted)
        return wanted.name

    def add(self, code: str) -> None:
        """Adds code whose top-level names have been claimed."""
        self._pieces.append(code.strip("\n"))

    def merge(self, source: Source, title: str) -> str:
        """Adds imports and definitions, and returns the name of the last, which is the title's."""
        names: dict[str, str] = {}
        kept = []
        for statement in source.tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                names |= {i.name: self.add_import(i) for i in imports_in(statement)}
                continue
            kept.append(source.with_comments(statement))
            for name, _, binds in module_names(statement):
                if binds and statement is source.tree.body[-1]:
                    names[name] = last = self.function_name(
                        title, variables_in(source.tree)
                    )
                elif binds:
                    names[name] = self.claim(name)
        self.add(Source("\n\n\n".join(kept)).renamed(names))
        return last

    def copy(self, module: str, name: str) -> str:
        """Copies a definition from one of our modules, with all that it uses. Returns its name."""
        if (module, name) not in self._copies:
            self._copy(module, name)
        return self._copies[module, name]

    def _copy(self, module: str, name: str) -> None:
        source, statements = _definitions_in(module)
        statement = statements[name]
        if isinstance(statement, ast.ImportFrom) and statement.level:
            relative = "." * statement.level + (statement.module or "")
            other = importlib.import_module(relative, sys.modules[module].__package__)
            member = next(a.name for a in statement.names if name_bound_by(a) == name)
            self._copies[module, name] = self.copy(other.__name__, member)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            wanted = next(i for i in imports_in(statement) if i.name == name)
            self._copies[module, name] = self.add_import(wanted)
        else:
            self._copies[module, name] = self.claim(name)
            used = dict.fromkeys(use.name for use in module_names(statement))
            names = {n: self.copy(module, n) for n in used if n in statements}
            self._helpers.append(Source(source.with_comments(statement)).renamed(names))

    def annotation(self, schema: Json, title: str) -> str:
        """Returns the type for a JSON Schema. An object with `properties` becomes a TypedDict."""
        kind = schema.get("type")
        if isinstance(kind, list):
            types = (self.annotation(schema | {"type": k}, title) for k in kind)
            return " | ".join(dict.fromkeys(types))
        if schema.get("enum") and kind != "null":
            values = ", ".join(literals.data(value) for value in schema["enum"])
            return f"{self._typing('Literal')}[{values}]"
        if kind == "array":
            return (
                f"list[{self.annotation(schema.get('items') or {}, f'{title} item')}]"
            )
        if kind == "object" and "properties" in schema:
            return self._typed_dict(schema["properties"], title)
        if kind == "object":
            return f"dict[str, {self._typing('Any')}]"
        return _SIMPLE_TYPES.get(str(kind)) or self._typing("Any")

    def _typing(self, member: str) -> str:
        return self.add_import(Import("typing", member))

    def _typed_dict(self, properties: dict[str, Any], title: str) -> str:
        types = {k: self.annotation(v, f"{title} {k}") for k, v in properties.items()}
        words = identifier(title, "result", start="step_").split("_")
        name = self.claim("".join(word[:1].upper() + word[1:] for word in words))
        # Before Python 3.12, pydantic and so ADK refuse the one in `typing`.
        base = self.add_import(Import("typing_extensions", "TypedDict"))
        if types and all(is_plain_name(key) for key in types):
            fields = "".join(f"\n    {key}: {type_}" for key, type_ in types.items())
            self.add(f"class {name}({base}):{fields}")
        else:
            fields = ", ".join(f"{literals.string(k)}: {t}" for k, t in types.items())
            self.add(f'{name} = {base}("{name}", {{{fields}}})')
        return name

    def text(self, docstring: str) -> str:
        head = "\n\n".join([literals.docstring(docstring), *self._import_groups()])
        return "\n\n\n".join([head, *self._helpers, *self._pieces]) + "\n"

    def _import_groups(self) -> Iterator[str]:
        """Yields the imports from the standard library, and then the others."""
        standard = {
            item
            for item in self._imports
            if item.module.partition(".")[0] in sys.stdlib_module_names
        }
        for group in (standard, self._imports - standard):
            lines: list[str] = []
            members: dict[str, list[str]] = {}
            for module, member, alias in sorted(group):
                renaming = f" as {alias}" if alias else ""
                if member:
                    members.setdefault(module, []).append(member + renaming)
                else:
                    lines.append(f"import {module}{renaming}")
            lines += (f"from {m} import {', '.join(n)}" for m, n in members.items())
            if lines:
                yield "\n".join(lines)


def is_plain_name(text: str) -> bool:
    """Says whether the text can be a parameter's or a field's name, just as it is."""
    # Python normalises a name's Unicode, and mangles one with two underscores in a class.
    return (
        text.isidentifier()
        and not keyword.iskeyword(text)
        and not text.startswith("__")
        and (text.isascii() or identifier(text, "x", start="") == text)
    )


@lru_cache
def _definitions_in(module: str) -> tuple[Source, dict[str, ast.stmt]]:
    source = Source(inspect.getsource(sys.modules[module]))
    return source, {
        use.name: statement
        for statement in source.tree.body
        for use in module_names(statement)
        if use.binds
    }
