"""Imports a project's Python, and tells where its objects were made and how to refer to them.

While the project is imported, hooks record the calls that make nodes and the reads of
environment variables, so that notes can give their lines.
"""

import ast
import importlib
import inspect
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, wraps
from importlib.machinery import PathFinder
from operator import attrgetter
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple
from unittest.mock import patch

from google.adk.workflow import BaseNode

from ...compiler.limits import exceeded_python_limit
from ...run.adk_compat import function_of
from ...run.package.importing import stay_offline
from ...shim.core.secret_detection import is_secret_name
from ..result import CannotImport, ImportNote
from ..secrets.patterns import as_wanted, replace_in_setting
from .model_variables import variable_in
from .objects import CodeRef, Unsupported
from .secret_variables import required_secret_variables
from .source_code import place_of, source_of, tree_of

# Takes a file's path, and tells whether the file is the project's own.
_IsOwn = Callable[[str | None], bool]


@contextmanager
def load_project(source: str) -> Iterator["PythonProject"]:
    """Imports a file or a module, whose name may be followed by `:NAME`.

    Afterwards the project's modules are forgotten, and what was changed to import them is put
    back, so that one process can import several projects whose packages have the same name.
    """
    module_name, variable = source, ""
    if re.search(r":\w+$", source):
        module_name, _, variable = source.rpartition(":")
    base, search_path = Path.cwd(), list(sys.path)
    if module_name.endswith(".py"):
        file = Path(os.path.abspath(module_name))
        base, module_name = _base_and_module_of(file)
        # As under `adk run`, the file's neighbours can be imported by their bare names.
        search_path.append(str(file.parent))
    required = required_secret_variables(base / module_name.partition(".")[0])
    stay_offline()
    with (
        patch.object(sys, "path", [str(base), *search_path]),
        patch.object(sys, "dont_write_bytecode", True),
        warnings.catch_warnings(action="ignore"),
        _placeholders_for(required),
        _forgetting_modules_in(base),
    ):
        yield PythonProject(source, base, module_name, variable)


class _Definition(NamedTuple):
    """The call that makes a node, or the `def` of a function that is one."""

    file: Path
    syntax: ast.Call | ast.stmt


class PythonProject:
    """An imported project, whose own files are those below the folder `base`."""

    def __init__(self, source: str, base: Path, module: str, variable: str) -> None:
        self._base, self._variable = base, variable
        importlib.invalidate_caches()
        try:
            with _refusing_huge_files(self._is_own), _tracing(self._is_own) as trace:
                self._module = importlib.import_module(module)
        except CannotImport:
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it may raise anything
            raise self._failure(error, source) from None
        self._trace = trace
        self.place = os.path.relpath(self._module.__file__ or module)

    def _failure(self, error: BaseException, source: str) -> CannotImport:
        """Describes an error at the last line of the project's own that it passed through."""
        place = source
        for frame in traceback.extract_tb(error.__traceback__):
            if self._is_own(frame.filename):
                place = f"{os.path.relpath(frame.filename)}:{frame.lineno}"
        # pydantic quotes the value that it refuses, which may be a secret.
        cause = re.sub(r"input_value=.*?, (?=input_type=)", "", str(error))
        cause = replace_in_setting("", cause, "SECRET", as_wanted)
        return CannotImport(
            f"{place}: importing it raised {type(error).__name__}: {cause}",
            "see that it imports with this Python",
        )

    def notes(self) -> Iterator[ImportNote]:
        """Notes each variable that the project has read, and that the canvas will not read."""
        for name, place in self._trace.variable_reads.items():
            is_set = name in os.environ
            # A secret keeps its variable on the canvas.
            if is_set and is_secret_name(name):
                continue
            state = "as it is now" if is_set else "while it is not set"
            yield ImportNote(
                "differs",
                place,
                f"`{name}`: the canvas has what follows from this variable {state}, and does not read it",
                name,
            )

    def app_or_agent(self) -> Any:
        """Returns the object that was asked for. By default, as in ADK, an `app` wins."""
        app = getattr(self._module, "app", None)
        if not self._variable and hasattr(app, "root_agent"):
            return app
        name = self._variable or "root_agent"
        if not hasattr(self._module, name):
            raise CannotImport(
                f"{self.place}: it has no `{name}`",
                "name the agent, as in `agent.py:my_agent`",
            )
        return getattr(self._module, name)

    def code_of(self, value: Any) -> CodeRef | Unsupported:
        """Finds a name for the value: where it was defined, or in any module of the project."""
        home = sys.modules.get(getattr(value, "__module__", None) or "")
        qualified_name = getattr(value, "__qualname__", "")
        with suppress(AttributeError):
            named = (
                attrgetter(qualified_name)(home) if home and qualified_name else None
            )
            # After `@node`, a function's name stands for the node that runs it.
            if home and named and value in (named, function_of(named)):
                return self._reference(home, qualified_name)
        for module in self._modules:
            for name, candidate in vars(module).items():
                if candidate is value:
                    return self._reference(module, name)
        title = qualified_name or getattr(value, "name", type(value).__name__)
        return Unsupported(
            f"`{title}`, which no module has a name for: give it one, and name that"
        )

    def places_of(self, node_name: str) -> tuple[str, dict[str, str]]:
        """Returns the place of the call that makes a node, and those of its keywords."""
        if not (definition := self._definition_of(node_name)):
            return self.place, {}
        file, syntax = definition
        keywords = getattr(syntax, "keywords", ())
        places = {str(keyword.arg): place_of(file, keyword) for keyword in keywords}
        return place_of(file, syntax), places

    def variable_of(
        self, node_name: str, keywords: tuple[str, ...], value: object
    ) -> str | None:
        """Returns `${NAME}` for a node's setting whose value was read from the environment."""
        definition = self._definition_of(node_name)
        return variable_in(*definition, keywords, value) if definition else None

    def _definition_of(self, node_name: str) -> _Definition | None:
        return self._definitions.get(node_name) or self._trace.calls.get(node_name)

    @cached_property
    def _modules(self) -> list[ModuleType]:
        modules = [
            module
            for module in list(sys.modules.values())
            if self._is_own(_attributes_of(module).get("__file__"))
        ]
        return list(dict.fromkeys([*modules, self._module]))

    @cached_property
    def _definitions(self) -> dict[str, _Definition]:
        """The functions, and the calls with a literal `name`, that the source spells out."""
        definitions: dict[str, _Definition] = {}
        for module in self._modules:
            file = Path(module.__file__ or "")
            if file.suffix == ".py":
                definitions.update(_named_definitions_in(file))
        return definitions

    def _reference(self, module: ModuleType, name: str) -> CodeRef:
        if module.__file__ and self._is_own(module.__file__):
            return CodeRef(Path(module.__file__), name)
        return CodeRef(module.__name__, name)

    def _is_own(self, file: str | None) -> bool:
        path = Path(file or "")
        return path.suffix == ".py" and _is_in_project(path, self._base)


def _is_in_project(path: Path, base: Path) -> bool:
    """A virtual environment, Python itself or canvasc may be in the project's folder too."""
    standard_library, canvasc = Path(os.__file__).parent, Path(__file__).parents[2]
    return path.is_relative_to(base) and not (
        "site-packages" in path.parts
        or path.is_relative_to(standard_library)
        or path.is_relative_to(canvasc)
    )


def _attributes_of(module: object) -> dict[str, Any]:
    """Avoids `getattr` on the module's own names, which would make a lazy module load."""
    return getattr(module, "__dict__", {})


def _base_and_module_of(file: Path) -> tuple[Path, str]:
    """Returns the folder to import a file from, and its module's name from there.

    As under `adk run`, an agent's folder is a package, unless its name cannot be imported.
    """
    if not file.is_file():
        raise CannotImport(f"there is no file {os.path.relpath(file)}")
    package = file.parent
    while (package.parent / "__init__.py").is_file():
        package = package.parent
    name = package.name
    is_taken = name in sys.stdlib_module_names or (
        name in sys.modules
        and str(package) not in _attributes_of(sys.modules[name]).get("__path__", ())
    )
    if "." in name or is_taken:
        return file.parent, file.stem
    parts = file.with_suffix("").relative_to(package.parent).parts
    return package.parent, ".".join(parts)


def _named_definitions_in(file: Path) -> Iterator[tuple[str, _Definition]]:
    for node in ast.walk(tree_of(file)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, _Definition(file, node)
        elif isinstance(node, ast.Call):
            for keyword in node.keywords:
                if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
                    yield str(keyword.value.value), _Definition(file, node)


@contextmanager
def _placeholders_for(variables: set[str]) -> Iterator[None]:
    """Gives each of these environment variables that is not set the value `${NAME}`."""
    unset = variables - os.environ.keys()
    os.environ.update({name: f"${{{name}}}" for name in unset})
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


@contextmanager
def _forgetting_modules_in(base: Path) -> Iterator[None]:
    """Removes the project's modules that were imported meanwhile from `sys.modules`."""

    def is_in_project(module: ModuleType) -> bool:
        attributes = _attributes_of(module)
        # A package without an `__init__.py` has folders, but no file.
        file = attributes.get("__file__")
        paths = [file] if file else attributes.get("__path__", ())
        return any(_is_in_project(Path(path), base) for path in paths)

    before = set(sys.modules)
    try:
        yield
    finally:
        added = set(sys.modules) - before
        for name in [name for name in added if is_in_project(sys.modules[name])]:
            del sys.modules[name]


class _SizeGuard:
    """An import finder that finds nothing itself, but measures the file that would be found."""

    def __init__(self, is_own: _IsOwn) -> None:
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
def _refusing_huge_files(is_own: _IsOwn) -> Iterator[None]:
    """Keeps Python from compiling a file of the project that is over the limits.

    It raises CannotImport even if the project catches the failure of its own import.
    """
    guard = _SizeGuard(is_own)
    sys.meta_path.insert(0, guard)
    try:
        yield
    finally:
        sys.meta_path.remove(guard)
    if guard.refusal:
        raise guard.refusal


class _Trace(NamedTuple):
    """A trace records what the project did while it was imported."""

    # By a node's name, this gives the call that made it, even if the name was computed.
    calls: dict[str, _Definition]
    # By an environment variable's name, this gives the place that first read it.
    variable_reads: dict[str, str]


@contextmanager
def _tracing(is_own: _IsOwn) -> Iterator[_Trace]:
    trace, environ_class = _Trace({}, {}), type(os.environ)
    real_init, real_getitem = BaseNode.__init__, environ_class.__getitem__

    def is_constructor_or_library(frame: FrameType) -> bool:
        code = frame.f_code
        return code.co_name == "__init__" or not is_own(code.co_filename)

    def is_inside_environ(frame: FrameType) -> bool:
        return frame.f_globals.get("__name__") in ("os", "collections.abc")

    @wraps(real_init)
    def traced_init(node: BaseNode, /, **fields: Any) -> None:
        real_init(node, **fields)
        frame = _caller(skipping=is_constructor_or_library)
        if frame and (call := _call_at(frame)):
            trace.calls.setdefault(node.name, call)

    def traced_getitem(environ: Any, name: str) -> Any:
        frame = _caller(skipping=is_inside_environ)
        if frame and is_own(frame.f_code.co_filename):
            file = Path(frame.f_code.co_filename)
            # `dict(os.environ)` reads every variable, so only one that the file names counts.
            if name in file.read_text("utf-8", "replace"):
                trace.variable_reads.setdefault(name, place_of(file, frame.f_lineno))
        return real_getitem(environ, name)

    with (
        patch.object(BaseNode, "__init__", traced_init),
        patch.object(environ_class, "__getitem__", traced_getitem),
    ):
        yield trace


def _caller(skipping: Callable[[FrameType], bool]) -> FrameType | None:
    """Returns the nearest frame above the calling hook that is not skipped."""
    frame: FrameType | None = sys._getframe(2)
    while frame and skipping(frame):
        frame = frame.f_back
    return frame


def _call_at(frame: FrameType) -> _Definition | None:
    """Finds the call that a frame is executing, by the position at which it ends."""
    position = inspect.getframeinfo(frame, 0).positions
    if not position:
        return None
    file = Path(frame.f_code.co_filename)
    for node in ast.walk(tree_of(file)):
        if (
            isinstance(node, ast.Call)
            and node.end_lineno == position.end_lineno
            and node.end_col_offset == position.end_col_offset
        ):
            return _Definition(file, node)
    return None
