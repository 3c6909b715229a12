"""A key has a name that cannot be used there.

`user_input` is always the user's message, and `user_files` its attachments. Keys under
`temp:canvasc:` are reserved for the generated code. A template can read only a key whose
name is letters, digits and `_`. A `temp:` key is never stored, so it cannot persist. An
`errorKey` is unset after a success, so it cannot be an input or an output too. A map or a
subflow cannot write `user:` and `app:` keys. In a canvas with a `roleplay` or a
`workforce`, keys that start with `_` are reserved for those nodes.
"""

from collections.abc import Iterator

from ...shim.core.state import BOOKKEEPING
from ..analysis import Analysis
from ..canvas.model import TEAMS
from ..cfg.regions import isolated_leaves
from ..dataflow.fields import MESSAGE_KEYS
from ..diagnostics import Code, Diagnostic, JsonPath, Location, code_span
from .rule import Rule, make_canvas, make_llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    yield from _check_reserved_keys(analysis)
    yield from _check_team_keys(analysis)
    yield from _check_record_keys(analysis)
    yield from _check_index_keys(analysis)
    yield from _check_carried_keys(analysis)
    yield from _check_error_keys(analysis)
    yield from _check_isolated_writes(analysis)
    for key, held in zip(MESSAGE_KEYS, ("message", "attachments"), strict=True):
        if key in analysis.canvas.inputs:
            hint = f"remove it: it is always there, and holds the user's {held}"
            yield _error(f"`{key}` cannot be an input", ("inputs", key), hint)
    for index, key in enumerate(analysis.canvas.settings.persist):
        if key.startswith("temp:"):
            message = f"{code_span(key)} cannot persist, as ADK never stores it"
            yield _error(message, ("persist", index), "drop the prefix `temp:`")


def _check_reserved_keys(analysis: Analysis) -> Iterator[Diagnostic]:
    for fields in analysis.fields.values():
        for key, path in fields.all_writes:
            if key in MESSAGE_KEYS or key.startswith(BOOKKEEPING):
                message = f"the key {code_span(key)} is reserved"
                yield _error(message, path, "use another name")


def _check_team_keys(analysis: Analysis) -> Iterator[Diagnostic]:
    team = next((node for node in analysis.fields if node.type in TEAMS), None)
    if not team:
        return
    paths = {key: write.path for key, write in analysis.written.items()}
    for key in analysis.canvas.inputs:
        paths[key] = ("inputs", key)
    for key, read in analysis.implicit_inputs.items():
        paths[key] = read.location.path or ()
    message = f"keys that start with `_` are reserved for the {team.type} {team.title}"
    for key, path in paths.items():
        if key.startswith("_"):
            yield _error(message, path, f"give {code_span(key)} another name")


def _check_record_keys(analysis: Analysis) -> Iterator[Diagnostic]:
    for fields in analysis.fields.values():
        record, output = fields.record_key, fields.output_key
        if record and output and record.name == output.name:
            message = f"{code_span(record.name)} is the node's `outputKey` too"
            yield _error(message, record.path, "give each a name of its own")


def _check_index_keys(analysis: Analysis) -> Iterator[Diagnostic]:
    for fields in analysis.fields.values():
        if fields.index and fields.item and fields.index.name == fields.item.name:
            message = f"{code_span(fields.index.name)} holds the element too"
            yield _error(message, fields.index.path, "give `index` a name of its own")


def _check_carried_keys(analysis: Analysis) -> Iterator[Diagnostic]:
    for node, fields in analysis.fields.items():
        own = filter(None, [fields.item, fields.index, fields.output_key])
        # The body returns each element's output under the name "output".
        taken = {"output", *(key.name for key in own)}
        for index, key in enumerate(fields.carried):
            if key in taken:
                message = (
                    f"{code_span(key)} cannot be carried, as the map uses that name"
                )
                yield _error(message, node.field("carry", index), "use another name")


def _check_error_keys(analysis: Analysis) -> Iterator[Diagnostic]:
    value_keys = set(analysis.canvas.inputs)
    for fields in analysis.fields.values():
        if fields.output_key:
            value_keys.add(fields.output_key.name)
        value_keys.update(fields.carried)
    for fields in analysis.fields.values():
        if not fields.error_key:
            continue
        key, path = fields.error_key
        if key in value_keys or any(write.name == key for write in fields.writes):
            message = f"{code_span(key)} holds a value, which a success would erase"
            yield _error(message, path, "give `errorKey` a name of its own")


def _check_isolated_writes(analysis: Analysis) -> Iterator[Diagnostic]:
    if analysis.source.is_subflow:
        nodes = list(analysis.fields)
    else:
        nodes = [leaf.node for leaf, _ in isolated_leaves(analysis.regions)]
    for node in nodes:
        for key, path in analysis.fields[node].all_writes:
            if key.startswith(("user:", "app:")):
                message = f"{code_span(key)} would be lost, as the state here is a private copy"
                yield _error(message, path, "return the value, and store it outside")


def _error(message: str, path: JsonPath, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_KEY, message, Location(path), hint)


RULE = Rule(
    Code.INVALID_KEY,
    __doc__,
    example=make_canvas(
        make_llm("tidy", "Rephrase the request.", outputKey="user_input")
    ),
    fix=("user_input", "request"),
    check=check,
)
