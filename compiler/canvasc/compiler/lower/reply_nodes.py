"""Finds the nodes that are known to give the workflow's reply, so that they can stream it.

Such a node runs once, with nothing beside it, and nothing after it can change the output.
A node that is missed here only loses its streaming: the root then says the output.
"""

from ..analysis import Analysis
from ..cfg.regions import (
    Choice,
    Graph,
    Group,
    Handoff,
    Leaf,
    Region,
    Vertex,
    always_exits,
    exit_scope,
    regions_in,
)
from ..ir.expressions import Key
from ..nodes.llm import LlmConfig
from .answers import Answers


def reply_nodes(analysis: Analysis, answers: Answers) -> set[Leaf]:
    found = _last_speakers(analysis)
    if not analysis.output:
        # Where an `answer` runs, the last reply is not the output.
        found -= answers.beside_answers
    return found | answers.models


def _last_speakers(analysis: Analysis) -> set[Leaf]:
    assert analysis.region_tree
    output = analysis.output.expression if analysis.output else None
    if analysis.source.is_subflow or (output and not isinstance(output, Key)):
        return set()
    search = _Search(analysis, output.name if isinstance(output, Key) else None)
    search.visit(analysis.region_tree.root, is_last=True)
    return search.found


class _Search:
    """Searches the regions from the last to the first.

    `is_last` says that nothing after a region can change the output.
    """

    def __init__(self, analysis: Analysis, output_key: str | None) -> None:
        self._fields, self._output_key = analysis.fields, output_key
        self.found: set[Leaf] = set()

    def visit(self, region: Region, is_last: bool) -> bool:
        """Returns `is_last` for what comes before the region."""
        if region.node and region.node.config.error_key:
            return is_last and self._is_silent(region)
        match region:
            case Leaf() if (
                always_exits(region.node) and exit_scope(region) == "workflow"
            ):
                return True
            case Leaf() if is_last and self._can_give_reply(region):
                self.found.add(region)
            case Handoff(children=[parent, *targets]):
                for target in targets:
                    self.visit(target, is_last)
                # What the parent says in handing off is a part of the last reply only.
                self.visit(parent, is_last and not self._output_key)
            case Group(kind="sequential") if type(region) is Group:
                for child in reversed(region.children):
                    is_last = self.visit(child, is_last)
                return is_last
            case Choice():
                arms = [self.visit(child, is_last) for child in region.children]
                return is_last and all(arms)
            case Graph():
                return self._visit_graph(region, is_last)
        return is_last and self._is_silent(region)

    def _visit_graph(self, graph: Graph, is_last: bool) -> bool:
        before: dict[Vertex, bool] = {}
        for vertex in reversed(graph.vertices):
            after = [before[target] for route in vertex.routes for target in route]
            if not (vertex.routes and all(vertex.routes)):
                after.append(is_last)
            before[vertex] = (
                self.visit(vertex.region, all(after)) if vertex.region else all(after)
            )
        return before[graph.vertices[0]]

    def _can_give_reply(self, leaf: Leaf) -> bool:
        config, key = leaf.node.config, self._fields[leaf.node].output_key
        if not self._output_key:
            return leaf.node.spec.effect in ("agent", "model")
        # A callback could add to the reply, or change the key.
        is_plain_model = isinstance(config, LlmConfig) and not config.callbacks
        return is_plain_model and bool(key and key.name == self._output_key)

    def _is_silent(self, region: Region) -> bool:
        """Returns whether nothing in the region can change the output."""
        for node in filter(None, (inner.node for inner in regions_in(region))):
            fields = self._fields[node]
            if self._output_key:
                if any(key.name == self._output_key for key in fields.all_writes):
                    return False
            elif node.spec.output:
                return False
        return True
