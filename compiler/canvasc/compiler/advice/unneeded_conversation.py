"""A model is sent the whole conversation, though its instruction quotes the results before it.

By default a model is also sent every earlier reply and every earlier turn, and they are
paid for in each call. With `"context": "request"` it gets only its instruction and the
user's message. If it does need the rest, as the last node of a chat may, write
`"context": "conversation"` or set `history`, and this advice is no longer given.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import Group, Handoff, Leaf, Region, regions_in
from ..diagnostics import Code, Diagnostic, Hint, Label
from ..nodes.llm import LlmConfig
from ..rules.rule import Rule, make_canvas, make_llm, make_node
from .access import has_default_context
from .results import LatestResults


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    flow = analysis.flow
    assert flow
    results = LatestResults(flow)
    in_dialogue = set(_regions_in_dialogue(analysis))
    for leaf in analysis.regions:
        if not isinstance(leaf, Leaf) or leaf in in_dialogue:
            continue
        config, point = leaf.node.config, flow.points.get((leaf, ()))
        if point and isinstance(config, LlmConfig) and has_default_context(config):
            quotes = _quotes_of(results.before(point), leaf.node, analysis)
            if quotes:
                yield Diagnostic(
                    Code.UNNEEDED_CONVERSATION,
                    f"{leaf.node.title} is sent the whole conversation, "
                    "though it quotes what comes before it",
                    leaf.node.location,
                    Hint(
                        'give it `"context": "request"`, or `"conversation"` if it needs all of that',
                        in_forms="under “Conversation”, set its `context` to “Only the "
                        "user's message”, or to “The whole conversation” if it needs that",
                    ),
                    related=tuple(quotes[:3]),
                )


def _regions_in_dialogue(analysis: Analysis) -> Iterator[Region]:
    """Yields the regions that are there to take part in a conversation."""
    for region in analysis.regions:
        if (
            isinstance(region, Handoff)
            or isinstance(region, Group)
            and region.kind in ("hub", "workforce")
        ):
            yield from regions_in(region)
        elif isinstance(region, Leaf):
            yield from region.agent_tools


def _quotes_of(writers: list[Node], model: Node, analysis: Analysis) -> list[Label]:
    """Returns where the model quotes each writer's result, or nothing if it leaves one out."""
    reads = {read.key: read for read in reversed(analysis.fields[model].reads)}
    quotes = []
    for writer in writers:
        key = analysis.fields[writer].output_key
        if not key or key.name not in reads:
            return []
        quotes.append(Label(reads[key.name].location, f"quotes {writer.title}"))
    return quotes


RULE = Rule(
    Code.UNNEEDED_CONVERSATION,
    __doc__,
    example=make_canvas(
        make_node("main", "sequential", "draft", "shorten"),
        make_llm("draft", "Draft an answer.", outputKey="text"),
        make_llm("shorten", "Shorten {text}"),
    ),
    fix=('{text}"', '{text}", "context": "request"'),
    check=check,
    severity="advice",
)
