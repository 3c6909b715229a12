"""Converts each node's "Update Flow State" to a step after that node."""

import re

from ..reading.fields import as_text
from ..result import Json
from .conversion import Text, Value
from .converter import Converter
from .export import Node
from .rich_text import as_markdown
from .schemas import reply_schema
from .texts import joined
from .variables import OUTPUT_FIELD, path_of

_OUTPUT = re.compile(r"\{\{\s*output\s*\}\}")


class StateUpdates(Converter):
    def add_all(self) -> None:
        nodes = [node for node in self.conversion.chains if node.updates]
        # Only when the others are done is it known whether a node's own key is needed.
        for node in sorted(nodes, key=_keeps_only_its_reply):
            chain = self.conversion.chains[node]
            if _keeps_only_its_reply(node) and node not in self.conversion.keys:
                (name,) = node.updates
                chain.main.config["outputKey"] = self.variables.state[name].expression
                continue
            chain.is_done = True
            values: Json = {
                self.variables.state[name].expression: self._value(node, name, written)
                for name, written in node.updates.items()
            }
            if chain.main.type == "noop" and not chain.after:
                self.conversion.define(node, "custom", {"assign": values})
            else:
                self.conversion.add_after(
                    node, "Update the state", "custom", {"assign": values}
                )

    def _value(self, node: Node, name: str, written: object) -> str:
        text = self.steps.vault.clean_prose(
            as_markdown(as_text(written)), node.origin(name)
        )
        has_result = node.kind != "loop"
        if has_result and (found := OUTPUT_FIELD.search(text)):
            # Flowise keeps the field alone, and drops any text around it.
            field = self.variables.field_of_result(node, path_of(found[1]), text)
            return field.expression if field else repr(text)
        first, *others = _OUTPUT.split(text)
        pieces: list[Text] = [self.variables.resolve(node, first)]
        for other in others:
            result: str | Value = (
                self.variables.result_of(node) if has_result else node.label
            )
            pieces += [[result], self.variables.resolve(node, other)]
        return self.texts.expression(node, joined(*pieces))


def _keeps_only_its_reply(node: Node) -> bool:
    """Says whether the node's `outputKey` can be the key of the state."""
    texts = [as_markdown(as_text(written)) for written in node.updates.values()]
    is_text = node.kind in ("llm", "agent") and not reply_schema(node)
    return is_text and len(texts) == 1 and bool(_OUTPUT.fullmatch(texts[0]))
