"""Finds the keys that one node of a canvas reads, and reads the values for running it alone.

The run itself is an ordinary one, whose options name the node.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..bsp import Store, turns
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
from .stored_runs import file_objects_in

if TYPE_CHECKING:
    from google.genai.types import Content

    from .runs import PreparedWorkflow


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
    options: RunOptions,
    message: str | None,
    reporter: Reporter = SILENT,
    has_paths: bool = True,
) -> NodeRun:
    """Reads `options.inputs` as the node's keys. It raises if any that it needs is missing.

    With `has_paths`, a file input is given as a path, and else as the state describes it.
    """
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
    paths = [key.name for key in keys.values() if key.is_file and has_paths]
    files = {key: text for key, text in texts.items() if key in paths}
    values = {
        key: value_from(key, last_of(text), [keys[key].schema] if key in keys else [])
        for key, text in texts.items()
        if key not in files
    }
    return NodeRun(options._replace(node=id_, inputs=files), values, message or "")


def with_files_of(
    store: Store, run_id: str | None, alone: NodeRun, workflow: "PreparedWorkflow"
) -> tuple[dict[str, Any], "str | Content"]:
    """Returns the node's values and message, with the bytes that a stored run has for them.

    The message gets the attachments of that run's, and each file that is no file input.
    """
    from google.genai.types import Blob, Content, Part

    from ..run.conversations import attachments
    from ..run.scheduler.invocation import as_events

    if run_id is None:
        return alone.values, alone.message
    with store.read(store.find(run_id)) as journal:
        database = journal.database
        if not (turn := turns.turn_of_run(database, journal.number)):
            return alone.values, alone.message

        def part_for(file: Mapping[str, Any]) -> Part:
            data = attachments.load(database, turn.scope, file["sha256"])
            if data is None:
                raise CannotRun(f"the run has no file {code_span(file['name'])}")
            blob = Blob(
                data=data, mime_type=file["mimeType"], display_name=file["name"]
            )
            return Part(inline_data=blob)

        first = turns.first_checkpoint(database, journal.number)
        said = as_events(turns.read_events(database, first, journal.shared_texts)[-1:])
        attached = {file["sha256"]: file for file in attachments.references_in(said)}
        values = dict(alone.values)
        for key, value in alone.values.items():
            if key not in workflow.package.file_inputs:
                attached |= {file["sha256"]: file for file in file_objects_in(value)}
            elif value:
                parts = [part_for(file) for file in file_objects_in(value)]
                values[key] = parts if isinstance(value, list) else parts[0]
        parts = [part_for(file) for file in attached.values()]
    text = [Part(text=alone.message)] if alone.message else []
    return values, Content(role="user", parts=text + parts) if parts else alone.message


def _reads_message(analysis: Analysis) -> bool:
    points = analysis.flow.graph.points if analysis.flow else []
    return any(read.key == "user_input" for point in points for read in point.reads)


def _missing_text(title: str, kinds: Mapping[str, str]) -> str:
    keys = [
        code_span(key) + (f" ({kind})" if kind else "") for key, kind in kinds.items()
    ]
    ending = "which has no value" if len(keys) == 1 else "which have no values"
    return f"{title} reads {', '.join(keys)}, {ending}"
