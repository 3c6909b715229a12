"""Finds the types of a workflow's output and of its last state, before it has run."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ....compiler.analysis import Analysis
from ....compiler.canvas.model import Node
from ....compiler.cfg.regions import Group, Leaf, Region
from ....compiler.dataflow.fields import MESSAGE_KEYS
from ....compiler.dataflow.types import UNKNOWN, UNSET, Value
from ....compiler.ir.schemas import ANYTHING, LIST, TEXT
from ....service.files import CanvasFile
from ....service.runs import PreparedWorkflow

if TYPE_CHECKING:
    from ....run.package.loaded import LoadedPackage

# A package does not say who writes what, so all its text is taken to be a model's.
FROM_PACKAGE = Value(ANYTHING, "model")


class ResultTypes(NamedTuple):
    output: list[Value]
    keys: dict[str, list[Value]]
    # A package may have other keys than those that it is known to have.
    has_all_keys: bool

    def of_key(self, key: str) -> list[Value]:
        """A run may end before it sets a key, which is then read as null."""
        return [*self.keys.get(key, [FROM_PACKAGE]), UNSET]


def result_types_of(workflow: PreparedWorkflow) -> ResultTypes:
    if workflow.picture:
        _, analysis = CanvasFile(Path(workflow.options.source)).check()
        if analysis:
            return ResultTypes(_output_of(analysis), _keys_of(analysis), True)
    keys = {key: [FROM_PACKAGE] for key in _known_keys_of(workflow.package)}
    return ResultTypes([FROM_PACKAGE], keys, False)


def _known_keys_of(package: "LoadedPackage") -> list[str]:
    replies = (agent.output_key for agent, _ in package.model_agents)
    return [*MESSAGE_KEYS, *package.declared, *package.resets, *filter(None, replies)]


def _keys_of(analysis: Analysis) -> dict[str, list[Value]]:
    assert analysis.flow
    given = [*MESSAGE_KEYS, *analysis.canvas.inputs, *analysis.implicit_inputs]
    written = (key for key in analysis.written if key not in analysis.isolated_keys)
    every_definition = -1
    return {
        key: list(analysis.flow.graph.values(key, every_definition)) or [UNKNOWN]
        for key in (*given, *written)
    }


def _output_of(analysis: Analysis) -> list[Value]:
    if analysis.output and (typed := analysis.typed_condition(None, analysis.output)):
        return typed.values
    assert analysis.region_tree
    has_answers = any(node.type == "answer" for node in analysis.fields)
    last = _last_node_of(analysis.region_tree.root)
    if last and not has_answers and _always_gives_output(last, analysis):
        return _results_of(last, analysis)
    values = [
        value for node in analysis.fields for value in _results_of(node, analysis)
    ]
    if has_answers:
        values.append(Value(TEXT, "model"))
    # Branches that end together give a list of their results.
    return list(dict.fromkeys([*values, Value(LIST, "model")]))


def _last_node_of(region: Region) -> Node | None:
    """Returns the leaf that ends a plain sequence, or None for any other shape."""
    while type(region) is Group and region.children:
        if region.node and region.node.type != "sequential":
            return None
        region = region.children[-1]
    return region.node if isinstance(region, Leaf) else None


def _always_gives_output(last: Node, analysis: Analysis) -> bool:
    for node, fields in analysis.fields.items():
        if node.type == "end" or fields.may_end or fields.error_key:
            return False
    return last.type in ("llm", "template") or bool(analysis.fields[last].output_key)


def _results_of(node: Node, analysis: Analysis) -> list[Value]:
    fields, schema = analysis.fields[node], node.spec.output_of(node.config)
    if not schema:
        return []
    if fields.may_reply_with_data:
        schema = ANYTHING
    return [Value(fields.result or fields.schema or schema, node.spec.voice)]
