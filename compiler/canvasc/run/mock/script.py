"""A `--replies` file: `{NODE_ID: [reply, ...]}`, one reply for each call of that node."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from ...compiler.canvas import json_text
from ...compiler.diagnostics import (
    Code,
    Diagnostic,
    JsonPath,
    Location,
    Report,
    closest,
    code_span,
    collect_diagnostics,
    did_you_mean,
    listed,
)
from ...compiler.diagnostics.located import LocatedDiagnostic, locate
from .replies import FORMS, RESULT_FORMS, is_reply, is_result

Script = dict[str, list[Any]]


class Scriptable(NamedTuple):
    """The ids that a script may name."""

    models: Collection[str]
    others: Collection[str]


def read_script(
    data: bytes, file_name: str, nodes: Scriptable
) -> tuple[Script, list[LocatedDiagnostic]]:
    unreadable: Report = []
    text = json_text.decode(data, unreadable)
    with collect_diagnostics() as report:
        report.extend(unreadable)
        script: Any = None if report else json_text.parse(text, report)
        if not report:
            report.extend(script_faults(script, nodes, ()))
    return {} if report else script, locate(report, text, file_name)


def script_faults(script: Any, nodes: Scriptable, at: JsonPath) -> Iterator[Diagnostic]:
    def fault(message: str, location: Location, hint: str) -> Diagnostic:
        return Diagnostic(Code.INVALID_FIELD, message, location, hint)

    if not isinstance(script, dict):
        yield fault(
            "replies must be an object", Location(at), 'write {"NODE_ID": ["reply"]}'
        )
        return
    for node, replies in script.items():
        if node not in (known := sorted({*nodes.models, *nodes.others})):
            hint = did_you_mean(
                closest(node, known), f"those that do are {listed(known)}"
            )
            message = f"no node {code_span(node)} calls a model or runs your code"
            yield fault(
                message,
                Location(
                    (
                        *at,
                        node,
                    ),
                    on_name=True,
                ),
                hint,
            )
        if not isinstance(replies, list):
            message = f"the replies of {code_span(node)} must be a list"
            yield fault(
                message,
                Location(
                    (
                        *at,
                        node,
                    )
                ),
                "put them in [ and ], one for each call",
            )
            continue
        for index, reply in enumerate(replies):
            location = Location((*at, node, index))
            if node in nodes.others and (node not in nodes.models or is_result(reply)):
                if not is_result(reply):
                    yield fault("this is not a result", location, RESULT_FORMS)
            elif not is_reply(reply):
                yield fault("this is not a reply", location, FORMS)
