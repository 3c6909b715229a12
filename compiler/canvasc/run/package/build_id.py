"""Computes the id of a build, which is the same on any machine that has the same code.

Temporal's task queues and the names of a batch's runs are made from it.
"""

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


def build_of(package: LoadedPackage, graph: CompiledGraph) -> str:
    """Hashes the package's code and data, the user's other code in use, and our version."""
    folder, agents = package.folder, agents_used_by(package.root)
    functions = (getattr(agent, "function", None) for agent in agents)
    steps = {getattr(function, "__name__", "") for function in functions}
    names = {file.relative_to(folder).as_posix() for file in folder.rglob("*.py")}
    manifest_data = {}
    with suppress(OSError, ValueError):
        manifest_data = json.loads((folder / manifest.FILE_NAME).read_bytes())
    names.update(manifest_data.pop("files", ()))
    manifest_data.pop("generatedAt", None)
    own = [
        (name, _fingerprint_of(folder / name, steps))
        for name in sorted(names)
        if not name.startswith(".") and "site-packages" not in name
    ]
    text = repr((__version__, manifest_data, own, list(graph.fingerprints.values())))
    return blake2b(text.encode(), digest_size=6).hexdigest()


def _fingerprint_of(file: Path, steps: set[str]) -> str:
    """Returns a hash that ignores comments, layout, and the docstrings of module and steps.

    Any other docstring counts, because it may describe a tool to a model.
    """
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
