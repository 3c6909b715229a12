"""Converts the `{key}` placeholders of instructions, and declares the keys that they read.

ADK lets an instruction read any key, and keeps every key from turn to turn. A canvas must say
which keys are inputs and which persist, so both are worked out once all nodes are there.
"""

import re

from ...compiler.syntax.templates import literal
from ...shim.core.placeholders import (
    PREFIXES,
    Placeholder,
    as_placeholder,
    find_braced,
    parse,
)
from .conversion import Conversion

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


def declare_keys(conversion: Conversion) -> None:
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
        if node.config.get("outputSchema"):
            structured.add(node.config.get("outputKey"))
    all_written = dict.fromkeys(written)

    for id_, read in reads:
        if read.key in structured:
            conversion.agents[id_].note_differs(
                "instruction",
                f"`{{{read.key}}}` shows its object as JSON, where ADK shows it as Python would",
            )
        if not (read.key in all_written or read.optional or _is_prefixed(read.key)):
            _declare_unwritten(read.key, id_, conversion)

    keys = {"user_input", *all_written, *(read.key for _, read in reads)}
    for node in conversion.builder.nodes.values():
        if "instruction" in node.config:
            node.config["instruction"] = _without_indexes(
                node.config["instruction"], keys
            )

    # Only Python or a `{key?}` could notice that a key is left from the turn before.
    has_python = bool(conversion.effects)
    optional = {read.key for _, read in reads if read.optional}
    conversion.builder.settings["persist"] = [
        key
        for key in all_written
        if (has_python or key in optional) and not _is_prefixed(key)
    ]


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
        text = "is now a required input, as nothing is seen to write it. If a node does, list it in that node's `outputs` instead"
    else:
        config = conversion.builder.nodes[reader_id].config
        config["instruction"] = with_optional(config["instruction"], key)
        text = "is now optional, as it is not known what writes it. List it in that node's `outputs`, or in `inputs`"
    conversion.agents[reader_id].note_differs("instruction", f"`{{{key}}}` {text}")


def _is_prefixed(key: str) -> bool:
    """ADK itself decides how long a `user:`, `app:` or `temp:` key lasts."""
    return key.startswith(PREFIXES)
