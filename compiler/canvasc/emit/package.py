"""All the files of a generated package."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .. import shim
from ..ir.workflow import Flowchart, Workflow, children_first
from ..manifest import FILE_NAME, Manifest, fingerprint
from .agent_module import agent_module
from .imports import Imports
from .layout import filled

_ADK = "google-adk>=2.17.1,<3"
_LITELLM = "litellm>=1.84,<1.106.3"


class Package(NamedTuple):
    # Its folder.
    name: str
    # Each file's text, by its POSIX path in that folder.
    files: dict[str, str]
    manifest: Manifest
    # Which target it is for, and why.
    target: str


def emit_package(workflow: Workflow, timestamp: str | None = None) -> Package:
    imports = Imports()
    module = agent_module(workflow, imports, timestamp)
    requirements = [_ADK, *[_LITELLM] * ("LiteLlm" in imports.used)]
    files = {
        "__init__.py": filled("init.py"),
        "__main__.py": filled("main.py", package=workflow.package),
        "agent.py": module,
        "requirements.txt": filled(
            "requirements.txt",
            requirements=dict.fromkeys([*requirements, *workflow.requirements]),
        ),
        **_shim_files(
            {"__init__", "command_line", "protocol", *imports.shim_modules()}
        ),
        **workflow.user_code,
    }
    names = (agent.names for agent in children_first(workflow.root))
    manifest = Manifest(
        canvas_id=workflow.canvas_id,
        canvas_name=workflow.name,
        timestamp=timestamp,
        places=workflow.root.places if isinstance(workflow.root, Flowchart) else {},
        wishes=workflow.wishes,
        nodes={name.agent: name.node_id for name in names if name.node_id is not None},
        files={
            path: fingerprint(text.encode()) for path, text in sorted(files.items())
        },
    )
    return Package(
        workflow.package,
        {**files, FILE_NAME: manifest.dumps()},
        manifest,
        workflow.target,
    )


def _shim_files(wanted: set[str]) -> dict[str, str]:
    """These modules of the shim, and those that they import."""
    texts: dict[str, str] = {}
    while wanted:
        name = wanted.pop()
        texts[name], imported = _shim_module(name)
        wanted |= imported - texts.keys()
    return {f"_shim/{name}.py": texts[name] for name in sorted(texts)}


@cache
def _shim_module(name: str) -> tuple[str, frozenset[str]]:
    text = Path(shim.__file__).with_name(f"{name}.py").read_text("utf-8")
    return text, frozenset(re.findall(r"\nfrom \.(\w+) import", text))
