"""The canvas is larger than canvasc compiles.

The limits are 20 MB, 10,000 nodes, 30,000 writes of keys, 5,000 parts in one schema,
and 64 levels of nesting, of nodes or of JSON. A node that runs in several places counts
once for each, as do a subflow's nodes, and a branch inside a branch is a level of nesting.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.reader import too_many_nodes
from ..diagnostics import Code, Diagnostic
from ..limits import MAX_NODES
from .rule import Rule, canvas, llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    if (subflows := analysis.source.subflows) and analysis.size > MAX_NODES:
        yield too_many_nodes(max(subflows, key=lambda node: subflows[node].size).spot)


_DEEP = "[" * 64 + "]" * 64

RULE = Rule(
    Code.LIMIT_EXCEEDED,
    __doc__,
    example=canvas(
        llm("sum", "Add up {rows}."), inputs={"rows": {"default": 0}}
    ).replace("0", _DEEP),
    fix=(_DEEP, "[]"),
    check=check,
)
