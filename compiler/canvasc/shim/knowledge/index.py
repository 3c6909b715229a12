"""Indexes the passages of documents for keyword search with BM25.

Bases that are searched together share one index. How rare a word is then counts over all
of them, so a weak match in a small base does not pass for a strong one.
"""

import inspect
import io
import json
from array import array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np
from bm25s import BM25  # type: ignore[import-untyped]
from numpy.typing import NDArray

from ..core.errors import Unusable
from ..files import documents, formats
from . import cache, passages, terms
from .progress import Progress

_MOST_FAULTS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Index:
    """An index has the passages of some documents, and each term's weight in each."""

    # These two have an item for each passage.
    contents: list[str]
    sources: list[str]
    # Terms are known by sorted hashes, because a dict of Chinese text's million terms is
    # slow to load. The term with `hashes[n]` has the number `numbers[n]`.
    hashes: NDArray[Any]
    numbers: NDArray[Any]
    # Term n is in the passages `places[starts[n] : starts[n + 1]]`, and the same part of
    # `weights` has its BM25 score in each of those.
    starts: NDArray[Any]
    places: NDArray[Any]
    weights: NDArray[Any]

    def scores(self, query: str) -> NDArray[Any]:
        """Returns each passage's score, which is 0 if it has none of the query's terms."""
        scores = np.zeros(len(self.contents), np.float32)
        wanted = terms.query_terms(query)
        for hashed, weight in zip(_hashes_of(wanted), wanted.values(), strict=True):
            found = self.hashes.searchsorted(hashed)
            if found < len(self.hashes) and self.hashes[found] == hashed:
                number = self.numbers[found]
                part = slice(self.starts[number], self.starts[number + 1])
                scores[self.places[part]] += weight * self.weights[part]
        return scores

    def to_bytes(self) -> bytes:
        saved = io.BytesIO()
        for part in (self.hashes, self.numbers, self.starts, self.places, self.weights):
            np.save(saved, part)
        for passage in zip(self.contents, self.sources, strict=True):
            saved.write(json.dumps(passage, ensure_ascii=False).encode() + b"\n")
        return saved.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        saved = io.BytesIO(data)
        arrays = [np.load(saved) for _ in range(5)]
        rows = [json.loads(line) for line in saved]
        return cls([row[0] for row in rows], [row[1] for row in rows], *arrays)


def _hashes_of(words: Iterable[str]) -> NDArray[Any]:
    digests = (blake2b(word.encode(), digest_size=8).digest() for word in words)
    return np.fromiter(map(int.from_bytes, digests), np.uint64)


def best_places(scores: NDArray[Any], count: int) -> list[int]:
    """Returns the places of the highest scores above 0. Of equal ones, the first wins."""
    places = np.flatnonzero(scores > 0)
    if len(places) > count:
        lowest = np.partition(scores[places], -count)[-count]
        places = places[scores[places] >= lowest]
    return list(places[np.argsort(-scores[places], kind="stable")[:count]])


def index_of(title: str, files: Mapping[str, Path]) -> Index:
    """Returns the index of the files, which are given by source. It is made only once."""
    contents = {source: _read(file, source, title) for source, file in files.items()}
    recipe = _recipe()
    key = cache.key_for(recipe, *contents, *contents.values())
    if saved := cache.read("index", [key]):
        return Index.from_bytes(saved[key])
    with Progress(f"Indexing {title}") as progress, cache.locked(key, progress):
        if saved := cache.read("index", [key]):
            return Index.from_bytes(saved[key])
        index = _build(_texts(title, contents, recipe, progress))
        cache.write("index", {key: index.to_bytes()})
    return index


def _read(file: Path, source: str, title: str) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise Unusable(
            f"the document `{source}` of {title} cannot be read from the package "
            f"({error.strerror}). Copy the whole package, or build it again"
        ) from None


def _recipe() -> bytes:
    """Returns a hash of the code that makes an index, as packages share the cache."""
    modules = (documents, formats, passages, terms)
    files = [__file__, *map(inspect.getfile, modules)]
    libraries = ("bm25s", "pystemmer", "semantic-text-splitter")
    code = (Path(file).read_bytes() for file in files)
    return cache.key_for(*code, *map(version, libraries))


def _texts(
    title: str, contents: Mapping[str, bytes], recipe: bytes, progress: Progress
) -> Iterator[tuple[str, str]]:
    """Yields each document's source and text, and then reports all that are unreadable."""
    faults = []
    for number, (source, content) in enumerate(contents.items(), 1):
        progress.status = f"document {number:,} of {len(contents):,}"
        try:
            yield source, _text_of(source, content, recipe)
        except Unusable as fault:
            faults.append(str(fault))
    progress.status = "weighing the words"
    if len(faults) > _MOST_FAULTS_SHOWN:
        faults[_MOST_FAULTS_SHOWN:] = [f"and {len(faults) - _MOST_FAULTS_SHOWN:,} more"]
    if faults:
        raise Unusable(f"{title} cannot be indexed: {'; '.join(faults)}")


def _text_of(source: str, content: bytes, recipe: bytes) -> str:
    """A PDF is slow to read, so its text is kept for when another document changes."""
    if source.endswith((".md", ".txt")):
        return documents.document_text(content, source)
    key = cache.key_for(recipe, source, content)
    if saved := cache.read("text", [key]):
        return saved[key].decode()
    # A PDF's fonts may give half of a surrogate pair, which is no Unicode text.
    text = documents.document_text(content, source).encode(errors="replace")
    cache.write("text", {key: text})
    return text.decode()


def _build(texts: Iterator[tuple[str, str]]) -> Index:
    contents, sources, term_numbers = [], [], []
    numbers: dict[str, int] = {}
    for source, text in texts:
        name = PurePosixPath(source).stem
        for content, heading in dict(passages.passages_in(text)).items():
            contents.append(content)
            sources.append(source)
            # A file's name and a heading often say what a passage is about.
            found = terms.terms_in(f"{name} {heading} {content}")
            numbered = [numbers.setdefault(term, len(numbers)) for term in found]
            term_numbers.append(array("i", numbered))
    if not numbers:
        return Index(contents, sources, *(np.zeros(0) for _ in range(5)))
    matrix = BM25(k1=1.2).build_index_from_ids(
        list(numbers.values()), term_numbers, show_progress=False
    )
    hashes = _hashes_of(numbers)
    order = hashes.argsort()
    postings = matrix["indptr"], matrix["indices"], matrix["data"]
    return Index(contents, sources, hashes[order], order, *postings)
