"""A knowledge base of documents that ship in the package.

They are indexed at the first search. That happens once in a process, in a thread of its
own, so it blocks no event loop, goes on if the search is cancelled, and counts against
no timeout.
"""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ..core.clocks import queueing
from ..core.errors import manifest
from ..core.threads import OwnThreads, awaitable
from .index import Index, best_places, index_of
from .search import Hit, KnowledgeBase, Query, rounded

if TYPE_CHECKING:
    # A package has this module only if one of its knowledge bases has an `embedding`.
    from .embeddings import Embedding  # type: ignore[import-not-found, unused-ignore]

_T = TypeVar("_T")

_PACKAGE = Path(__file__).parents[2]
# Fusion looks this far down each ranking, if `top_k` is no larger.
_FUSION_DEPTH = 50

_preparations: dict[Hashable, Future[Any]] = {}
_preparations_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Documents(KnowledgeBase):
    """They are searched by keyword, and with an `embedding` also by meaning."""

    # This folder of the package has the documents.
    folder: str
    embedding: "Embedding | None" = None

    @property
    def canvasc_identity(self) -> object:
        """A run can be resumed after its documents have been edited."""
        return self.name

    @cached_property
    def files(self) -> dict[str, Path]:
        """Returns each document by its source, which is its path from the canvas.

        The manifest lists them, so that one which was lost on the way is missed.
        """
        files = {}
        for path in manifest()["files"]:
            if path.startswith(f"{self.folder}/"):
                steps = path.removeprefix(f"{self.folder}/").split("/")
                source = "/".join(".." if step == "__up__" else step for step in steps)
                files[source] = _PACKAGE / path
        return files

    @classmethod
    async def rankings(cls, bases: Sequence[Self], query: Query) -> list[list[Hit]]:
        # A mock run goes ahead with folders that have yet to be filled.
        if not any(base.files for base in bases):
            return []
        title = " and ".join(sorted(f"`{base.name}`" for base in bases))
        index = await _prepared(frozenset(bases), partial(_joint_index, title, bases))
        all_scores = [await awaitable(index.scores)(query.text)]
        # Similarities can be compared only among the vectors of one model.
        by_model: defaultdict[Embedding, set[str]] = defaultdict(set)
        for base in bases:
            if base.embedding and query.uses_embeddings:
                by_model[base.embedding].update(base.files)
        for model, sources in by_model.items():
            embed = partial(model.vectors_of, title, index, sources)
            vectors = await _prepared((index, model), embed)
            all_scores.append(await vectors.scores(query.text))
        return [
            _ranking(
                index, scores, max(query.top_k, _FUSION_DEPTH), list(by_model.values())
            )
            for scores in all_scores
        ]


def _joint_index(title: str, bases: Sequence[Documents]) -> Index:
    files = {source: file for base in bases for source, file in base.files.items()}
    return index_of(title, dict(sorted(files.items())))


def _ranking(
    index: Index, scores: Any, count: int, sources_by_model: list[set[str]]
) -> list[Hit]:
    hits = []
    for place in best_places(scores, count):
        source = index.sources[place]
        rankings = 1 + sum(source in sources for sources in sources_by_model)
        score = rounded(scores[place])
        hits.append(Hit(index.contents[place], source, score, 1 / rankings))
    return hits


async def _prepared(key: Hashable, prepare: Callable[[], _T]) -> _T:
    """Returns the result of `prepare`, which is called again only if it has failed."""
    with _preparations_lock:
        future: Future[_T] | None = _preparations.get(key)
        if not future or (future.done() and future.exception()):
            future = _preparations[key] = OwnThreads().submit(prepare)
    if not future.done():
        with queueing():
            await asyncio.wrap_future(future)
    return future.result()
