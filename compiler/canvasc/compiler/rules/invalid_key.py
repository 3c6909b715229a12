"""A key has a name that cannot be used there.

`user_input` is always the user's message, and keys under `temp:canvasc:` are the
generated code's own. A template can read only a key whose name is letters, digits and
`_`. A `temp:` key is never stored, so it cannot persist. An `errorKey` is unset after a
success, so it cannot be an input or an output too. A map or a subflow cannot write
`user:` and `app:` keys. In a canvas with a `roleplay` or a `workforce`, keys that start
with `_` are theirs.
"""

from collections.abc import Iterator

from ...shim.core.state import BOOKKEEPING
from ..analysis import Analysis
from ..canvas.model import TEAMS
from ..cfg.regions import isolated_leaves
from ..diagnostics import Code, Diagnostic, JsonPath, Location, code_span
from .rule import Rule, canvas, llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    canvas = analysis.canvas
    writes = (
        key for contents in analysis.fields.values() for key in contents.all_writes
    )
    for key, path in writes:
        if key == "user_input" or key.startswith(BOOKKEEPING):
            yield _fault(
                f"the key {code_span(key)} is reserved", path, "use another name"
            )
    if team := next((one for one in analysis.fields if one.type in TEAMS), None):
        named = {key: one.path for key, one in analysis.written.items()}
        named |= {key: ("inputs", key) for key in canvas.inputs}
        named |= {
            key: one.location.path or ()
            for key, one in analysis.implicit_inputs.items()
        }
        for key, path in named.items():
            if key.startswith("_"):
                message = f"keys that start with `_` are kept for the {team.type} {team.title}"
                yield _fault(message, path, f"give {code_span(key)} another name")
    for one in analysis.fields.values():
        if (
            one.record_key
            and one.output_key
            and one.record_key.name == one.output_key.name
        ):
            message = f"{code_span(one.record_key.name)} is the node's `outputKey` too"
            yield _fault(message, one.record_key.path, "give each a name of its own")
    values = {one.output_key.name for one in analysis.fields.values() if one.output_key}
    for one in analysis.fields.values():
        if (error := one.error_key) and (
            error.name in values
            or error.name in canvas.inputs
            or error.name in (key.name for key in one.writes)
        ):
            message = (
                f"{code_span(error.name)} holds a value, which a success would erase"
            )
            yield _fault(message, error.path, "give `errorKey` a name of its own")
    private = [leaf.node for leaf, _ in isolated_leaves(analysis.regions)]
    for node in analysis.fields if analysis.source.is_subflow else private:
        for key, path in analysis.fields[node].all_writes:
            if key.startswith(("user:", "app:")):
                message = f"{code_span(key)} would be lost, as the state here is a private copy"
                yield _fault(message, path, "return the value, and store it outside")
    if "user_input" in canvas.inputs:
        hint = "remove it: it is always there, and holds the user's message"
        yield _fault("`user_input` cannot be an input", ("inputs", "user_input"), hint)
    for index, key in enumerate(canvas.settings.persist):
        if key.startswith("temp:"):
            message = f"{code_span(key)} cannot persist, as ADK never stores it"
            yield _fault(message, ("persist", index), "drop the prefix `temp:`")


def _fault(message: str, path: JsonPath, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_KEY, message, Location(path), hint)


RULE = Rule(
    Code.INVALID_KEY,
    __doc__,
    example=canvas(llm("tidy", "Rephrase the request.", outputKey="user_input")),
    fix=("user_input", "request"),
    check=check,
)
