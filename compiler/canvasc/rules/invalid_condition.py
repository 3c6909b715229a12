"""A condition does not parse, is not allowed, or cannot mean what it seems to.

Conditions are a subset of Python. A model's text cannot be a truth value, since the
reply "false" would count as true: compare it, or give the node an `outputSchema` with a
boolean.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic
from .rule import Rule, canvas, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for meaning in analysis.meanings.values():
        for misuse in meaning.misuses:
            yield Diagnostic(Code.INVALID_CONDITION, *misuse)


RULE = Rule(
    Code.INVALID_CONDITION,
    __doc__,
    example=canvas(
        node("again", "loop", "judge", until="done"),
        llm("judge", "Is it done? Say yes or no.", outputKey="done"),
    ),
    fix=('"until": "done"', '"until": "done == \'yes\'"'),
    check=check,
)
