"""Says what a node can see beyond the keys that its fields name."""

from ..canvas.model import Node
from ..dataflow.fields import NodeFields
from ..nodes.llm import LlmConfig


def may_read_any_key(node: Node, fields: NodeFields) -> bool:
    """Returns whether the node gives the whole state to Python of the user's."""
    if node.spec.effect == "python":
        return fields.keys_given is None
    return bool(fields.ref or any(fields.functions.values()))


def keys_read(fields: NodeFields) -> set[str]:
    """Returns the keys that the node's templates and expressions read."""
    keys = {read.key for read in fields.reads}
    for expression in fields.expressions.values():
        keys.update(read.key for read in expression.reads)
    return keys


def sees_replies(config: LlmConfig) -> bool:
    """Returns whether the model is shown what other nodes have said in this turn."""
    if config.messages:
        return any(message.replies for message in config.messages)
    return not config.input and config.context != "request"


def has_default_context(config: LlmConfig) -> bool:
    """Returns whether the model is shown the conversation because nothing says otherwise."""
    return not config.model_fields_set & {"context", "input", "messages", "history"}
