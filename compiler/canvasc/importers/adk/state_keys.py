"""Converts the `{key}` placeholders of instructions, and declares the keys that they read.

ADK lets an instruction read any key, and keeps every key from turn to turn. A canvas must say
which keys are inputs and which persist, so both are worked out once all nodes are there.
"""

import json
import re

from ...compiler.checking import examine_canvas
from ...compiler.dataflow.read_status import ReadStatus
from ...compiler.syntax.templates import literal
from ...shim.core.placeholders import (
    PREFIXES,
    Placeholder,
    as_placeholder,
    find_braced,
    parse,
)
from ..result import Origin
from .conversion import Conversion
from .source_code import source_of

# This is ADK's own pattern. It takes all the braces around a name, however many there are.
_BRACED = re.compile(r"(?<![\$\{\\]){+[^{}]*}+")


def as_template(instruction: str) -> str:
    """Returns a canvas template that renders as ADK would render this instruction."""
    template, done = "", 0
    for match in _BRACED.finditer(instruction):
        inside = match[0].lstrip("{").rstrip("}").strip()
        placeholder = as_placeholder(inside)
        # ADK cannot reach into an object, and leaves `{a.b}` as it is.
        if placeholder and not placeholder.fields:
            template += literal(instruction[done : match.start()]) + f"{{{inside}}}"
            done = match.end()
    return template + literal(instruction[done:])


def with_optional(template: str, key: str) -> str:
    """Turns each `{key}` into `{key?}`. Escaped braces and `${key}` are text, and stay."""
    return re.sub(rf"(?<![$\\{{])(\{{{re.escape(key)})\}}", r"\1?}", template)


def declare_keys(conversion: Conversion, root_id: str) -> None:
    """Sets the canvas's `inputs` and `persist`."""
    reads: list[tuple[str, Placeholder]] = []
    written: list[str] = []
    structured: set[str | None] = set()
    for node in conversion.builder.nodes.values():
        for part in parse(node.config.get("instruction", "")):
            if isinstance(part, Placeholder) and not part.is_artifact:
                reads.append((node.id, part))
        written += node.config.get("outputs", ())
        if node.config.get("outputKey"):
            written.append(node.config["outputKey"])
        # Python may write any kind of value.
        structured.update(node.config.get("outputs", ()))
        if node.config.get("outputSchema"):
            structured.add(node.config.get("outputKey"))
    all_written = dict.fromkeys(written)

    for id_, read in reads:
        if read.key in structured:
            conversion.agents[id_].note_differs(
                "instruction",
                "its instruction shows any object, list or boolean as JSON, where ADK shows it as Python would",
            )
        if not (read.key in all_written or read.optional or _is_prefixed(read.key)):
            _declare_unwritten(read.key, id_, conversion)

    keys = {"user_input", *all_written, *(read.key for _, read in reads)}
    for node in conversion.builder.nodes.values():
        if "instruction" in node.config:
            node.config["instruction"] = _without_indexes(
                node.config["instruction"], keys
            )

    conversion.builder.settings["persist"] = [
        key
        for key in all_written
        if not (_is_prefixed(key) or key in conversion.added_keys)
    ]
    if any(not read.optional and read.key in all_written for _, read in reads):
        _make_unsure_reads_optional(conversion, root_id)


def _make_unsure_reads_optional(conversion: Conversion, root_id: str) -> None:
    """Turns the reads that `check` would refuse into `{key?}`.

    ADK lets an instruction read what an earlier turn, a sibling or a callback may have written.
    """
    builder = conversion.builder
    canvas = builder.finish(root_id).canvas

    def read_file(path: str) -> bytes | None:
        file = conversion.folder / path
        return source_of(file) if file.is_file() else None

    _, analysis = examine_canvas(json.dumps(canvas).encode(), "canvas.json", read_file)
    statuses = ReadStatus.MAYBE_UNSET, ReadStatus.NEVER_REACHED
    for finding in analysis.findings(*statuses) if analysis else ():
        match finding.read.location.path:
            case ("nodes", int(index), "data", "config", "instruction"):
                id_, key = canvas["nodes"][index]["id"], finding.read.key
                config = builder.nodes[id_].config
                config["instruction"] = with_optional(config["instruction"], key)
                conversion.agents[id_].note_differs(
                    "instruction",
                    "a key that may be unset there is now read as `{key?}`, and so is empty where ADK fails",
                )


def _without_indexes(template: str, keys: set[str]) -> str:
    """Escapes each `{key[0]}`, which a canvas would fill in and ADK leaves as it is."""
    for braced in reversed([*find_braced(template)]):
        placeholder = as_placeholder(braced.inside.strip(), keys)
        if placeholder and placeholder.has_index:
            template = f"{template[: braced.start]}\\{template[braced.start :]}"
    return template


def _declare_unwritten(key: str, reader_id: str, conversion: Conversion) -> None:
    """Makes a key that no node is seen to write an input, or else an optional read."""
    are_all_writes_known = all(
        effects.has_source and not effects.computed_key_at
        for effects in conversion.effects.values()
    )
    if are_all_writes_known:
        conversion.builder.add_input(key)
        text = "nothing is seen to write this key, so it is now a required input. If a node does, list it in that node's `outputs` instead"
    else:
        config = conversion.builder.nodes[reader_id].config
        config["instruction"] = with_optional(config["instruction"], key)
        text = "it is not known what writes this key, so it is now an optional input. If a node does, list it in that node's `outputs` instead"
    # The note is about the key, so that it is listed once however many nodes read it.
    place = conversion.agents[reader_id].source.place_of("instruction")
    conversion.builder.note("differs", Origin(place, key), text)


def _is_prefixed(key: str) -> bool:
    """ADK itself decides how long a `user:`, `app:` or `temp:` key lasts."""
    return key.startswith(PREFIXES)
