"""An `outputSchema` is not JSON Schema, or has a limit that would not be enforced.

A schema describes an object, and becomes pydantic classes. A keyword that those cannot
enforce, such as `not` or `uniqueItems`, is refused rather than dropped.
"""

from ..diagnostics import Code
from .rule import Rule, canvas, llm

RULE = Rule(
    Code.INVALID_SCHEMA,
    __doc__,
    example=canvas(
        llm(
            "rate",
            "Rate it.",
            outputSchema={"properties": {"stars": {"type": "intger"}}},
        )
    ),
    fix=("intger", "integer"),
)
