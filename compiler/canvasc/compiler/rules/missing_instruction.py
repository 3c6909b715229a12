"""A model has no instruction, so one is made from its description or its label."""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic
from .rule import Rule, canvas, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for one, contents in analysis.fields.items():
        if one.type == "llm" and "instruction" not in contents.templates:
            origin = "description" if one.config.description else "label"
            yield Diagnostic(
                Code.MISSING_INSTRUCTION,
                f"{one.title} has no instruction, so one is made from its {origin}",
                one.location,
                "say what the model should do in `config.instruction`",
                severity="warning",
            )


RULE = Rule(
    Code.MISSING_INSTRUCTION,
    __doc__,
    example=canvas(node("reply", "llm", description="Answers briefly.")),
    fix=('"description": "Answers', '"instruction": "Answer'),
    check=check,
    severity="warning",
)
