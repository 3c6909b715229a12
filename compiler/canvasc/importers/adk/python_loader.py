"""Importing a project's Python, and telling where its objects are."""

import ast
import importlib
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from ...shim.core.secret_detection import is_secret_name
from ..result import CannotImport, ImportNote
from ..secrets import in_setting, unclaimed
from .environment import stand_in_for_secrets
from .objects import Code, Unnamed
from .size_guard import refusing_huge_files
from .source_code import tree_of
from .watching import watching


class PythonProject:
    def __init__(self, source: str) -> None:
        """`source` is a file or a module, and may end in `:NAME`."""
        module, _, self._wanted = (
            source.rpartition(":") if re.search(r":\w+$", source) else (source, "", "")
        )
        self._base = Path.cwd()
        if module.endswith(".py"):
            self._base, module = _module_of(Path(os.path.abspath(module)))
        sys.path.insert(0, str(self._base))
        stand_in_for_secrets(self._base / module.partition(".")[0])
        try:
            with (
                refusing_huge_files(self._is_own),
                watching(self._is_own) as self._seen,
            ):
                self.module = importlib.import_module(module)
        except CannotImport:
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001 - whatever the project raises
            frames = [
                f
                for f in traceback.extract_tb(error.__traceback__)
                if self._is_own(f.filename)
            ]
            place = (
                f"{os.path.relpath(frames[-1].filename)}:{frames[-1].lineno}"
                if frames
                else source
            )
            # pydantic quotes the value that it refuses.
            cause = re.sub(r"input_value=.*?, (?=input_type=)", "", str(error))
            message = f"{place}: importing it raised {type(error).__name__}: {in_setting('', cause, 'SECRET', unclaimed)}"
            raise CannotImport(
                message, "see that it imports with this Python"
            ) from None
        self.place = os.path.relpath(self.module.__file__ or module)

    def remarks(self) -> Iterator[ImportNote]:
        """A secret keeps its variable. Any other has had its say once and for all."""
        for name, place in self._seen.variables.items():
            if not (name in os.environ and is_secret_name(name)):
                state = "as it is now" if name in os.environ else "while it is not set"
                yield ImportNote(
                    "differs",
                    place,
                    f"the canvas has what follows from `{name}` {state}, and does not read it",
                )

    def root(self) -> Any:
        """As in ADK, an `app` wins over `root_agent`."""
        app = getattr(self.module, "app", None)
        if not self._wanted and hasattr(app, "root_agent"):
            return app
        if not hasattr(self.module, name := self._wanted or "root_agent"):
            raise CannotImport(
                f"{self.place}: it has no `{name}`",
                "name the agent, as in `agent.py:my_agent`",
            )
        return getattr(self.module, name)

    def code_of(self, thing: Any) -> Code | Unnamed:
        home, name = (
            sys.modules.get(getattr(thing, "__module__", None) or ""),
            getattr(thing, "__qualname__", ""),
        )
        with suppress(AttributeError):
            if home and name and attrgetter(name)(home) == thing:
                return self._code(home, name)
        for module in self._modules:
            for name, value in vars(module).items():
                if value is thing:
                    return self._code(module, name)
        what = getattr(thing, "__qualname__", None) or getattr(
            thing, "name", type(thing).__name__
        )
        return Unnamed(
            f"`{what}`, which no module has a name for: give it one, and name that"
        )

    def places_of(self, name: str) -> tuple[str, dict[str, str]]:
        """Of the call that makes the agent with this name, and of its keywords."""
        if not (made := self._calls.get(name) or self._seen.calls.get(name)):
            return self.place, {}
        file, call = made
        return f"{file}:{call.lineno}", {
            str(k.arg): f"{file}:{k.lineno}" for k in getattr(call, "keywords", ())
        }

    @cached_property
    def _modules(self) -> list[ModuleType]:
        others = (
            m
            for m in list(sys.modules.values())
            if self._is_own(getattr(m, "__dict__", {}).get("__file__"))
        )
        return list(dict.fromkeys([*others, self.module]))

    @cached_property
    def _calls(self) -> dict[str, tuple[str, ast.Call | ast.stmt]]:
        return dict(
            pair
            for module in self._modules
            for pair in _named_in(Path(module.__file__ or ""))
        )

    def _code(self, module: ModuleType, name: str) -> Code:
        return Code(
            Path(module.__file__ or "")
            if self._is_own(module.__file__)
            else module.__name__,
            name,
        )

    def _is_own(self, file: str | None) -> bool:
        path = Path(file or "")
        is_installed = "site-packages" in path.parts or path.is_relative_to(
            Path(os.__file__).parent
        )
        is_ours = path.is_relative_to(Path(__file__).parents[2])
        return (
            path.suffix == ".py"
            and path.is_relative_to(self._base)
            and not (is_installed or is_ours)
        )


def _module_of(file: Path) -> tuple[Path, str]:
    """As under `adk run`, an agent's folder is a package, and its neighbours can be imported."""
    if not file.is_file():
        raise CannotImport(f"there is no file {os.path.relpath(file)}", "")
    top = file.parent
    sys.path.append(str(top))
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    if (
        "." in top.name
        or top.name in sys.modules
        or top.name in sys.stdlib_module_names
    ):
        return file.parent, file.stem
    return top.parent, ".".join(file.with_suffix("").relative_to(top.parent).parts)


def _named_in(file: Path) -> Iterator[tuple[str, tuple[str, ast.Call | ast.stmt]]]:
    for node in ast.walk(tree_of(file)) if file.suffix == ".py" else ():
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, (os.path.relpath(file), node)
        elif isinstance(node, ast.Call):
            names = (k.value for k in node.keywords if k.arg == "name")
            yield from (
                (str(n.value), (os.path.relpath(file), node))
                for n in names
                if isinstance(n, ast.Constant)
            )
