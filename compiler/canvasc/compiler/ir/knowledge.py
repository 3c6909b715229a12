"""Knowledge bases, and the tool with which a model searches one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from .models import Endpoint
from .names import Symbol


class Embedding(NamedTuple):
    endpoint: Endpoint
    # These are the keywords of the shim's class, as the canvas gives them.
    settings: dict[str, Any]


@dataclass(frozen=True)
class Documents:
    """This base has documents that are copied into a folder of the package."""

    variable: str
    name: str
    folder: str
    embedding: Embedding | None
    requirements: tuple[str, ...]


@dataclass(frozen=True)
class Retriever:
    """A function of the user's searches this base."""

    variable: str
    name: str
    function: Symbol


KnowledgeBase = Documents | Retriever


class KnowledgeTool(NamedTuple):
    base: KnowledgeBase
    # The model calls it by this name, and is told this about the base.
    name: str
    description: str
