"""Describes keys of the state as the fields in which a person edits their values."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...bsp import Store
from ...bsp.store import StoredRun
from ...compiler.analysis import Analysis
from ...compiler.ir.schemas import Schema, options_of
from ...errors import CannotRun
from ...run.metadata import RunMetadata
from ...service.loading import checked_canvas
from ...service.reporting import SILENT, CompileError
from ...service.single_nodes import keys_read_by
from ...service.state_values import kind_text
from ...service.trace.reading import Traces
from ...service.trace.states import state_before
from .documents import Refused
from .failures import failure_for

Json = dict[str, Any]


def field_json(
    name: str, value: Sequence[Any], schemas: Sequence[Schema], is_needed: bool = False
) -> Json:
    """`value` is empty for a key that is not set. It is sent as text, to keep its digits."""
    types = {getattr(o, "type", "object") for s in schemas for o in options_of(s)}
    is_text = isinstance(value[0], str) if value else types - {"null"} == {"string"}
    text = None
    if value:
        text = (
            value[0] if is_text else json.dumps(value[0], indent=2, ensure_ascii=False)
        )
    described = {"name": name, "kind": kind_text(schemas), "isNeeded": is_needed}
    return described | {"isText": is_text, "text": text}


def node_keys_json(
    canvas: Path, node: str, store: Store, run: StoredRun | None
) -> Json:
    """Returns the keys that a node reads, with the values that they had in the run."""
    try:
        analysis = checked_canvas(canvas, None, SILENT, node=node)
    except (CompileError, CannotRun) as error:
        raise Refused(failure_for(error, {"kind": "run-node"}).error) from None
    state = _state_at(analysis, node, store, run) if run else {}
    keys = [
        field_json(name, [state[name]] if name in state else [], [schema], is_needed)
        for name, schema, is_needed, _ in keys_read_by(analysis)
    ]
    message = state.get("user_input", RunMetadata.of(run).message if run else None)
    return {"keys": keys, "message": message or ""}


def _state_at(
    analysis: Analysis, node: str, store: Store, run: StoredRun
) -> Mapping[str, Any]:
    """Returns the state at the node's last step, or the run's last if it has none."""
    with store.read(run) as journal:
        trace = Traces().of(run, journal, lambda: None)
        steps = [
            step for step in trace.steps if not step.file and step.kind != "element"
        ]
        own = [step for step in steps if step.node == node and step.kind != "attempt"]
        # A container has no step, and begins with the first of those inside it.
        inside = [step for step in steps if step.node in analysis.topology.nodes]
        is_leaf = analysis.topology.nodes[node].type not in ("loop", "hub")
        for step in own[-1:] if own and is_leaf else inside[:1]:
            if (state := state_before(trace, journal, step)) is not None:
                return state
        summary = journal.summary()
        return summary.state if summary else dict(journal.start()["state"])
