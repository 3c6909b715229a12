"""Finds where a template or an expression spells the keys that it reads.

The compiler's own parsers tell a key from a field, a text or a local variable. Code that
does not parse, such as a condition that is half typed, is searched word by word instead.
"""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from jinja2 import TemplateSyntaxError, nodes

from ...shim.core.placeholders import find_braced
from ..diagnostics import Location
from ..ir.expressions import Expression, HasKey, Key, parts_of
from ..syntax.conditions import parse_condition
from ..syntax.jinja import outline_of
from ..syntax.templates import parse_template

# This matches a string, a field, a filter or a call, and captures any other word.
_WORD = re.compile(
    r"""state\s*(?:\.get\s*\(|\[)\s*["'](?P<quoted>[^"']+)["']|state\.(?P<field>\w+)\b(?!\()"""
    r"""|"[^"]*"|'[^']*'|(?:\.|(?<!\|)\|)\s*\w+|\w+\(|(?P<bare>\w+)"""
)
_JINJA_TAG = re.compile(r"\{[{%](.*?)(?:[}%]\}|$)", re.DOTALL)
# This is what stands before the name in `state.x`, `state["x"]`, `state.get("x")` and `"x" in state`.
_BEFORE_NAME = re.compile(r"""(?:state[\s.]*(?:get\s*\(|\[)?)?[\s(]*["']*""")


class Spelling(NamedTuple):
    key: str
    # This is the offset of the key's name in the text.
    start: int
    # A bare name is code, so it can only be replaced by another identifier.
    is_bare: bool = False


def keys_in_template(text: str, keys: Container[str]) -> Iterator[Spelling]:
    starts = set()
    for read in parse_template(text, Location(None), keys, []).reads:
        assert read.location.span
        starts.add(start := read.location.span[0])
        yield Spelling(read.key, text.index(read.key, start))
    # No placeholder can read a key such as `my-key`, and renaming it is the cure.
    for braced in find_braced(text):
        key = braced.inside.strip().removesuffix("?")
        is_unreadable = not (
            braced.escaped or braced.start in starts or key.isdecimal()
        )
        if is_unreadable and key in keys:
            yield Spelling(key, text.index(key, braced.start))


def keys_in_expression(text: str) -> Iterator[Spelling]:
    if expression := parse_condition(text, (), []).expression:
        return _keys_in(expression, text)
    return _words_in(text, 0, len(text))


def _keys_in(expression: Expression, text: str) -> Iterator[Spelling]:
    if isinstance(expression, Key | HasKey):
        start, end = expression.span
        if text[start:end] == expression.name:
            yield Spelling(expression.name, start, is_bare=True)
        else:
            before = _BEFORE_NAME.match(text, start)
            if before and text.startswith(expression.name, before.end()):
                yield Spelling(expression.name, before.end())
    for part in parts_of(expression):
        yield from _keys_in(part, text)


def keys_in_jinja(text: str, keys: Container[str]) -> Iterator[Spelling]:
    try:
        tree, reads = outline_of(text, keys)
    except (TemplateSyntaxError, RecursionError, ValueError):
        for tag in _JINJA_TAG.finditer(text):
            yield from _words_in(text, *tag.span(1))
        return
    direct = [read for read in reads if not read.is_through_variable]
    for read in direct:
        assert read.location.span
        start = read.location.span[0]
        is_bare = text.startswith(read.key, start)
        yield Spelling(read.key, text.index(read.key, start), is_bare)
    # After `{% if a %}{% set x = 1 %}{% endif %}`, one `x` is both the key and the variable.
    set_in_branch = {
        assignment.target.name
        for branch in tree.find_all(nodes.If)
        for assignment in branch.find_all((nodes.Assign, nodes.AssignBlock))
        if isinstance(assignment, nodes.Assign | nodes.AssignBlock)
        and isinstance(assignment.target, nodes.Name)
    }
    merged = set_in_branch & {read.key for read in direct}
    for name in tree.find_all(nodes.Name):
        if name.name in merged:
            yield Spelling(name.name, name.lineno, is_bare=True)


def _words_in(text: str, start: int, end: int) -> Iterator[Spelling]:
    for word in _WORD.finditer(text, start, end):
        if form := word.lastgroup:
            yield Spelling(word[form], word.start(form), is_bare=form == "bare")
