"""The canvas as a tree of places. A node that runs in two places is in it twice."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..canvas.configs import ExitConfig, LlmConfig, LoopConfig
from ..canvas.model import Edge, Node
from .branches import Branch, Branching

DEFAULT_ROUNDS = 3


@dataclass(eq=False, slots=True)
class Leaf:
    node: Node
    in_loop: bool


@dataclass(eq=False, slots=True)
class Group:
    """A container, or with no node a sequence that was drawn with edges."""

    node: Node | None
    children: list[Place]

    @property
    def kind(self) -> str:
        return self.node.type if self.node else "sequential"


@dataclass(eq=False, slots=True)
class Choice:
    """A condition node, or the branches that leave any other node."""

    node: Node
    branching: Branching
    # Branches to one node share their place. None runs nothing.
    arms: list[tuple[Branch, Place | None]]

    @property
    def children(self) -> list[Place]:
        return list(dict.fromkeys(body for _, body in self.arms if body))


@dataclass(eq=False, slots=True)
class Break:
    """A branch that leads out of its loop."""


Place = Leaf | Group | Choice | Break


class Outline(NamedTuple):
    root: Place
    # The edges that no place was made from. Each has yet to agree with the tree.
    unused_edges: list[Edge]


def places_in(place: Place) -> Iterator[Place]:
    """Parents first, in canvas order."""
    waiting = [place]
    while waiting:
        yield (place := waiting.pop())
        if isinstance(place, Group | Choice):
            waiting += reversed(place.children)


def exit_scope(leaf: Leaf) -> str | None:
    """What this leaf can leave: "loop", "workflow" or nothing."""
    config = leaf.node.config
    if isinstance(config, LlmConfig):
        return "loop" if "exit_loop" in config.tools else None
    if isinstance(config, ExitConfig):
        return config.scope or ("loop" if leaf.in_loop else "workflow")
    return "workflow" if leaf.node.type == "end" else None


def always_exits(node: Node) -> bool:
    if isinstance(node.config, ExitConfig):
        return not node.config.when
    return node.type == "end"


def rounds_of(loop: LoopConfig) -> int | None:
    """After how many rounds the workflow goes on. None: only a condition ends it."""
    if loop.repeat_while or loop.until:
        return loop.max_iterations
    return loop.max_iterations or DEFAULT_ROUNDS
