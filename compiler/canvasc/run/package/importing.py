"""Imports a package from its folder, and unloads it again.

Each import has modules of its own, so one process can hold several packages of one name,
or two builds of one folder. Closing an import leaves nothing of it in the interpreter.
"""

import importlib
import importlib.util
import linecache
import os
import re
import shlex
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import metadata
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

from google.adk.apps import App
from packaging.requirements import Requirement

from ...compiler import manifest
from ...errors import CannotRun
from ...shim.core.redaction import redact_error, redacted

# These are the modules of a package's shim by name, which are most of its import's time.
ShimModules = dict[str, ModuleType]

# Choosing a name and importing under it must not overlap with another thread's import.
_lock = threading.RLock()
# The module names of the imports that are open.
_open_names: set[str] = set()


def stay_offline() -> None:
    """Keeps LiteLLM from downloading two tables, should a package import it."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")


class PackageImport:
    """An open import. `app` is the ADK `App` of its `agent.py`, if that has one."""

    def __init__(self, folder: Path, shim: ShimModules | None = None) -> None:
        """Imports that follow each other may share a `shim`, which the first fills."""
        if not (folder / "agent.py").is_file():
            hint = "name a canvas, or an agent's folder"
            raise CannotRun(f"{folder} has no agent.py", hint)
        stay_offline()
        self._folder, self._shim = folder, {} if shim is None else shim
        # It is None once the import is closed.
        self._name: str | None = None
        try:
            with _lock:
                module = self._import()
                app = getattr(module, "app", None)
                self.app = app if isinstance(app, App) else None
                self.root: Any = (self.app or module).root_agent
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the cause
            self.close()
            message = f"cannot load {folder.name}: {type(error).__name__}: {error}"
            hint = "see that its `requirements.txt` is installed, and that its code imports"
            if isinstance(error, ModuleNotFoundError) and (names := _missing(folder)):
                hint = f"run `pip install {shlex.join(names)}`"
            raise CannotRun(redacted(message), hint) from redact_error(error)

    def close(self) -> None:
        with _lock:
            if not self._name:
                return
            for name, module in _remove_modules(self._name).items():
                if _is_in_shim(name, self._name):
                    self._shim[name] = module
            _open_names.remove(self._name)
            self._name = None
            parent = str(self._folder.parent)
            # The last entry is ours. An earlier one may be the host program's.
            with suppress(ValueError):
                del sys.path[-1 - sys.path[::-1].index(parent)]
            sys.path_importer_cache.pop(parent, None)
            for cache in (sys.path_importer_cache, linecache.cache):
                for path in list(cache):
                    if f"{path}{os.sep}".startswith(f"{self._folder}{os.sep}"):
                        cache.pop(path, None)

    def _import(self) -> ModuleType:
        folder = self._folder
        usual = folder.name if folder.name.isidentifier() else "workflow"
        paths = list(getattr(sys.modules.get(usual), "__path__", ()))
        has_namesake = usual in _open_names or paths == [str(folder)]
        name = self._name = _free_name(usual)
        _open_names.add(name)
        # As under `adk run`, an agent may import the folders beside its own.
        sys.path.append(str(folder.parent))
        file = folder / "__init__.py"
        spec = importlib.util.spec_from_file_location(
            name, file, submodule_search_locations=[str(folder)]
        )
        assert spec and spec.loader
        sys.modules[name] = package = importlib.util.module_from_spec(spec)
        sys.modules.update(
            {n: m for n, m in self._shim.items() if _is_in_shim(n, name)}
        )
        # A generated package imports its own modules by relative names alone.
        needs_alias = has_namesake and not (folder / manifest.FILE_NAME).is_file()
        with _aliased(usual, package) if needs_alias else nullcontext():
            if file.is_file():
                spec.loader.exec_module(package)
            return importlib.import_module(f"{name}.agent")


def _is_in_shim(module: str, package: str) -> bool:
    return module.split(".")[:2] == [package, "_shim"]


def _missing(folder: Path) -> list[str]:
    """Lists the requirements of a package that are not installed."""
    file = folder / "requirements.txt"
    text = file.read_text("utf-8", "replace") if file.is_file() else ""
    entries = re.findall(r"(?m)^\w[\w.-]*(?:\[[\w, .-]*\])?(?![^\n]*[;:])", text)
    return [entry for entry in entries if not _is_installed(entry)]


def _is_installed(entry: str) -> bool:
    """For `google-adk[mcp]`, what that extra requires has to be there too."""
    name, _, extras = entry.rstrip("]").partition("[")
    if not any(metadata.distributions(name=name)):
        return False
    return all(
        _is_installed(required.name)
        for required in map(Requirement, metadata.requires(name) or ())
        for extra in extras.replace(",", " ").split()
        if required.marker and required.marker.evaluate({"extra": extra})
    )


def _free_name(usual: str) -> str:
    name = usual
    for number in count(2):
        if name not in sys.modules and name not in _open_names:
            break
        name = f"{usual}_{number}"
    return name


@contextmanager
def _aliased(name: str, package: ModuleType) -> Iterator[None]:
    """Makes `import NAME.tools` find this package's module, and not its namesake's."""
    hidden = _remove_modules(name)
    sys.modules[name] = package
    try:
        yield
    finally:
        _remove_modules(name)
        sys.modules.update(hidden)


def _remove_modules(package: str) -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] == package]
    return {name: sys.modules.pop(name) for name in names}
