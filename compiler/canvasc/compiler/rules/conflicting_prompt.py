"""A model is told in two ways what it is to be sent.

With `messages` it is sent exactly those, so it can have no `instruction`, `input` or
`context`. Without them, `history` caps the conversation, and so has no effect on a model
that is not shown the conversation. One of the `messages` may have the role `conversation`.
Only that one has `replies` and `last`, and its `replies` name nodes by their ids.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..diagnostics import Code, Diagnostic, Hint, Location, code_span
from ..nodes.llm import LlmConfig
from .rule import Rule, make_canvas, make_node

_HINTS = {
    "instruction": Hint(
        'make it a message with `"role": "system"`',
        in_forms="make it a message whose `role` is `system`",
    ),
    "instructionFrom": "have a step write its text to a key, and read that in a message",
    "input": Hint(
        'make it a message with `"role": "user"`',
        in_forms="make it a message whose `role` is `user`",
    ),
    "context": "remove it. `history` adds earlier turns to `messages`",
}


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node in analysis.fields:
        if not isinstance(config := node.config, LlmConfig):
            continue
        if config.messages:
            yield from _check_conversation(node, config, analysis)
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


def _check_conversation(
    node: Node, config: LlmConfig, analysis: Analysis
) -> Iterator[Diagnostic]:
    has_conversation = False
    for index, entry in enumerate(config.messages):
        location = Location(node.field("messages", index, "role"))
        if entry.role != "conversation":
            if entry.replies or entry.last:
                message = f"a `{entry.role}` message has no `replies` and no `last`"
                hint = "give it the role `conversation`"
                yield Diagnostic(Code.CONFLICTING_PROMPT, message, location, hint)
            continue
        if has_conversation:
            message = f"{node.title} has the conversation twice in its `messages`"
            yield Diagnostic(Code.CONFLICTING_PROMPT, message, location, "keep one")
        has_conversation = True
        for id_ in entry.replies:
            if id_ not in analysis.topology.nodes:
                yield Diagnostic(
                    Code.CONFLICTING_PROMPT,
                    f"{code_span(id_)} is not a node",
                    Location(
                        node.field("messages", index, "replies", id_), on_name=True
                    ),
                    analysis.hint_for_id(id_),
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
