"""Reads and checks a script, which is the content of a `--replies` file.

A script has the form `{NODE_ID: [reply, ...]}`, with one reply for each call of the node.
"""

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
    """The ids that a script may name: models take replies, and other nodes results."""

    models: Collection[str]
    others: Collection[str]
    # A script for several workflows has ids that this one lacks.
    allows_more: bool = False


def has_results(script: Script, node: str | None) -> bool:
    """Says whether the script replaces the work of this node, which is no model."""
    entries = script.get(node or "")
    return bool(entries and is_result(entries[0]))


def read_script(
    data: bytes, file_name: str, nodes: Scriptable
) -> tuple[Script, list[LocatedDiagnostic]]:
    """Returns the script and its faults. The script is empty if there are any."""
    unreadable: Report = []
    text = json_text.decode(data, unreadable)
    with collect_diagnostics() as report:
        report.extend(unreadable)
        script: Any = None if report else json_text.parse(text, report)
        if not report:
            report.extend(script_faults(script, nodes, ()))
    return {} if report else script, locate(report, text, file_name)


def script_faults(script: Any, nodes: Scriptable, at: JsonPath) -> Iterator[Diagnostic]:
    """`at` is the path of the script in its file."""

    def fault(message: str, location: Location, hint: str) -> Diagnostic:
        return Diagnostic(Code.INVALID_FIELD, message, location, hint)

    if not isinstance(script, dict):
        hint = 'write {"NODE_ID": ["reply"]}'
        yield fault("replies must be an object", Location(at), hint)
        return
    known = sorted({*nodes.models, *nodes.others})
    for node, replies in script.items():
        path = (*at, node)
        if node not in known and nodes.allows_more:
            continue
        if node not in known:
            message = f"no node {code_span(node)} calls a model or runs your code"
            otherwise = f"those that do are {listed(known)}"
            hint = did_you_mean(closest(node, known), otherwise)
            yield fault(message, Location(path, on_name=True), hint)
        if not isinstance(replies, list):
            message = f"the replies of {code_span(node)} must be a list"
            yield fault(
                message, Location(path), "put them in [ and ], one for each call"
            )
            continue
        for index, reply in enumerate(replies):
            location = Location((*path, index))
            if node in nodes.others and (node not in nodes.models or is_result(reply)):
                if not is_result(reply):
                    yield fault("this is not a result", location, RESULT_FORMS)
            elif not is_reply(reply):
                yield fault("this is not a reply", location, FORMS)
