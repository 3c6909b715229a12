"""Measures how fast a knowledge base is indexed and searched, and how well.

The peer is plain bm25s with its own tokenizer and an English stemmer, which is given the
passages ready made. Times are CPU time, as the machine may be busy.
"""

import asyncio
import json
import logging
import os
import statistics
import sys
import tempfile
import time
from importlib import import_module
from itertools import count
from pathlib import Path

import bm25s
import numpy as np
from Stemmer import Stemmer

import canvasc

PROJECT = Path(__file__).parents[1]
PAGE_COUNTS = (1_000, 10_000)
QUERIES = 200
TOP_K = 4
COMMON_WORDS = "the of and to a in is that for it as with on be by at this are or from"

_numbers = count()


class Language:
    """Makes up text whose words are as frequent as Zipf's law says."""

    def __init__(self, name):
        self.name, self._random = name, np.random.default_rng(0)
        if name == "English":
            syllables = [c + v for c in "bcdfghklmnprstvw" for v in "aeiou"]
            words = COMMON_WORDS.split() + self._words(syllables, 2, 4)
            self.space, self.stop, self.words_per_page = " ", ". ", 500
        else:
            words = self._words([chr(0x4E00 + n) for n in range(3_500)], 1, 3)
            self.space, self.stop, self.words_per_page = "", "。", 500
        self._vocabulary = np.array(words, object)
        frequencies = 1 / np.arange(2, len(words) + 2)
        self._limits = np.cumsum(frequencies / frequencies.sum())

    def _words(self, parts, fewest, most):
        lengths = self._random.integers(fewest, most + 1, 100_000)
        picks = self._random.integers(len(parts), size=(100_000, most))
        return ["".join(parts[n] for n in row[:k]) for row, k in zip(picks, lengths)]

    def sentence(self, length):
        places = np.searchsorted(self._limits[:-1], self._random.random(length))
        return self.space.join(self._vocabulary[places]) + self.stop

    def page(self):
        paragraphs = (
            "".join(self.sentence(20) for _ in range(5))
            for _ in range(self.words_per_page // 100)
        )
        return "\n\n".join(paragraphs)


def build(folder, documents, **base):
    """Builds a package that has these documents, and returns its folder."""
    for name, text in documents.items():
        (folder / "docs").mkdir(exist_ok=True, parents=True)
        (folder / "docs" / name).write_text(text, "utf-8")
    node = {"id": "find", "type": "retrieve", "data": {"config": {"from": ["docs"]}}}
    canvas = {"name": "Search", "rootAgentId": "find", "nodes": [node]}
    canvas["knowledge"] = {"docs": {"files": ["docs"], **base}}
    (folder / "search.json").write_text(json.dumps(canvas))
    canvasc.build(folder / "search.json", folder / "out")
    return folder / "out" / "search"


class Ours:
    """This is a fresh import of a package, which shares only the cache with earlier ones."""

    def __init__(self, package):
        name = f"search_{next(_numbers)}"
        (package.parent / name).symlink_to(package)
        sys.path.insert(0, str(package.parent))
        self.base = import_module(f"{name}.agent").docs_knowledge
        self._search = import_module(f"{name}._shim.knowledge.search")
        self._index = import_module(f"{name}._shim.knowledge.index")
        self._loop = asyncio.Runner()

    def search(self, text):
        search = self._search.search([self.base], self._search.Query(text, TOP_K))
        return [passage["content"] for passage in self._loop.run(search)]

    def passages(self):
        return self._index.index_of("docs", self.base.files).contents


class Peer:
    def __init__(self, passages):
        self._passages, self._stemmer = passages, Stemmer("english")
        self._index = bm25s.BM25()
        self._index.index(self._tokens(passages), show_progress=False)

    def _tokens(self, texts):
        return bm25s.tokenize(texts, stemmer=self._stemmer, show_progress=False)

    def search(self, text):
        found = self._index.retrieve(self._tokens([text]), k=TOP_K, show_progress=False)
        hits = zip(found.documents[0], found.scores[0])
        return [self._passages[place] for place, score in hits if score > 0]


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def query_times(searcher, queries):
    times = sorted(1000 * timed(searcher.search, query)[1] for query in queries)
    return f"{statistics.median(times):.1f} / {times[len(times) * 99 // 100]:.1f} ms"


def measure_speed(scratch):
    print(
        "| Pages | Passages | Build | Index | Load | Query, median / 99% | bm25s: index | bm25s: query |"
    )
    for language in map(Language, ("English", "Chinese")):
        for pages in PAGE_COUNTS:
            documents = {f"{n}.md": language.page() for n in range(pages)}
            queries = [language.sentence(10) for _ in range(QUERIES)]
            package, building = timed(
                build, scratch / f"{language.name}{pages}", documents
            )
            _, indexing = timed(Ours(package).search, queries[0])
            ours = Ours(package)
            _, loading = timed(ours.search, queries[0])
            passages = ours.passages()
            cells = [f"{pages:,}, {language.name}", f"{len(passages):,}"]
            cells += (f"{seconds:.2f} s" for seconds in (building, indexing, loading))
            cells.append(query_times(ours, queries))
            # Its tokenizer takes a whole Chinese sentence for one word.
            if language.name == "English":
                peer, indexing = timed(Peer, passages)
                cells += [f"{indexing:.2f} s", query_times(peer, queries)]
            print(f"| {' | '.join(cells)} |", flush=True)


def measure_embeddings(scratch):
    """Random vectors stand in for the service, so that only our own time is counted."""
    print("| Pages, with vectors of 768 numbers | Query, median / 99% |")
    language, random = Language("English"), np.random.default_rng(0)
    for pages in PAGE_COUNTS:
        documents = {f"{n}.md": language.page() for n in range(pages)}
        embedding = {"model": "openai/none"}
        ours = Ours(build(scratch / f"vectors{pages}", documents, embedding=embedding))
        type(ours.base.embedding)._call = lambda _, texts: random.random(
            (len(texts), 768), np.float32
        )
        ours.search("the")
        queries = [language.sentence(10) for _ in range(QUERIES)]
        print(f"| {pages:,} | {query_times(ours, queries)} |", flush=True)


def measure_quality(scratch):
    sets = json.loads((PROJECT / "benchmarks/knowledge_questions.json").read_bytes())
    del sets["about"]
    manual = {
        page.name: page.read_text("utf-8") for page in PROJECT.glob("docs/**/*.md")
    }
    print(
        "| Language | Passages | Questions | First | In the top 4 | bm25s: first | bm25s: top 4 |"
    )
    for language, given in sets.items():
        own = {f"{n}.md": text for n, text in enumerate(given.get("documents", ()))}
        ours = Ours(build(scratch / language, own or manual))
        passages = ours.passages()
        # An edit of the manual may have reworded an answer.
        questions = [
            (question, answer)
            for question, answer in given["questions"]
            if any(answer in passage for passage in passages)
        ]
        cells = [language, len(passages), len(questions)]
        for searcher in (ours, Peer(passages)):
            found = [
                (searcher.search(question), answer) for question, answer in questions
            ]
            for depth in (1, TOP_K):
                cells.append(
                    sum(answer in "".join(hits[:depth]) for hits, answer in found)
                )
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    logging.getLogger("canvasc").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CANVASC_CACHE_DIR"] = scratch
        os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        measure_quality(Path(scratch))
        measure_speed(Path(scratch))
        measure_embeddings(Path(scratch))
