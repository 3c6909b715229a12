"""Finds the keys that one node of a canvas reads, and reads the values for running it alone.

The run itself is an ordinary one, whose options name the node.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..compiler.analysis import Analysis
from ..compiler.dataflow.types import GivenKey, input_value
from ..compiler.diagnostics import code_span
from ..compiler.ir.schemas import Schema
from ..compiler.single_node import id_meant_by
from ..errors import CannotRun, MissingKeys
from ..run.metadata import RunOptions
from .loading import checked_canvas
from .reporting import SILENT, Reporter
from .state_values import check_is_known, kind_text, last_of, value_from


class KeyRead(NamedTuple):
    name: str
    schema: Schema
    is_needed: bool
    # The value of a file input is the path of a file.
    is_file: bool


class NodeRun(NamedTuple):
    """This is what a session needs to run a node alone."""

    options: RunOptions
    values: dict[str, Any]
    message: str


def keys_read_by(analysis: Analysis) -> list[KeyRead]:
    """`analysis` is that of a canvas that has been cut down to one node."""
    return [
        KeyRead(
            key,
            input_value(spec).schema,
            spec.is_needed if isinstance(spec, GivenKey) else not spec.is_optional,
            spec.is_file,
        )
        for key, spec in analysis.canvas.inputs.items()
    ]


def node_run(
    options: RunOptions, message: str | None, reporter: Reporter = SILENT
) -> NodeRun:
    """Reads `options.inputs` as the node's keys. It raises if any that it needs is missing."""
    source, name = Path(options.source), options.node or ""
    if source.is_dir() or source.name == "agent.py":
        raise CannotRun("a node is run alone from its canvas, and this is a package")
    analysis = checked_canvas(source, options.target, reporter, node=name)
    keys, texts = (
        {key.name: key for key in keys_read_by(analysis)},
        dict(options.inputs),
    )
    if "user_input" in texts:
        message = last_of(texts.pop("user_input"))
    for key in texts:
        check_is_known(key, keys, may_be_other=bool(analysis.refs))
    missing = {
        key.name: kind_text([key.schema])
        for key in keys.values()
        if key.is_needed and key.name not in texts
    }
    if message is None and _reads_message(analysis):
        missing["user_input"] = "the message"
    id_ = id_meant_by(name, analysis.canvas.labels)
    if missing:
        raise MissingKeys(_missing_text(analysis.topology.nodes[id_].title, missing))
    files = {k: text for k, text in texts.items() if k in keys and keys[k].is_file}
    values = {
        key: value_from(key, last_of(text), [keys[key].schema] if key in keys else [])
        for key, text in texts.items()
        if key not in files
    }
    return NodeRun(options._replace(node=id_, inputs=files), values, message or "")


def _reads_message(analysis: Analysis) -> bool:
    points = analysis.flow.graph.points if analysis.flow else []
    return any(read.key == "user_input" for point in points for read in point.reads)


def _missing_text(title: str, kinds: Mapping[str, str]) -> str:
    keys = [
        code_span(key) + (f" ({kind})" if kind else "") for key, kind in kinds.items()
    ]
    ending = "which has no value" if len(keys) == 1 else "which have no values"
    return f"{title} reads {', '.join(keys)}, {ending}"
