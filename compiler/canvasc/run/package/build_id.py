"""Telling one build of a workflow from another, on any machine."""

import ast
import json
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from ... import __version__
from ...bsp import CompiledGraph
from ...compiler import fingerprints, manifest
from .agents import agents_used_by
from .loaded import LoadedPackage


def build_of(workflow: LoadedPackage, graph: CompiledGraph) -> str:
    """It covers the package's code and data, the user's other code in use, and canvasc."""
    folder, agents = workflow.folder, agents_used_by(workflow.root)
    functions = (getattr(agent, "function", None) for agent in agents)
    steps = {getattr(function, "__name__", "") for function in functions}
    names = {file.relative_to(folder).as_posix() for file in folder.rglob("*.py")}
    described = {}
    with suppress(OSError, ValueError):
        described = json.loads((folder / manifest.FILE_NAME).read_bytes())
    names.update(described.pop("files", ()))
    described.pop("generatedAt", None)
    own = [
        (name, _meaning_of(folder / name, steps))
        for name in sorted(names)
        if not name.startswith(".") and "site-packages" not in name
    ]
    text = repr((__version__, described, own, list(graph.fingerprints.values())))
    return blake2b(text.encode(), digest_size=6).hexdigest()


def _meaning_of(file: Path, steps: set[str]) -> str:
    """Comments and layout have none. A docstring has, unless it is a step's: a model may read it."""
    content = file.read_bytes() if file.is_file() else b""
    if file.suffix == ".py" and "_shim" not in file.parts:
        with suppress(SyntaxError):
            module = ast.parse(content)
            functions = (ast.FunctionDef, ast.AsyncFunctionDef)
            own = [
                s for s in module.body if isinstance(s, functions) and s.name in steps
            ]
            for documented in (module, *own):
                if ast.get_docstring(documented) is not None:
                    del documented.body[0]
            content = ast.unparse(module).encode()
    return fingerprints.of_file(content)
