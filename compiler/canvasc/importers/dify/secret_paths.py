"""Follows a secret through the nodes that pass values on, such as templates and assigners.

What those nodes give is stored, so it has only `${NAME}` in the place of a secret. A constant
template is therefore written into the requests that read it. Any other node that would need
the real secret gets a "to do".
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from ...shim.core.placeholders import VARIABLE
from ..secrets import search
from .app import App, Node
from .fields import Selector, as_objects, as_selector, as_text
from .variables import selectors_in

# These nodes pass on what they are given.
CARRIERS = (
    *("template-transform", "variable-aggregator", "assigner"),
    *("list-operator", "iteration"),
)
# These nodes can read an environment variable when they run.
READERS = ("http-request", "code", "tool", "agent", "if-else", "loop")
_JINJA_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def constant_templates(app: App, secret_names: Collection[str]) -> dict[str, str]:
    """Returns the templates that make a line of a secret and constants, by their nodes' ids.

    Each is written as a text of Dify's, so that a request can take it as its own.
    """
    texts = {}
    for node in app.nodes.values():
        if node.type != "template-transform":
            continue
        source = as_text(node.data.get("template")).removesuffix("\n")
        selectors = {
            as_text(entry.get("variable")): as_selector(entry.get("value_selector"))
            for entry in as_objects(node.data.get("variables"))
        }
        parts = _JINJA_NAME.split(source)
        reads = [selectors.get(name, ()) for name in parts[1::2]]
        is_plain = not re.search(r"\{[{%#]|[\r\n]", " ".join(parts[::2]))
        if not (is_plain and all(read[:1] == ("env",) for read in reads)):
            continue
        if search.in_prose(source) or any(read[1] in secret_names for read in reads):
            parts[1::2] = ["{{#" + ".".join(read) + "#}}" for read in reads]
            texts[node.id] = "".join(parts)
    return texts


def note_lost_secrets(app: App) -> None:
    """Notes each reader of a value that has lost a secret. The app has been cleaned by now."""
    secret = {
        ("env", as_text(entry.get("name")))
        for entry in app.environment_variables
        if entry.get("value_type") == "secret"
    }
    readers: dict[Selector, list[Selector]] = {}
    lost: list[Selector] = []
    for target, data in _stored_values(app):
        reads = _reads_in(data)
        for read in reads:
            readers.setdefault(read, []).append(target)
        quoted = VARIABLE.findall(json.dumps(data, default=str, skipkeys=True))
        if target not in secret and (
            reads & secret or any(map(app.vault.has_variable, quoted))
        ):
            lost.append(target)
    for source in lost:
        lost += readers.pop(source, ())
    for node in app.nodes.values():
        if node.type in READERS and not _reads_in(_own_fields(node)).isdisjoint(lost):
            app.vault.note_lost_on_the_way(node.origin())


def _stored_values(app: App) -> Iterator[tuple[Selector, Any]]:
    """Yields each variable, or each node as a whole, with the data that gives it a value."""
    for scope, entries in (
        ("env", app.environment_variables),
        ("conversation", app.conversation_variables),
    ):
        for entry in entries:
            yield (scope, as_text(entry.get("name"))), entry.get("value")
    for node in app.nodes.values():
        if node.type == "assigner":
            for item in as_objects(node.data.get("items")):
                yield as_selector(item.get("variable_selector"))[:2], item.get("value")
        elif node.type == "loop":
            for entry in as_objects(node.data.get("loop_variables")):
                yield (node.id, as_text(entry.get("label"))), entry.get("value")
        elif node.type in CARRIERS:
            yield (node.id,), _own_fields(node)


def _own_fields(node: Node) -> dict[str, Any]:
    """Leaves out a description, which nothing reads, and a loop's variables, which it stores."""
    skipped = ("desc", "title", "loop_variables")
    return {field: data for field, data in node.data.items() if field not in skipped}


def _reads_in(data: Any) -> set[Selector]:
    """Returns the variables that the data names, and the nodes that those belong to."""
    return {selector[:length] for selector in selectors_in(data) for length in (1, 2)}
