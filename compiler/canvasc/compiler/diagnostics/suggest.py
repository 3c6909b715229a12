"""Finding the name that a misspelt one was meant to be."""

from bisect import bisect
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property, lru_cache

from .diagnostic import code_span

_LIKENESS = 0.8
_WINDOW = 12


class SpellChecker:
    """Known names. A lookup costs the same however many there are."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = names

    def closest(self, word: str) -> str | None:
        word = _folded(word)
        swaps = (
            word[:i] + word[i + 1] + word[i] + word[i + 2 :]
            for i in range(len(word) - 1)
        )
        for spelling in (word, *swaps):
            if spelling in self._by_folded:
                return self._by_folded[spelling]
        # A slip leaves a word's start or its end intact, so the word that was meant
        # is near it in one of the two orders.
        candidates = set(_around(word, self._forwards))
        candidates.update(name[::-1] for name in _around(word[::-1], self._backwards))
        matches = get_close_matches(word, candidates, n=1, cutoff=_LIKENESS)
        return self._by_folded[matches[0]] if matches else None

    @cached_property
    def _by_folded(self) -> dict[str, str]:
        return {_folded(name): name for name in sorted(self._names, reverse=True)}

    @cached_property
    def _forwards(self) -> list[str]:
        return sorted(self._by_folded)

    @cached_property
    def _backwards(self) -> list[str]:
        return sorted(name[::-1] for name in self._by_folded)


def closest(word: str, names: Iterable[str]) -> str | None:
    return _vocabulary_of(tuple(names)).closest(word)


@lru_cache(maxsize=16)
def _vocabulary_of(names: tuple[str, ...]) -> SpellChecker:
    """A faulty file asks about the same names again and again."""
    return SpellChecker(names)


def did_you_mean(suggestion: str | None, otherwise: str) -> str:
    return f"did you mean {code_span(suggestion)}?" if suggestion else otherwise


def _folded(name: str) -> str:
    return name[:100].casefold().replace("_", "").replace("-", "").replace(" ", "")


def _around(word: str, ordered: list[str]) -> list[str]:
    at = bisect(ordered, word)
    return ordered[max(at - _WINDOW, 0) : at + _WINDOW]
