"""Loads a score that is the user's Python function, and calls it."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ....compiler.diagnostics import closest, code_span, did_you_mean, listed
from ....errors import CannotRun
from ....service.batch.line_runs import digest_of
from ....shim.core.threads import awaitable
from ..results import ScoreDefinition
from .scorer import FinishedRun, Scored, Scorer, failed_score, score_from

_PARAMETERS = ("output", "state", "row")
_FORMS = "write `scores.py:name` for a file, or `package.module:name` if installed"


class FunctionLoader:
    """Imports each file once, however many scores it has."""

    def __init__(self) -> None:
        self._modules: dict[Path, ModuleType] = {}

    def scorer_for(self, score: ScoreDefinition) -> Scorer:
        """It raises CannotRun if there is no such function, or it takes something else."""
        with _blamed_on(score):
            function = self._function(score.source)
            names = _parameters_of(function)
        call = awaitable(function)

        async def compute(run: FinishedRun) -> Scored:
            given = {"output": run.output, "state": run.state, "row": run.line.row}
            try:
                # A function that changes what it is given must not change other scores.
                result = await call(**deepcopy({name: given[name] for name in names}))
                return Scored(score_from(result))
            except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the result
                return Scored(failed_score(error))

        return compute

    def close(self) -> None:
        for path, module in self._modules.items():
            sys.modules.pop(module.__name__, None)
            sys.path.remove(str(path.parent))

    def _function(self, ref: str) -> Callable[..., Any]:
        source, _, dotted_name = (part.strip() for part in ref.rpartition(":"))
        if not (source and dotted_name):
            raise CannotRun(f"{code_span(ref)} names no function", _FORMS)
        found: Any = self._module(source)
        for name in dotted_name.split("."):
            if not hasattr(found, name):
                public = [known for known in dir(found) if not known.startswith("_")]
                hint = did_you_mean(closest(name, public), f"it has {listed(public)}")
                raise CannotRun(f"{source} has no {code_span(name)}", hint)
            found = getattr(found, name)
        if not callable(found) or inspect.isclass(found):
            raise CannotRun(f"{code_span(dotted_name)} is not a function", _FORMS)
        function: Callable[..., Any] = found
        return function

    def _module(self, source: str) -> ModuleType:
        is_file = source.endswith(".py")
        if is_file and not Path(source).is_file():
            hint = "the path is from the current folder"
            raise CannotRun(f"there is no file {code_span(source)}", hint)
        try:
            return self._run_file(Path(source)) if is_file else import_module(source)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the cause
            message = f"{source} cannot be imported: {failed_score(error).error}"
            raise CannotRun(message, "" if is_file else _FORMS) from None

    def _run_file(self, file: Path) -> ModuleType:
        path = file.resolve()
        if path not in self._modules:
            module = ModuleType(f"{path.stem}_{digest_of(str(path))}")
            module.__file__ = str(path)
            self._modules[path] = sys.modules[module.__name__] = module
            # As a script can, it may import the files beside it.
            sys.path.append(str(path.parent))
            # An import could take the bytecode from before an edit in the same second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))  # noqa: S102
        return self._modules[path]


@contextmanager
def _blamed_on(score: ScoreDefinition) -> Iterator[None]:
    try:
        yield
    except CannotRun as fault:
        raise CannotRun(f"--score {score.name}: {fault.message}", fault.hint) from None


def _parameters_of(function: Callable[..., Any]) -> list[str]:
    """Returns the names that the function is to be given."""
    hint = f"a score takes any of {listed(_PARAMETERS)}, by name"
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise CannotRun("its parameters have no names", hint) from None
    names: list[str] = []
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    for parameter in parameters:
        if parameter.kind is parameter.VAR_POSITIONAL and takes_any:
            continue
        is_named = parameter.kind not in (
            parameter.POSITIONAL_ONLY,
            parameter.VAR_POSITIONAL,
        )
        if parameter.kind is parameter.VAR_KEYWORD:
            return list(_PARAMETERS)
        if is_named and parameter.name in _PARAMETERS:
            names.append(parameter.name)
        elif parameter.default is parameter.empty:
            message = f"nothing can be given to its parameter `{parameter}`"
            raise CannotRun(message, hint)
    return names
