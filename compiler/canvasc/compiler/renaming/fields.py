"""Renames a field of an `outputSchema` or of `parameters`, with the places that read it.

A field's value travels through maps, `assign` and variables, and only the type checker knows
where to. So the field is renamed first, and each error that this causes marks a reader.
"""

import re
from collections.abc import Iterator

from ..canvas.model import Node
from ..diagnostics import JsonPath, Location, TextFile
from ..diagnostics.located import LocatedDiagnostic
from .edits import Change, Texts
from .scenarios import Part, expected_values, json_replies

_SCHEMAS = ("outputSchema", "parameters")


def is_schema_field(path: JsonPath) -> bool:
    return len(path) > 6 and path[4] in _SCHEMAS and path[-2] == "properties"


def changes_in_schema(
    canvas: str, document: Part, path: JsonPath, new: str
) -> Iterator[Change]:
    """Yields the field's own name, and its mentions in `required` and `outputDefaults`."""
    old, holder = str(path[-1]), document.at(path[:-2])
    places = [
        *holder.field("properties").names(),
        *holder.field("required").texts(),
        *holder.field("propertyOrdering").texts(),
    ]
    if path[4:-2] == ("outputSchema",):
        places += document.at(path[:4]).field("outputDefaults").names()
    for found in places:
        if found.text == old:
            yield Change(canvas, found.location, old, new)


def new_errors(
    before: list[LocatedDiagnostic], after: list[LocatedDiagnostic]
) -> list[LocatedDiagnostic]:
    """Returns each place that has an error now, and had none of that code."""
    known = {
        (f.code, f.path, f.span) for fault in before for f in (fault, *fault.repeats)
    }
    return [
        here
        for fault in after
        for here in (fault, *fault.repeats)
        if here.severity == "error" and (here.code, here.path, here.span) not in known
    ]


def in_sound_fields(
    before: list[LocatedDiagnostic], after: list[LocatedDiagnostic]
) -> list[LocatedDiagnostic]:
    """Returns the errors in fields that had none. An edit may have moved those of the others."""
    faulty = {here.path for here in new_errors([], before)}
    return [here for here in new_errors([], after) if here.path not in faulty]


def changes_at(
    canvas: str, faults: list[LocatedDiagnostic], texts: Texts, old: str, new: str
) -> Iterator[Change]:
    """Yields the field's name in each read that one of these errors marks."""
    name = re.compile(rf"""(?<=[.'"]){re.escape(old)}(?!\w)""")
    for fault in faults:
        if fault.json_file != canvas:
            continue
        file = None
        if fault.file == canvas:
            text = texts[canvas].string_at(fault.path) or ""
        else:
            text = re.sub(r"\r\n?", "\n", texts[fault.file].text)
            file = TextFile(fault.file, text)
        if found := name.search(text, fault.span[0] if fault.span else 0):
            yield Change(
                canvas, Location(fault.path, found.span(), file=file), old, new
            )


def changes_in_scenarios(
    file: str, scenarios: Part, node: Node, key: str, path: JsonPath, new: str
) -> Iterator[Change]:
    """Yields the field in the node's scripted replies, and in what its key is expected to be."""
    if path[4] != "outputSchema":
        return
    values = [*json_replies(scenarios, node.id), *expected_values(scenarios, key)]
    steps = list(path[5:-2])
    while steps:
        if steps[0] == "items":
            values = [item for value in values for item in value.items()]
            del steps[0]
        elif steps[0] == "properties":
            values = [value.field(str(steps[1])) for value in values]
            del steps[:2]
        else:
            return
    for found in (found for value in values for found in value.names()):
        if found.text == path[-1]:
            yield Change(file, found.location, found.text, new)
