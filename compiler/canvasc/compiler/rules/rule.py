"""What a rule consists of, and shorthand for writing its example."""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic


class Rule(NamedTuple):
    code: Code
    # The rule's module docstring: a summary line, and then why and what to do.
    explanation: str | None
    # A canvas with this fault and no other.
    example: str
    # The text to replace in the example, and its replacement, to mend it.
    fix: tuple[str, str]
    # Without one, the fault is found while the canvas is parsed or placed.
    check: Callable[[Analysis], Iterable[Diagnostic]] = lambda analysis: ()
    severity: str = "error"


def canvas(*nodes: Any, edges: Iterable[Any] = (), **fields: Any) -> str:
    """A canvas whose root is the first node, with one node or edge a line."""
    head = {"name": "Example", "rootAgentId": nodes[0]["id"], **fields}
    text = json.dumps(head).removesuffix("}")
    for name, entries in (("nodes", nodes), ("edges", edges)):
        if lines := ",\n".join(f"  {json.dumps(entry)}" for entry in entries):
            text += f',\n "{name}": [\n{lines}\n ]'
    return text + "}\n"


def node(id_: str, type_: str, *children: str, **config: Any) -> dict[str, Any]:
    data = {"children": children, "config": config}
    return {"id": id_, "type": type_, "data": {k: v for k, v in data.items() if v}}


def llm(id_: str, instruction: str, **config: Any) -> dict[str, Any]:
    return node(id_, "llm", instruction=instruction, **config)


def edge(source: str, target: str, **fields: Any) -> dict[str, Any]:
    return {"source": source, "target": target, **fields}
