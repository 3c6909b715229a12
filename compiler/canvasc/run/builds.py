"""Telling one build of a workflow from another, on any machine."""

from hashlib import blake2b
from pathlib import Path

from .. import __version__, manifest
from ..bsp import CompiledGraph


def build_of(folder: Path, graph: CompiledGraph) -> str:
    """Of the package's code, of the user's other files that its nodes use, and of canvasc."""
    files = (*folder.rglob("*.py"), *folder.glob(manifest.FILE_NAME))
    names = sorted(file.relative_to(folder).as_posix() for file in files)
    own = [
        (name, manifest.fingerprint((folder / name).read_bytes()))
        for name in names
        if not name.startswith(".") and "site-packages" not in name
    ]
    text = repr((__version__, own, list(graph.fingerprints.values())))
    return blake2b(text.encode(), digest_size=6).hexdigest()
