"""Splits a document's text into passages that are short enough to put in a prompt.

Each Markdown heading starts a passage, so a passage is about one thing, and an edit changes
only the passages of its own section. Word files and HTML have become Markdown by now.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from semantic_text_splitter import TextSplitter

# These are in characters.
_PASSAGE_SIZE, _OVERLAP = 1000, 100
# The splitter's time grows with the square of a paragraph's length, so it gets this much.
_WINDOW = 10_000
# Up to three headings in a row count as one. A comment in a block of code is no heading.
_CODE_OR_HEADING = re.compile(
    r"^```(?s:.*?)(?:^```|\Z)|^(?P<heading>(?:#{1,6} .{1,200}(?:\n+|\Z)){1,3})",
    re.MULTILINE,
)


class Passage(NamedTuple):
    content: str
    # This is the heading that it is under, unless that is in its content.
    heading: str = ""


def passages_in(text: str) -> Iterator[Passage]:
    for heading, body in _sections(text):
        chunks = _chunks(body)
        # A heading by itself would match well and tell nothing, so it joins what follows.
        if first := (heading + next(chunks, "")).strip():
            yield Passage(first)
        for chunk in chunks:
            yield Passage(chunk, heading)


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """Yields each heading with the text under it. The first heading is empty."""
    heading, start = "", 0
    for match in _CODE_OR_HEADING.finditer(text):
        if match["heading"]:
            yield heading, text[start : match.start()]
            heading, start = match["heading"], match.end()
    yield heading, text[start:]


def _chunks(text: str) -> Iterator[str]:
    """Yields pieces that end at a paragraph, a sentence or a word, if they can."""
    splitter = TextSplitter(_PASSAGE_SIZE, overlap=_OVERLAP)
    start = 0
    while start < len(text):
        chunks = splitter.chunk_indices(text[start : start + _WINDOW])
        step = _WINDOW
        # The window's end may have cut the last chunk short, so the next begins with that.
        if start + _WINDOW < len(text) and chunks and chunks[-1][0] > 0:
            step, _ = chunks.pop()
        yield from (chunk for _, chunk in chunks)
        start += step
