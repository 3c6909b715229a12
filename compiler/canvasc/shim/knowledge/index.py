"""Splits documents into passages, and indexes those for keyword search with BM25.

Bases that are searched together share one index. How rare a word is then counts over all
of them, so a weak match in a small base does not pass for a strong one.
"""

import io
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np
from bm25s import BM25
from numpy.typing import NDArray
from semantic_text_splitter import MarkdownSplitter

from ..core.errors import Unusable
from ..files import documents, formats
from . import cache, terms
from .progress import Progress

# These are in characters. A passage ends at a heading, a paragraph or a sentence if it can.
_PASSAGE_SIZES = (300, 1000)
_OVERLAP = 100
_MOST_FAULTS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Index:
    """An index has the passages of some documents, and each term's weight in each."""

    # These two have an item for each passage.
    contents: list[str]
    sources: list[str]
    # The terms are numbered. Term n is in `passages[starts[n] : starts[n + 1]]`, and the
    # same part of `weights` has its BM25 score in each of those.
    numbers: dict[str, int]
    starts: NDArray[Any]
    passages: NDArray[Any]
    weights: NDArray[Any]

    def scores(self, query: str) -> NDArray[Any]:
        """Returns each passage's score, which is 0 if it has none of the query's terms."""
        scores = np.zeros(len(self.contents), np.float32)
        for term, weight in terms.query_terms(query).items():
            if (number := self.numbers.get(term)) is not None:
                part = slice(self.starts[number], self.starts[number + 1])
                scores[self.passages[part]] += weight * self.weights[part]
        return scores

    def to_bytes(self) -> bytes:
        texts = json.dumps(
            [self.contents, self.sources, list(self.numbers)], ensure_ascii=False
        )
        saved = io.BytesIO()
        for array in (self.starts, self.passages, self.weights):
            np.save(saved, array)
        saved.write(texts.encode())
        return saved.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        saved = io.BytesIO(data)
        starts, passages, weights = (np.load(saved) for _ in range(3))
        contents, sources, all_terms = json.load(saved)
        numbers = {term: number for number, term in enumerate(all_terms)}
        return cls(contents, sources, numbers, starts, passages, weights)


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
    with cache.locked(key):
        if saved := cache.read("index", [key]):
            return Index.from_bytes(saved[key])
        index = _build(_texts(title, contents, recipe))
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
    modules = (__file__, terms.__file__, documents.__file__, formats.__file__)
    libraries = ("bm25s", "pystemmer", "semantic-text-splitter")
    code = (Path(module).read_bytes() for module in modules)
    return cache.key_for(*code, *map(version, libraries))


def _texts(
    title: str, contents: Mapping[str, bytes], recipe: bytes
) -> Iterator[tuple[str, str]]:
    """Yields each document's source and text, and then reports all that are unreadable."""
    progress = Progress(f"Indexing {title}", len(contents), "documents")
    faults = []
    for source, content in contents.items():
        try:
            yield source, _text_of(source, content, recipe)
        except Unusable as fault:
            faults.append(str(fault))
        progress.advance()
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
    text = documents.document_text(content, source)
    cache.write("text", {key: text.encode()})
    return text


def _build(texts: Iterator[tuple[str, str]]) -> Index:
    splitter = MarkdownSplitter(_PASSAGE_SIZES, overlap=_OVERLAP)
    contents, sources, term_numbers = [], [], []
    numbers: dict[str, int] = {}
    for source, text in texts:
        # A file's name often says what each of its passages is about.
        name_terms = terms.terms_in(PurePosixPath(source).stem)
        for content in dict.fromkeys(splitter.chunks(text)):
            contents.append(content)
            sources.append(source)
            found = terms.terms_in(content) + name_terms
            term_numbers.append([numbers.setdefault(t, len(numbers)) for t in found])
    if not numbers:
        return Index(contents, sources, {}, np.zeros(0), np.zeros(0), np.zeros(0))
    matrix = BM25(k1=1.2).build_index_from_ids(
        list(numbers.values()), term_numbers, show_progress=False
    )
    return Index(
        contents, sources, numbers, matrix["indptr"], matrix["indices"], matrix["data"]
    )
