"""A node writes a key that nothing reads.

Either a prompt or a condition was meant to read it, or the key can go. Later models may
still be shown the node's result in the conversation. If none needs it, the node can go
too, which saves its call in every run.

A key counts as read if Python that is given the whole state runs after it, if it has the
prefix `user:` or `app:`, or if it holds the output. Scenarios and the programs that
call the workflow are not searched.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..dataflow.fields import SHARED_PREFIXES
from ..diagnostics import Code, Diagnostic, Location, code_span
from ..nodes.llm import LlmConfig
from ..rules.rule import Rule, make_canvas, make_llm, make_node
from .access import may_read_any_key, sees_replies
from .results import LatestResults


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    read = _keys_read(analysis)
    heard = _nodes_heard(analysis)
    for node, fields in analysis.fields.items():
        if (
            node not in analysis.nodes_in_tree
            or "unset" in node.config.model_fields_set
        ):
            continue
        for key in fields.writes:
            # A team writes its record without being asked to.
            if key.name in read or key == fields.record_key:
                continue
            hint = "read it where it is needed, or remove it"
            is_reply = node.spec.effect == "model" and fields.is_output_key(key.name)
            if is_reply and node in heard:
                hint += ": a later model is shown the reply without it"
            elif is_reply:
                hint += (
                    f". If nothing needs the reply, removing {node.title} saves a call"
                )
            message = f"nothing reads {code_span(key.name)}"
            yield Diagnostic(
                Code.UNREAD_KEY, message, Location(key.path), hint, "written here"
            )


def _keys_read(analysis: Analysis) -> set[str]:
    """Returns the keys that something reads, or may read."""
    flow = analysis.flow
    assert flow
    read = {key for key in analysis.written if key.startswith(SHARED_PREFIXES)}
    seen_by_python = 0
    for point in flow.graph.points:
        read.update(each.key for each in point.reads)
        if point.node and may_read_any_key(point.node, analysis.fields[point.node]):
            seen_by_python |= point.before
            # A model's `afterAgent` sees the model's own key too.
            if point.node.type == "llm":
                seen_by_python |= point.defines
    for key in analysis.written:
        if flow.graph.has_definition(key, seen_by_python):
            read.add(key)
    for node in LatestResults(flow).after(flow.ends):
        if output_key := analysis.fields[node].output_key:
            read.add(output_key.name)
    return read


def _nodes_heard(analysis: Analysis) -> set[Node | None]:
    """Returns the nodes that come before a model which is shown the conversation."""
    nodes = [region.node for region in analysis.regions]
    for index, node in reversed(list(enumerate(nodes))):
        if node and isinstance(node.config, LlmConfig) and sees_replies(node.config):
            return set(nodes[:index])
    return set()


RULE = Rule(
    Code.UNREAD_KEY,
    __doc__,
    example=make_canvas(
        make_node("main", "sequential", "plan", "write"),
        make_llm("plan", "Plan an answer.", outputKey="outline"),
        make_llm("write", "Write the answer."),
    ),
    fix=(', "outputKey": "outline"', ""),
    check=check,
    severity="advice",
)
