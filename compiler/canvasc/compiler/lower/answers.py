"""Finds where a canvas has `answer` nodes, and which of them stream a model's reply.

An answer streams if it begins with the `outputKey` of a model directly before it. That model
then speaks to the user itself, so it has to be sure that the answer follows, and that no
other answer speaks at the same time.
"""

from itertools import pairwise

from ..analysis import Analysis
from ..cfg.regions import (
    Choice,
    Graph,
    Group,
    IsolatedScope,
    Leaf,
    Region,
    Vertex,
    catches_failures,
    inner_regions,
)
from ..nodes.llm import LlmConfig


class Answers:
    """This is what lowering has to know about the answers of one canvas."""

    def __init__(self, analysis: Analysis) -> None:
        assert analysis.region_tree
        self._analysis = analysis
        self._counts: dict[Region, int] = {}
        # These models say their reply for the answer after them, and these are the answers.
        self.models: set[Leaf] = set()
        self.streamed: set[Leaf] = set()
        # A run may get to an answer and to any one of these leaves.
        self.beside_answers: set[Leaf] = set()
        root = analysis.region_tree.root
        self.count = self.count_in(root)
        if self.count:
            self._find_beside(root, has_answer_outside=False)
            # What a body says reaches the user only when the body ends.
            if not analysis.source.is_subflow:
                self._find_streams(root)

    def count_in(self, region: Region) -> int:
        """Counts the answers in a region. Those in a tool are for its model, and are left out."""
        if region not in self._counts:
            if not isinstance(region, Leaf):
                count = sum(map(self.count_in, inner_regions(region)))
            elif subflow := self._analysis.source.subflows.get(region.node):
                count = Answers(subflow).count
            else:
                count = int(region.node.type == "answer")
            self._counts[region] = count
        return self._counts[region]

    def _find_beside(self, region: Region, has_answer_outside: bool) -> None:
        if isinstance(region, Leaf):
            if has_answer_outside:
                self.beside_answers.add(region)
            return
        for child in inner_regions(region):
            has_others = self.count_in(region) > self.count_in(child)
            runs_others = has_others and not isinstance(region, Choice)
            self._find_beside(child, has_answer_outside or runs_others)

    def _find_streams(self, region: Region) -> None:
        if isinstance(region, Leaf | IsolatedScope):
            return
        if isinstance(region, Group) and catches_failures(region.node):
            # The attempt in which a model has spoken may be dropped.
            return
        forks = _forks(region)
        if isinstance(region, Graph) and not (forks and self.count_in(region) > 1):
            for vertex in region.vertices:
                self._link(vertex.region, _only_successor(vertex))
        elif type(region) is Group and region.kind in ("sequential", "loop"):
            for before, after in pairwise(region.children):
                self._link(before, after)
        for child in inner_regions(region):
            has_others = self.count_in(region) > self.count_in(child)
            if not (has_others and forks):
                self._find_streams(child)

    def _link(self, before: Region | None, after: Region | None) -> None:
        while isinstance(after, Group) and _is_plain_sequence(after):
            after = after.children[0]
        if not (isinstance(after, Leaf) and after.node.type == "answer"):
            return
        key = self._analysis.fields[after.node].templates["text"].leading_key
        for leaf in _last_leaves(before):
            if key and self._can_stream(leaf, key):
                self.models.add(leaf)
                self.streamed.add(after)

    def _can_stream(self, leaf: Leaf, key: str) -> bool:
        config, fields = leaf.node.config, self._analysis.fields[leaf.node]
        if not (isinstance(config, LlmConfig) and fields.is_output_key(key)):
            return False
        # With any of these, what the model says may not be what the key then holds.
        may_exit = any(tool.name == "exit_loop" for tool in fields.tools)
        may_be_dropped = config.retry > 1 or config.error_key
        return not (may_exit or may_be_dropped or fields.schema or config.callbacks)


def _is_plain_sequence(region: Group) -> bool:
    is_sequence = type(region) is Group and region.kind == "sequential"
    catches = region.node and catches_failures(region.node)
    return is_sequence and bool(region.children) and not catches


def _last_leaves(region: Region | None) -> list[Leaf]:
    """Returns the leaves after which nothing more of the region runs."""
    match region:
        case Leaf():
            return [region]
        case Choice():
            return [leaf for arm in region.children for leaf in _last_leaves(arm)]
        case Group() if _is_plain_sequence(region):
            return _last_leaves(region.children[-1])
    return []


def _only_successor(vertex: Vertex) -> Region | None:
    match vertex.routes:
        case [[target]]:
            return target.region
    return None


def _forks(region: Region) -> bool:
    if isinstance(region, Graph):
        routes = (route for vertex in region.vertices for route in vertex.routes)
        return any(len(route) > 1 for route in routes)
    return isinstance(region, Group) and region.kind == "parallel"
