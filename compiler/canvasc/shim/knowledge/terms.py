"""Turns text into the terms by which keyword search matches a query with a passage.

Case, accents and full-width forms are folded, and words are cut to their English stem.
Chinese, Japanese, Korean and Thai do not put spaces around each word, so their terms are
pairs of neighbouring characters, as in Lucene's CJK analyzer. No dictionary is needed.
A query has no syntax: whatever is not a letter or a digit only separates words.
"""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise

from bm25s.stopwords import STOPWORDS_EN_PLUS  # type: ignore[import-untyped]
from Stemmer import Stemmer  # type: ignore[import-not-found]

# One of these characters can be a word, so each is a term beside the pairs.
_HAN_AND_HANGUL = (
    "\u3005-\u3007\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff"
)
_HIRAGANA = "\u3041-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
_THAI_LAO_BURMESE_KHMER = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3"
_UNSPACED = _HAN_AND_HANGUL + _HIRAGANA + _KATAKANA + _THAI_LAO_BURMESE_KHMER
# Python's `\w` leaves out the vowel signs of the Indic scripts.
_INDIC = "\u0900-\u0963\u0966-\u0dff"
# A run is a word, or text in one of the scripts that have no spaces.
_RUN = re.compile(
    f"[{_INDIC}]+|[^\\W_{_UNSPACED}]+|[{_HAN_AND_HANGUL}]+|[{_HIRAGANA}]+"
    f"|[{_KATAKANA}]+|[{_THAI_LAO_BURMESE_KHMER}]+"
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_IS_HAN_OR_HANGUL = re.compile(f"[{_HAN_AND_HANGUL}]").match
_IS_HIRAGANA = re.compile(f"[{_HIRAGANA}]").match
# These are accents, the vowel marks of Hebrew and Arabic, and invisible characters.
_IGNORED = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u00ad\u200c\u200d\u2060\ufe00-\ufe0f]"
)
# Unicode does not take these letters apart into a plain letter and an accent.
_PLAIN_LETTERS = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}

# Most questions have these words, and they say nothing of what is asked for.
_STOP_WORDS = frozenset(
    [*STOPWORDS_EN_PLUS, "could", "would", "please", "tell"]
    + [*"的了吗嗎呢吧啊是在和与與有我你您他她它们們这這那个個么麼什怎哪何请請"]
    + ["什么", "什麼", "怎么", "怎麼", "如何", "请问", "請問", "可以", "我们", "你们"]
    + ["です", "ます", "すか", "ませ", "せん", "には", "とは"]
)
# A single character matches many unrelated words, and hiragana mostly spells grammar.
_WEAK_TERM_WEIGHT = 0.3

# A stemmer must not be used by two threads at once.
_stemmer, _stemmer_lock = Stemmer("english", 0), threading.Lock()


def terms_in(text: str) -> list[str]:
    """Returns the terms of a passage, with their repetitions."""
    terms: list[str] = []
    for run in _RUN.findall(_folded(text)):
        terms += _terms_of_run(run)
    return terms


def query_terms(query: str) -> dict[str, float]:
    """Returns the terms of a query with their weights.

    Stop words are left out, unless they are all that it has, or are written as `IT` is.
    """
    capitals = [] if query.isupper() else re.findall(r"\b[A-Z]{2,}\b", query)
    stop_words = _STOP_WORDS - {word.lower() for word in capitals}
    terms: list[str] = []
    for run in _RUN.findall(_folded(query)):
        is_particle = len(run) == 1 and _IS_HIRAGANA(run)
        if _IS_UNSPACED(run) and not is_particle:
            terms += (term for term in _terms_of_run(run) if term not in stop_words)
        elif not (is_particle or run in stop_words):
            terms += _terms_of_run(run)
    return {term: _weight_of(term) for term in terms or terms_in(query)}


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)


def _terms_of_run(run: str) -> list[str]:
    if run.isascii() or not _IS_UNSPACED(run):
        return [_stem(run)]
    pairs = [first + second for first, second in pairwise(run)]
    if _IS_HAN_OR_HANGUL(run) or not pairs:
        return [*run, *pairs]
    return pairs


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word))


def _weight_of(term: str) -> float:
    is_weak = _IS_HIRAGANA(term) or (len(term) == 1 and _IS_UNSPACED(term))
    return _WEAK_TERM_WEIGHT if is_weak else 1
