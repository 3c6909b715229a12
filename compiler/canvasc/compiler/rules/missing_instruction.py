"""A model has no instruction, so one is made from its description or its label."""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic
from .rule import Rule, make_canvas, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node, fields in analysis.fields.items():
        is_prompted = fields.templates.keys() & {"instruction", "messages.0.content"}
        if "instruction" in fields.functions:
            continue
        if node.type == "llm" and not is_prompted:
            origin = "description" if node.config.description else "label"
            yield Diagnostic(
                Code.MISSING_INSTRUCTION,
                f"{node.title} has no instruction, so one is made from its {origin}",
                node.location,
                "say what the model should do in `config.instruction`",
                severity="warning",
            )


RULE = Rule(
    Code.MISSING_INSTRUCTION,
    __doc__,
    example=make_canvas(make_node("reply", "llm", description="Answers briefly.")),
    fix=('"description": "Answers', '"instruction": "Answer'),
    check=check,
    severity="warning",
)
