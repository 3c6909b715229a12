"""Steps run one after another, though none of them uses another's result.

In a `parallel` container, or on edges that fan out, they take as long as the slowest.
Only steps whose order cannot matter are counted: models with no tools or callbacks,
searches, and GET requests.

A model that has the default `context` is shown the replies before it, and in parallel it
would not be. It is counted only if its instruction quotes something else, and the
earlier results are kept in keys for other nodes.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import Graph, Group, Leaf, Region
from ..diagnostics import Code, Diagnostic, Label
from ..nodes.http import HttpConfig
from ..nodes.llm import LlmConfig
from ..rules.rule import Rule, make_canvas, make_llm, make_node
from .access import has_default_context, keys_read, may_read_any_key, sees_replies

# A message names this many steps, and counts the others.
_NAMED = 4


@dataclass
class _Batch:
    """These consecutive steps could all run at once."""

    nodes: list[Node] = field(default_factory=list)
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    # It is true while each of them has a key, and so is not only there to be replied to.
    has_keys: bool = True


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for region in analysis.regions:
        for sequence in _sequences_of(region):
            for batch in _batches_in(sequence, analysis):
                if len(batch.nodes) > 1:
                    yield _advice_for(batch.nodes)


def _sequences_of(region: Region) -> Iterator[list[Region]]:
    if isinstance(region, Group) and region.kind in ("sequential", "loop", "map"):
        yield region.children
    elif isinstance(region, Graph):
        yield from _chains_in(region)


def _chains_in(graph: Graph) -> Iterator[list[Region]]:
    """Yields the runs of vertices with no fork or join between them."""
    targets = {
        vertex: [target for route in vertex.routes for target in route]
        for vertex in graph.vertices
    }
    arrivals = Counter(target for each in targets.values() for target in each)
    following = {
        vertex: each[0]
        for vertex, each in targets.items()
        if len(vertex.routes) == len(each) == 1 and arrivals[each[0]] == 1
    }
    followers = set(following.values())
    for first in following:
        if first not in followers:
            chain = [first]
            while chain[-1] in following:
                chain.append(following[chain[-1]])
            yield [vertex.region for vertex in chain if vertex.region]


def _batches_in(sequence: list[Region], analysis: Analysis) -> Iterator[_Batch]:
    batch = _Batch()
    for step in sequence:
        if not (isinstance(step, Leaf) and _can_move(step.node, analysis)):
            yield batch
            batch = _Batch()
            continue
        fields = analysis.fields[step.node]
        reads, writes = keys_read(fields), {key.name for key in fields.all_writes}
        shares_keys = (reads | writes) & batch.writes or writes & batch.reads
        if shares_keys or _may_reply_to(batch, step.node, reads):
            yield batch
            batch = _Batch()
        batch.nodes.append(step.node)
        batch.reads |= reads
        batch.writes |= writes
        batch.has_keys &= bool(fields.output_key)
    yield batch


def _can_move(node: Node, analysis: Analysis) -> bool:
    """Returns whether the node waits for a service, and changes nothing but its keys."""
    config = node.config
    if may_read_any_key(node, analysis.fields[node]):
        return False
    if isinstance(config, LlmConfig):
        return not (config.tools or config.sub_agents or config.visible)
    if isinstance(config, HttpConfig):
        return config.method in ("GET", "HEAD")
    return node.type == "retrieve"


def _may_reply_to(batch: _Batch, node: Node, reads: set[str]) -> bool:
    """Returns whether the node may need the batch's results from the conversation."""
    config = node.config
    if not (isinstance(config, LlmConfig) and sees_replies(config)):
        return False
    has_own_subject = bool(reads and config.output_key)
    return not (has_default_context(config) and has_own_subject and batch.has_keys)


def _advice_for(nodes: list[Node]) -> Diagnostic:
    titles = [node.title for node in nodes[:_NAMED]]
    if len(nodes) > _NAMED:
        titles.append(f"{len(nodes) - _NAMED:,} more")
    listed = f"{', '.join(titles[:-1])} and {titles[-1]}"
    hint = "run them in a `parallel` container, or on edges that fan out"
    if any(
        isinstance(n.config, LlmConfig) and sees_replies(n.config) for n in nodes[1:]
    ):
        hint += ", unless a model needs the replies before it"
    return Diagnostic(
        Code.INDEPENDENT_STEPS,
        f"{listed} run one after another, but none reads another's result",
        nodes[0].location,
        hint,
        related=tuple(
            Label(node.location, "need not wait") for node in nodes[1:_NAMED]
        ),
    )


RULE = Rule(
    Code.INDEPENDENT_STEPS,
    __doc__,
    example=make_canvas(
        make_node("main", "sequential", "both", "decide"),
        make_node("both", "sequential", "gains", "risks"),
        make_llm("gains", "List the gains.", context="request"),
        make_llm("risks", "List the risks.", context="request"),
        make_llm("decide", "Weigh them, and decide."),
    ),
    fix=('"both", "type": "sequential"', '"both", "type": "parallel"'),
    check=check,
    severity="advice",
)
