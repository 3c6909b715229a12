"""An `outputSchema` is not JSON Schema, or has a constraint that would not be enforced.

A schema describes an object or a list, and becomes pydantic classes. A keyword that those
cannot enforce, such as `not` or `uniqueItems`, is an error and is never just dropped.
"""

from ..diagnostics import Code
from .rule import Rule, make_canvas, make_llm

RULE = Rule(
    Code.INVALID_SCHEMA,
    __doc__,
    example=make_canvas(
        make_llm(
            "rate",
            "Rate it.",
            outputSchema={"properties": {"stars": {"type": "intger"}}},
        )
    ),
    fix=("intger", "integer"),
)
