"""canvasc compiles a drawn agent workflow into plain Google ADK Python.

The names here are the public API (docs/reference/python-api.md). Each is imported on first use,
so `import canvasc` costs nothing, and only `load`, `create_app` and `import_workflow`
import ADK.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from .errors import BuildRefused, CannotRun, CanvascError, FileInTheWay
    from .server.api.mounting import create_app
    from .service.api import (
        BuiltPackage,
        CompiledPackage,
        ImportedWorkflow,
        build,
        check,
        compile,
        import_workflow,
        load,
    )
    from .service.loaded_workflow import LoadedWorkflow
    from .service.reporting import CompileError, Diagnostic

__all__ = [
    "BuildRefused",
    "BuiltPackage",
    "CannotRun",
    "CanvascError",
    "CompileError",
    "CompiledPackage",
    "Diagnostic",
    "FileInTheWay",
    "ImportedWorkflow",
    "LoadedWorkflow",
    "build",
    "check",
    "compile",
    "create_app",
    "import_workflow",
    "load",
]

# A name is taken from the first of these that has it.
_MODULES = (
    ".errors",
    ".service.reporting",
    ".service.api",
    ".service.loaded_workflow",
    ".server.api.mounting",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            for module_name in _MODULES:
                module = import_module(module_name, __name__)
                if name in vars(module):
                    return vars(module)[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
