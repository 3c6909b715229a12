"""Importers turn other tools' workflows into canvases.

`import_source` is the way in. `adk`, `dify` and `flowise` each read one tool's files, and draw
them with a `CanvasBuilder`. The other sub-packages serve every importer, and know no tool's format.
"""

from .registry import import_source
from .result import CannotImport, ImportNote, ImportResult

__all__ = ["CannotImport", "ImportNote", "ImportResult", "import_source"]
