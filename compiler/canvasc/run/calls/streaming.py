"""Spares the nodes that nobody listens to from streaming, which costs time for each piece."""

from collections.abc import Collection
from dataclasses import replace

from google.adk.agents import BaseAgent

from ..adk_compat import copy_with
from ..overrides import Overrides


def streaming_only(nodes: Collection[str], overrides: Overrides) -> Overrides:
    """Returns overrides under which the models of these nodes are asked to stream.

    So is any model that cannot be told otherwise, such as a hand-written one.
    """

    def unstreamed(agent: BaseAgent) -> BaseAgent:
        can_be_told = hasattr(agent, "canvasc_may_stream")
        if can_be_told and overrides.package.node_of(agent) not in nodes:
            return copy_with(agent, canvasc_may_stream=False)
        return agent

    return replace(overrides, streams=True, edits=[*overrides.edits, unstreamed])
