"""The file is not JSON, or its JSON is ambiguous.

This covers broken syntax, a key that is repeated in one object (parsers keep only one
of the two), NaN and Infinity, and text that is not UTF-8, UTF-16 or UTF-32. A byte
order mark and any kind of line ending are fine.
"""

from ..diagnostics import Code
from .rule import Rule, make_canvas, make_llm

RULE = Rule(
    Code.INVALID_JSON,
    __doc__,
    example=make_canvas(make_llm("reply", "Be brief.")).replace("}}}", "}}},"),
    fix=("}}},", "}}}"),
)
