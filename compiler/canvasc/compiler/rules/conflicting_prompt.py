"""A model is told in two ways what it is to be sent.

With `messages` it is sent exactly those, so it can have no `instruction`, `input` or
`context`. Without them, `history` caps the conversation, and so has no effect on a model
that is not shown the conversation.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Location
from ..nodes.llm import LlmConfig
from .rule import Rule, make_canvas, make_node

_HINTS = {
    "instruction": 'make it a message with `"role": "system"`',
    "instructionFrom": "have a step write its text to a key, and read that in a message",
    "input": 'make it a message with `"role": "user"`',
    "context": "remove it. `history` adds earlier turns to `messages`",
}


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node in analysis.fields:
        if not isinstance(config := node.config, LlmConfig):
            continue
        if config.messages:
            is_given = {
                "instruction": config.instruction,
                "instructionFrom": config.instruction_from,
                "input": config.input,
                "context": config.context != "conversation",
            }
            for field in filter(is_given.get, is_given):
                message = (
                    f"{node.title} has `messages`, so its `{field}` would not be sent"
                )
                location = Location(node.field(field), on_name=True)
                yield Diagnostic(
                    Code.CONFLICTING_PROMPT, message, location, _HINTS[field]
                )
        elif config.history and (
            config.input or config.context in ("latest", "previous", "piped", "request")
        ):
            yield Diagnostic(
                Code.CONFLICTING_PROMPT,
                f"{node.title} is not shown the conversation, so `history` has no effect",
                Location(node.field("history"), on_name=True),
                "remove it, or use `messages`, to which it adds earlier turns",
                severity="warning",
            )


RULE = Rule(
    Code.CONFLICTING_PROMPT,
    __doc__,
    example=make_canvas(
        make_node(
            "reply",
            "llm",
            instruction="Be brief.",
            messages=[{"role": "user", "content": "{user_input}"}],
        )
    ),
    fix=('"instruction": "Be brief."', '"description": "Answers."'),
    check=check,
)
