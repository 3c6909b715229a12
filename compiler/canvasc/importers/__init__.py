"""Importers turn other tools' workflows into canvases.

`import_source` is the way in. Each importer is a sub-package that reads one tool's files and
draws them with a `CanvasBuilder`. The modules beside those sub-packages serve every importer,
and know no tool's format.
"""

from .registry import import_source
from .result import CannotImport, ImportNote, ImportResult

__all__ = ["CannotImport", "ImportNote", "ImportResult", "import_source"]
