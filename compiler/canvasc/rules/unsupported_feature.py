"""The canvas uses something that this version cannot compile.

That is: `roleplay`, `hub` and `workforce` nodes.
"""

from ..diagnostics import Code
from .rule import Rule, canvas, node

RULE = Rule(
    Code.UNSUPPORTED_FEATURE,
    __doc__,
    example=canvas(node("talk", "hub")),
    fix=("hub", "noop"),
)
