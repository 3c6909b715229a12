"""Searches several knowledge bases as one.

Each kind of base gives rankings of passages. The scores of two rankings cannot be compared,
so they are merged by reciprocal rank fusion, which looks only at a passage's places.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

# A passage in place n (from 0) of a ranking gets K / (K + n). With the usual K of 60, any
# passage that shares one word with the query would beat the best match by meaning alone.
_K = 3


class Hit(NamedTuple):
    """A hit is a passage in a ranking, which is a list of hits with the best first."""

    content: str
    source: str
    score: float
    # A passage that can be in n rankings has the weight 1/n in each. Otherwise a base with
    # embeddings would always outvote a base without.
    weight: float = 1


class Query(NamedTuple):
    text: str
    top_k: int
    # Mock runs turn this off, so that they call no service.
    uses_embeddings: bool = True


@dataclass(frozen=True, eq=False)
class KnowledgeBase:
    """This is one entry of the canvas's `knowledge`."""

    name: str

    @classmethod
    async def rankings(cls, bases: Sequence[Self], query: Query) -> list[list[Hit]]:
        """Ranks the passages of these bases, which are all of this class."""
        raise NotImplementedError


async def search(bases: Sequence[KnowledgeBase], query: Query) -> list[dict[str, Any]]:
    """Returns the best passages, as JSON data."""
    if not query.text.strip():
        return []
    by_class = defaultdict(list)
    for base in bases:
        by_class[type(base)].append(base)
    found = await asyncio.gather(
        *(kind.rankings(group, query) for kind, group in by_class.items())
    )
    rankings = [ranking for group in found for ranking in group]
    hits = rankings[0] if len(rankings) == 1 else _fused(rankings)
    return [
        {"content": hit.content, "source": hit.source, "score": hit.score}
        for hit in hits[: query.top_k]
    ]


def score_for_place(place: int) -> float:
    """Returns 1 for the first place, which is 0, and less for each later one."""
    return _K / (_K + place)


def rounded(score: float) -> float:
    """Keeps four significant digits, as a model is shown the score and pays for each."""
    return float(f"{score:.4g}")


def _fused(rankings: list[list[Hit]]) -> list[Hit]:
    scores: defaultdict[tuple[str, str], float] = defaultdict(float)
    for ranking in rankings:
        for place, hit in enumerate(ranking):
            scores[hit.content, hit.source] += hit.weight * score_for_place(place)
    best_first = sorted(scores.items(), key=lambda item: -item[1])
    return [Hit(*passage, rounded(score)) for passage, score in best_first]
