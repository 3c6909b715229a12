"""Importing the package that is to be run."""

import importlib
import importlib.util
import os
import sys
from itertools import count
from pathlib import Path
from typing import Any

from google.adk.apps import App

from ...errors import CannotRun
from ...shim.core.redaction import redact_error, redacted


def stay_offline() -> None:
    """LiteLLM would otherwise download two tables."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")


def load_agent(folder: Path, is_afresh: bool = False) -> tuple[Any, list[Any]]:
    """Gives the root agent, and the plugins of its `app` if it has one.

    Afresh, it shares no agent with what was loaded before.
    """
    if not (folder / "agent.py").is_file():
        raise CannotRun(
            f"{folder} has no agent.py", "name a canvas, or an agent's folder"
        )
    try:
        module = importlib.import_module(f"{_import_folder(folder, is_afresh)}.agent")
        if isinstance(app := getattr(module, "app", None), App):
            return app.root_agent, app.plugins
        return module.root_agent, []
    except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the cause
        hint = "see that its `requirements.txt` is installed, and that its code imports"
        message = f"cannot load {folder.name}: {type(error).__name__}: {error}"
        raise CannotRun(redacted(message), hint) from redact_error(error)


def forget_package(folder: Path) -> None:
    """So that importing it again runs it again, and its name is free."""
    names = [
        n
        for n, m in list(sys.modules.items())
        if getattr(m, "__dict__", {}).get("__path__") == [str(folder)]
    ]
    for name in list(sys.modules):
        if name.partition(".")[0] in names:
            del sys.modules[name]
    sys.path[:] = [entry for entry in sys.path if entry != str(folder.parent)]


def _import_folder(folder: Path, is_afresh: bool) -> str:
    """Gives the name of the package, which is the folder's unless that is taken."""
    name = folder.name if folder.name.isidentifier() else "workflow"
    if not is_afresh and list(getattr(sys.modules.get(name), "__path__", ())) == [
        str(folder)
    ]:
        return name
    if name in sys.modules:
        name = next(n for i in count(2) if (n := f"{name}_{i}") not in sys.modules)
    # As under `adk run`, an agent may import the folders beside its own.
    sys.path.append(str(folder.parent))
    file = folder / "__init__.py"
    spec = importlib.util.spec_from_file_location(
        name, file, submodule_search_locations=[str(folder)]
    )
    assert spec and spec.loader
    sys.modules[name] = package = importlib.util.module_from_spec(spec)
    if file.is_file():
        spec.loader.exec_module(package)
    return name
