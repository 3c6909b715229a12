"""Renames a key, a node, an MCP server or a knowledge base, with all that refers to it.

`mentions` and `reads` find where a canvas spells a name, and `scopes` says which of a key's
mentions mean the same key. `scenarios` and `neighbours` look in the files around the canvas.
`fields` follows a field of a schema. `rename` puts these together, and returns edits that leave every other byte as it is.
"""

from .edits import TextEdit, apply_edits
from .neighbours import Unreached
from .refusals import RenameRefused
from .rename import Renamed, rename

__all__ = ["RenameRefused", "Renamed", "TextEdit", "Unreached", "apply_edits", "rename"]
