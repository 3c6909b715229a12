"""Finds what has yet to be filled in before a workflow can really run.

An import leaves such work wherever the source lacks a tool's code or a data set.
"""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from .analysis import Analysis
from .diagnostics import JsonPath, code_span
from .syntax.refs import Ref
from .user_code.symbols import left_to_do


class OpenWork(NamedTuple):
    what: str
    what_to_do: str
    path: JsonPath
    # This is the name of the function, if it is one that has to be written.
    function: str = ""


def to_do_in(ref: Ref | None, analysis: Analysis) -> str | None:
    """Returns what a function says is left to do, or None if it has been written."""
    if not (ref and ref.is_file):
        return None
    return left_to_do(analysis.source.user_code.load(ref.source), ref)


def open_work_in(analysis: Analysis) -> Iterator[OpenWork]:
    """Yields each function and folder once, at the first place that names it."""
    seen = set()
    for ref in analysis.refs:
        to_do = to_do_in(ref, analysis)
        if to_do is not None and (ref.source, ref.names) not in seen:
            seen.add((ref.source, ref.names))
            name = ref.names[0]
            what = f"{code_span(name)} in {code_span(ref.source)} is not written yet"
            yield OpenWork(what, to_do or "write it", ref.path, name)
    home = posixpath.dirname(analysis.source.path)
    for base in analysis.knowledge.values():
        for path, folder in base.empty_folders.items():
            shown = code_span(posixpath.join(home, folder))
            what = f"the folder {shown} has no documents yet"
            yield OpenWork(what, "put the documents to search in it", path)
