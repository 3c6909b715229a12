"""Gives each `JoinNode` the output that it has in ADK: an object of the outputs before it.

The fields are named as in the workflow, also where a nested workflow is drawn flat or a node
has been renamed. So each output is put into a key, and the join builds the object from those.
"""

from .conversion import Conversion
from .objects import AdkEdge, AdkObject


def fill_join(join: AdkObject, edges: list[AdkEdge], conversion: Conversion) -> None:
    """Turns the join's `noop` into a step that builds its output."""
    arguments = {}
    for source in (edge.source for edge in edges if edge.target is join):
        if source is None:
            arguments["__START__"] = "user_input"
        else:
            arguments[source.name] = _first_of(_output_keys(source, conversion))
    node = conversion.builder.nodes[conversion.own_ids[join]]
    node.type = "custom"
    node.config |= {"function": "builtins:dict", "arguments": arguments}


def _first_of(keys: list[str]) -> str:
    """Returns an expression for the first of the keys that is set, or else for None."""
    reads = [f"state.get({key!r})" for key in keys] or ["None"]
    return reads[0] if len(reads) == 1 else f"first({', '.join(reads)})"


def _output_keys(source: AdkObject, conversion: Conversion) -> list[str]:
    """Returns the keys of which one gets the node's output, and adds those that it lacks."""
    if source.kind == "Workflow":
        edges: list[AdkEdge] = source.fields.get("edges", [])
        sources = {edge.source for edge in edges}
        ends = dict.fromkeys(
            edge.target for edge in edges if edge.target not in sources
        )
        return [key for end in ends for key in _output_keys(end, conversion)]
    nodes = conversion.builder.nodes
    own = nodes[conversion.own_ids[source]]
    if own.type not in ("llm", "custom") and source.kind != "JoinNode":
        # A container has no output in ADK.
        return []
    if not own.config.get("outputKey"):
        own.config["outputKey"] = conversion.add_key(f"{own.id}_output")
    if source in conversion.human_ids:
        # A person's answer takes the place of the output of the node that has asked.
        nodes[conversion.human_ids[source]].config["outputKey"] = own.config[
            "outputKey"
        ]
    return [own.config["outputKey"]]
