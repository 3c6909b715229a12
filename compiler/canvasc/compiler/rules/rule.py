"""This defines `Rule`, and the functions with which a rule writes its example canvas."""

import json
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic


class Rule(NamedTuple):
    """A rule finds one kind of problem, and documents it with an example and its fix."""

    code: Code
    # This is the rule's module docstring: a summary line, then why and what to do.
    explanation: str | None
    # This canvas has the rule's problem and no other.
    example: str
    # Replacing the first text with the second fixes the example.
    fix: tuple[str, str]
    # A rule needs no check if the parser or the analysis already reports its problem.
    check: Callable[[Analysis], Iterable[Diagnostic]] = lambda analysis: ()
    # The reference shows this: "error", "warning", "error or warning" or "advice".
    severity: str = "error"
    # The example has these files beside it.
    files: Mapping[str, str] = MappingProxyType({})

    def read_beside(self, path: str) -> bytes | None:
        return self.files[path].encode() if path in self.files else None


def make_canvas(*nodes: Any, edges: Iterable[Any] = (), **fields: Any) -> str:
    """Returns a canvas as JSON, with a node or edge per line. The first node is the root."""
    head = {"name": "Example", "rootAgentId": nodes[0]["id"], **fields}
    text = json.dumps(head).removesuffix("}")
    for name, entries in (("nodes", nodes), ("edges", edges)):
        if lines := ",\n".join(f"  {json.dumps(entry)}" for entry in entries):
            text += f',\n "{name}": [\n{lines}\n ]'
    return text + "}\n"


def make_node(id_: str, type_: str, *children: str, **config: Any) -> dict[str, Any]:
    data = {"children": children, "config": config}
    return {"id": id_, "type": type_, "data": {k: v for k, v in data.items() if v}}


def make_llm(id_: str, instruction: str, **config: Any) -> dict[str, Any]:
    return make_node(id_, "llm", instruction=instruction, **config)


def make_edge(source: str, target: str, **fields: Any) -> dict[str, Any]:
    return {"source": source, "target": target, **fields}
