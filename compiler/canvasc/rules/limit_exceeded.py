"""The canvas is larger than canvasc compiles.

The limits are 20 MB, 10,000 nodes, 30,000 writes of keys, 5,000 parts in one schema,
and 64 levels of nesting, of nodes or of JSON. A node that runs in several places counts
once for each, and a branch inside a branch is a level of nesting.
"""

from ..diagnostics import Code
from .rule import Rule, canvas, llm

_DEEP = "[" * 64 + "]" * 64

RULE = Rule(
    Code.LIMIT_EXCEEDED,
    __doc__,
    example=canvas(
        llm("sum", "Add up {rows}."), inputs={"rows": {"default": 0}}
    ).replace("0", _DEEP),
    fix=(_DEEP, "[]"),
)
