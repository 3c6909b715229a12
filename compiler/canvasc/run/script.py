"""A `--replies` file: `{NODE_ID: [reply, ...]}`, one reply for each call of that node."""

from collections.abc import Collection, Iterator
from typing import Any

from ..canvas import json_text
from ..diagnostics import (
    Code,
    Diagnostic,
    Report,
    Spot,
    closest,
    code_span,
    did_you_mean,
    listed,
)
from ..diagnostics.located import Located, locate

Script = dict[str, list[Any]]

_FORMS = (
    'a reply is text, {"json": ...}, {"tool": NAME, "args": {...}} or {"error": ...}'
)


def read_script(
    data: bytes, file_name: str, nodes: Collection[str]
) -> tuple[Script, list[Located]]:
    """`nodes` has the ids of the nodes that call a model."""
    report: Report = []
    text = json_text.decode(data, report)
    script: Any = None if report else json_text.parse(text, report)
    if not report:
        report.extend(_faults(script, nodes))
    return {} if report else script, locate(report, text, file_name)


def _faults(script: Any, nodes: Collection[str]) -> Iterator[Diagnostic]:
    def fault(message: str, spot: Spot, hint: str) -> Diagnostic:
        return Diagnostic(Code.INVALID_FIELD, message, spot, hint)

    if not isinstance(script, dict):
        yield fault(
            "replies must be an object", Spot(()), 'write {"NODE_ID": ["reply"]}'
        )
        return
    for node, replies in script.items():
        if node not in nodes:
            hint = did_you_mean(
                closest(node, nodes), f"those that do are {listed(nodes)}"
            )
            message = f"no node {code_span(node)} calls a model"
            yield fault(message, Spot((node,), on_name=True), hint)
        if not isinstance(replies, list):
            message = f"the replies of {code_span(node)} must be a list"
            yield fault(
                message, Spot((node,)), "put them in [ and ], one for each call"
            )
            continue
        for index, reply in enumerate(replies):
            if not _is_reply(reply):
                yield fault("this is not a reply", Spot((node, index)), _FORMS)


def _is_reply(reply: Any) -> bool:
    if not isinstance(reply, dict):
        return isinstance(reply, str)
    if isinstance(reply.get("tool"), str) and reply.keys() <= {"tool", "args"}:
        return isinstance(reply.get("args") or {}, dict)
    return list(reply) in (["json"], ["error"])
