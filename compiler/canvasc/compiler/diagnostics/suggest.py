"""Suggests the correct spelling of a name, for hints of the form "did you mean ...?"."""

from bisect import bisect
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property, lru_cache

from .diagnostic import code_span

_MIN_SIMILARITY = 0.8
# A word is compared with this many names on each side of it in sorted order.
_WINDOW = 12


class SpellChecker:
    """A spell checker holds known names. A lookup costs the same however many there are."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = names

    def closest(self, word: str) -> str | None:
        """Returns the known name that is most like the word, or None if none is close."""
        word = _folded(word)
        swaps = (
            word[:i] + word[i + 1] + word[i] + word[i + 2 :]
            for i in range(len(word) - 1)
        )
        for spelling in (word, *swaps):
            if spelling in self._by_folded:
                return self._by_folded[spelling]
        # A typo leaves a word's start or its end intact, so the correct name sorts near
        # it either forwards or backwards.
        candidates = set(_neighbours(word, self._forwards))
        candidates.update(
            name[::-1] for name in _neighbours(word[::-1], self._backwards)
        )
        matches = get_close_matches(word, candidates, n=1, cutoff=_MIN_SIMILARITY)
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
    """Returns the one of `names` that is most like the word, or None if none is close."""
    return _spell_checker_for(tuple(names)).closest(word)


@lru_cache(maxsize=16)
def _spell_checker_for(names: tuple[str, ...]) -> SpellChecker:
    """Caches spell checkers, because one file asks about the same names many times."""
    return SpellChecker(names)


def did_you_mean(suggestion: str | None, otherwise: str) -> str:
    return f"did you mean {code_span(suggestion)}?" if suggestion else otherwise


def _folded(name: str) -> str:
    """Returns the name without the differences of case and word separators."""
    return name[:100].casefold().replace("_", "").replace("-", "").replace(" ", "")


def _neighbours(word: str, ordered: list[str]) -> list[str]:
    at = bisect(ordered, word)
    return ordered[max(at - _WINDOW, 0) : at + _WINDOW]
