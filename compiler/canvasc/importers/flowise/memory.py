"""Spells out what a node with memory sees.

In Flowise that is the earlier turns, the message with which this run's first model was asked,
and the replies of the run's models so far, each in the role of its "Return Response As".
"""

import json

from ..reading.fields import as_text
from ..result import Json
from . import helpers
from .conversion import Conversion, Text, Value
from .export import Node, count_of, is_on, rows
from .rich_text import as_markdown
from .texts import Texts, joined
from .variables import Variables

_SPEAKERS = ("llm", "agent", "executeFlow", "humanInput")
_CHAT_STEP = '''
from typing import Any

def read_chat(state: dict[str, Any], history: list[dict[str, Any]]) -> dict[str, Any]:
    """Sets `{key}` from the chat so far."""
    replies = {replies_in_turn}(history, {roles})
    messages = {messages}
    return {{"{key}": {value}}}
'''
_SUMMARISE = "Summarise this conversation. Keep all that a later reply may need.\n\n"


def has_memory(node: Node) -> bool:
    return is_on(node.setting("EnableMemory"))


def reads_chat(node: Node) -> bool:
    names = ("chat_history", "runtime_messages_length")
    is_named = any(name in node.text for name in names)
    return has_memory(node) or node.kind == "humanInput" or is_named


def speaks(node: Node) -> bool:
    return node.kind in _SPEAKERS


class Memory:
    """Works out which messages each node of one flow is sent."""

    def __init__(
        self, conversion: Conversion, texts: Texts, variables: Variables
    ) -> None:
        self._conversion, self._texts, self._variables = conversion, texts, variables
        self.is_ephemeral = is_on(conversion.start.setting("EphemeralMemory"))
        variables.from_memory = self.chat_variable

    def may_be_first(self, node: Node) -> bool:
        """Says whether the run may have no messages yet when this node starts."""
        earlier = self._conversion.order_of(node).surely_before(node)
        return not any(map(_opens_the_chat, earlier))

    def is_always_first(self, node: Node) -> bool:
        order = self._conversion.order_of(node)
        earlier = order.nodes[: order.nodes.index(node)]
        beside = [other for other in earlier if order.are_parallel(other, node)]
        return not any(map(_opens_the_chat, [*order.maybe_before(node), *beside]))

    def messages(self, node: Node, model: Json) -> list[Json]:
        """Returns the entries of `messages` that stand for the node's memory."""
        kind = node.setting("MemoryType")
        if kind == "conversationSummary":
            return [
                {"role": "assistant", "content": f"{{{self._summary(node, model)}}}"}
            ]
        if kind == "conversationSummaryBuffer":
            text = (
                "a summary buffer is sent all messages, however many tokens they have"
            )
            self._conversion.note("differs", node, text)
        opening = self._texts.prompt(node, self._opening(node), "request")
        entry: Json = {"role": "conversation", "content": opening}
        if kind == "windowSize":
            entry["last"] = 2 * count_of(node.setting("MemoryWindowSize"), 20)
        if replies := self._replies(node):
            entry["replies"] = replies
        return [entry]

    def last_message(self, node: Node) -> Text:
        order = self._conversion.order_of(node)
        earlier = [other for other in order.nodes if other in order.before[node]]
        speakers = list(filter(speaks, earlier))
        if not any(map(_opens_the_chat, order.maybe_before(node) - {node})):
            return []
        last = speakers[-1] if speakers else None
        if last and last.kind != "humanInput" and last in order.surely_before(node):
            return [self._variables.result_of(last)]
        return [self.chat_variable(node, "last_message")]

    def chat_variable(self, node: Node, name: str) -> Value:
        """Adds a step that reads the chat, and returns its result."""
        conversion = self._conversion
        chain = conversion.chains[node]
        if name not in chain.computed:
            key = chain.computed[name] = conversion.builder.new_key(name)
            request = "user_input"
            if (opening := self._opening(node)) != [Value(request)]:
                request = self._texts.stored(node, opening, "request")
            code = self._chat_step(node, name, key, request)
            function = conversion.steps.function(f"read {key}", code)
            config = {"function": function, "reads": [request], "outputs": [key]}
            conversion.add_before(
                node, name.replace("_", " ").capitalize(), "custom", config
            )
        type_ = "integer" if name == "runtime_messages_length" else "string"
        return Value(chain.computed[name], type_)

    def _chat_step(self, node: Node, name: str, key: str, request: str) -> str:
        """Returns the step's code. The request joins the chat only when a model has run."""
        name_of = self._conversion.steps.name_of
        messages = f'[("user", state["{request}"]), *replies]'
        if self.may_be_first(node) and name != "chat_to_summarise":
            messages = f"({messages} if replies else [])"
        if name == "runtime_messages_length":
            value = "max(len(messages) - 1, 0)"
        else:
            if not self.is_ephemeral:
                messages = f"{name_of(helpers.earlier_messages)}(history) + {messages}"
            value = 'messages[-1][1] if messages else ""'
            if name != "last_message":
                value = f"{name_of(helpers.chat_text)}(messages)"
        return _CHAT_STEP.format(
            key=key,
            replies_in_turn=name_of(helpers.replies_in_turn),
            roles=json.dumps(self._replies(node), ensure_ascii=False),
            messages=messages,
            value=value,
        )

    def _replies(self, node: Node) -> dict[str, str]:
        order = self._conversion.order_of(node)
        earlier = order.maybe_before(node)
        for other in order.nodes[: order.nodes.index(node)]:
            if (
                speaks(other)
                and other not in earlier
                and order.are_parallel(other, node)
            ):
                text = "its memory lacks the replies on a parallel path, which Flowise runs first"
                self._conversion.note("differs", node, text)
        roles = {
            self._conversion.chains[other].main.id: _role_of(other)
            for other in order.nodes
            if other in earlier and speaks(other)
        }
        # In a loop, unlike a map, the conversation has the replies to every element.
        if roles and (marker := self._conversion.shared.get(f"marker {node.parent}")):
            roles[marker.id] = "reset"
        return roles

    def _opening(self, node: Node) -> Text:
        """Returns the run's first message, which a first node without memory may have reworded."""
        order = self._conversion.order_of(node)
        earlier = (other for other in order.nodes if other in order.before[node])
        first = next(filter(_opens_the_chat, earlier), None)
        if not first or not (written := _own_opening(first)):
            return self._variables.request
        if first not in order.surely_before(node):
            text = "its memory begins with the user's message, whichever node ran first"
            self._conversion.note("differs", node, text)
            return self._variables.request
        parts = [["\n\n", *self._variables.read(first, part)] for part in written]
        opening = joined(parts[0][1:], *parts[1:])
        if any(piece in self._variables.state.values() for piece in opening):
            # The state may have changed by the time that this node reads it.
            return [Value(self._texts.stored(first, opening, "first message"))]
        return opening

    def _summary(self, node: Node, model: Json) -> str:
        key = self._conversion.builder.new_key(f"{node.label} summary")
        chat = self.chat_variable(node, "chat_to_summarise")
        content = self._texts.template(node, [_SUMMARISE, chat])
        messages = [{"role": "user", "content": content}]
        config = {"modelConfig": model, "messages": messages, "outputKey": key}
        self._conversion.add_before(node, "Summarise the chat", "llm", config)
        return key


def _opens_the_chat(node: Node) -> bool:
    return speaks(node) or node.kind == "conditionAgent"


def _own_opening(node: Node) -> list[str]:
    if node.kind == "executeFlow":
        return [as_text(node.setting("Input"))]
    if has_memory(node) or node.kind not in ("llm", "agent"):
        return []
    asked = (row for row in rows(node.setting("Messages")) if row.get("role") == "user")
    return [text for row in asked if as_markdown(text := as_text(row.get("content")))]


def _role_of(node: Node) -> str:
    return (
        "assistant"
        if node.setting("ReturnResponseAs") == "assistantMessage"
        else "user"
    )
